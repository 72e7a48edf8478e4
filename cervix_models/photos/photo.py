"""A decoded photograph, and what one may be made from."""

import os
from dataclasses import dataclass

import numpy as np
from PIL import Image

PhotoSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray


@dataclass(frozen=True)
class Photo:
    image: Image.Image  # upright sRGB without metadata; a large photograph is reduced
    size: tuple[int, int]  # width and height of the upright original
