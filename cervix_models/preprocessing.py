"""The one way a photograph becomes network input, in training and in use."""

import numpy as np
from PIL import Image

Box = tuple[float, float, float, float]  # x0, y0, x1, y1 as fractions of the upright photograph

WHOLE_FRAME: Box = (0.0, 0.0, 1.0, 1.0)


def widen(box: Box, margin: float) -> Box:
    """The box grown on every side by a share of its size, kept inside the frame."""
    x0, y0, x1, y1 = box
    dx, dy = margin * (x1 - x0), margin * (y1 - y0)
    return max(x0 - dx, 0.0), max(y0 - dy, 0.0), min(x1 + dx, 1.0), min(y1 + dy, 1.0)


def crop(image: Image.Image, box: Box, size: int, margin: float = 0.0) -> np.ndarray:
    """The box as `size` x `size` uint8 pixels.

    It is stretched, not padded: black bars would tell the networks which camera they are looking at.
    """
    x0, y0, x1, y1 = widen(box, margin)
    region = (x0 * image.width, y0 * image.height, x1 * image.width, y1 * image.height)
    return np.asarray(image.resize((size, size), Image.Resampling.BILINEAR, region, reducing_gap=2.0))


def inner_ellipse(size: int) -> np.ndarray:
    """The pixels of a crop that are on the cervix, without the corners where the speculum shows."""
    across = np.linspace(-1, 1, size)
    return np.hypot(across, across[:, None]) < 0.9
