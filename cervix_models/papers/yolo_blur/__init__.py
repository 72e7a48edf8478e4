"""Automated Image Clarity Detection for the Improvement of Colposcopy Imaging with Multiple Devices."""
