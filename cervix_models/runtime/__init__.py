"""Runs the networks as ONNX graphs, without torch."""
