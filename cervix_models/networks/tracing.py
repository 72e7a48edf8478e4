"""A torch module as an ONNX graph."""

import io
import warnings
from collections.abc import Mapping, Sequence

import torch


def trace(module: torch.nn.Module, inputs: Mapping[str, torch.Tensor], outputs: Sequence[str]) -> bytes:
    """The graph for inputs of exactly these shapes. Inputs that the module does not read are dropped."""
    stream = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        # The tracing exporter is deprecated, but takes a second where its successor takes a minute of a first start.
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.simplefilter("ignore", torch.jit.TracerWarning)
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            stream,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            opset_version=20,
            dynamo=False,
        )
    return stream.getvalue()
