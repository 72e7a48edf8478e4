"""Glare and exposure, measured on the cervix alone: a bright speculum or a dark vault does not count."""

import numpy as np
from PIL import Image

from cervix_models.preprocessing import Box, crop, inner_ellipse

_SIDE = 96
_ELLIPSE = inner_ellipse(_SIDE)
_BURNT_OUT = 240  # in every channel; dense acetowhite keeps some pink


def measure_lighting(image: Image.Image, box: Box) -> dict[str, float]:
    red, green, blue = crop(image, box, _SIDE)[_ELLIPSE].T
    return {
        "glare_fraction": float((np.minimum(np.minimum(red, green), blue) >= _BURNT_OUT).mean()),
        "brightness": float(np.maximum(np.maximum(red, green), blue).mean() / 255),
        "paleness": float(np.median(np.minimum(np.minimum(red, green), blue)) / 255),
    }
