"""Whole photographs as tensors of one shape, so that they batch, without resampling the pixels that the app reads."""

import numpy as np
from PIL import Image

from cervix_models.base.errors import CervixError

SIDE = 1280  # holds the working size of nearly every photograph; a longer side is squeezed to fit


def to_canvas(image: Image.Image) -> np.ndarray:
    """3 x SIDE x SIDE uint8: the picture at the top left, and zeros beyond it."""
    width, height = min(image.width, SIDE), min(image.height, SIDE)
    canvas = np.zeros((3, SIDE, SIDE), np.uint8)
    canvas[:, :height, :width] = np.asarray(image.resize((width, height), Image.Resampling.LANCZOS)).transpose(2, 0, 1)
    # The last pixel is never quite black, so the canvas itself says where the picture ends.
    canvas[0, height - 1, width - 1] = max(canvas[0, height - 1, width - 1], 1)
    return canvas


def from_canvas(canvas: np.ndarray) -> Image.Image:
    if canvas.ndim != 3 or len(canvas) != 3 or canvas.dtype.kind not in "ui":
        raise CervixError("pixel_values are batch x 3 x height x width, in whole numbers. Use the image processor.")
    lit = canvas.max(0)
    height, width = (len(line) - line[::-1].argmax() for line in (lit.max(1) > 0, lit.max(0) > 0))
    return Image.fromarray(canvas[:, :height, :width].transpose(1, 2, 0).astype(np.uint8))
