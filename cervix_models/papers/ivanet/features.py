"""The paper's 75 features: 12 of colour and 63 of texture, all inside the region."""

import numpy as np
from PIL import Image

from cervix_models.papers.ivanet.region import isolate
from cervix_models.papers.ivanet.textures import FAMILIES, Features


def colour(pixels: np.ndarray, region: np.ndarray) -> Features:
    red, green, blue = channels = pixels[region].T.astype(float)
    divisor = np.maximum(red, 1)
    values = {"R": red, "G": green, "B": blue, "G/R": green / divisor, "B/R": blue / divisor, "V": channels.max(0)}
    return {
        f"{summary}_{name}": summarise(value)
        for name, value in values.items()
        for summary, summarise in (("mean", np.mean), ("std", np.std))
    }


def to_grey(pixels: np.ndarray) -> np.ndarray:
    return np.array(Image.fromarray(pixels).convert("L"))


def describe(crop: np.ndarray) -> Features:
    pixels, region = isolate(crop)
    features, grey = colour(pixels, region), to_grey(pixels)
    for family in FAMILIES:
        features |= family(grey, region)
    return features
