"""The one way a photograph becomes network input, in training and in use."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

Box = tuple[float, float, float, float]  # x0, y0, x1, y1 as fractions of the upright photograph

WHOLE_FRAME: Box = (0.0, 0.0, 1.0, 1.0)
LATTICE_STEP = 1.15  # between the sizes that a crop on a lattice may have


def widen(box: Box, margin: float) -> Box:
    """The box grown on every side by a share of its size, kept inside the frame."""
    x0, y0, x1, y1 = box
    dx, dy = margin * (x1 - x0), margin * (y1 - y0)
    return max(x0 - dx, 0.0), max(y0 - dy, 0.0), min(x1 + dx, 1.0), min(y1 + dy, 1.0)


def placed(box: Box, frame: Box) -> Box:
    """A box that is given in fractions of `frame`, in fractions of the whole."""
    low, high = np.reshape(frame, (2, 2))
    x0, y0, x1, y1 = (low + np.reshape(box, (2, 2)) * (high - low)).ravel().clip(0, 1).tolist()
    return x0, y0, x1, y1


def crop_region(box: Box, config: Mapping[str, Any]) -> Box:
    """What a model with this config reads: the widened box, moved onto a lattice of `crop_lattice` cells if it has one.

    The encoder's tokens change by a fifth when its crop moves by half a pixel, and the box moves that much whenever a
    file is saved again. On the lattice, nearly every copy of a photograph gets the very same crop.
    """
    region = widen(box, config["crop_margin"])
    if not (cells := config.get("crop_lattice")):
        return region
    low, high = np.reshape(region, (2, 2))
    # Rounded up more often than down, to keep the cervix inside.
    sides = LATTICE_STEP ** np.round(np.log(high - low) / np.log(LATTICE_STEP) + 0.25)
    offset = np.round(((low + high) / 2 - 0.5) * cells / sides) * sides / cells  # from the centre, as a mirror keeps it
    start = np.clip(0.5 + offset - sides / 2, 0, 1 - sides)
    x0, y0, x1, y1 = np.r_[start, start + sides].clip(0, 1).tolist()
    return x0, y0, x1, y1


def crop_for(image: Image.Image, box: Box, config: Mapping[str, Any]) -> np.ndarray:
    """The input of a model with this config."""
    return crop(image, crop_region(box, config), config["image_size"])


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
