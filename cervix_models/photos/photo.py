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

    def part(self, box: tuple[float, float, float, float]) -> "Photo":
        """`box` is x0, y0, x1, y1 as fractions."""
        left, top, right, bottom = (round(edge * side) for edge, side in zip(box, self.image.size * 2, strict=True))
        width, height = self.size[0] * (box[2] - box[0]), self.size[1] * (box[3] - box[1])
        return Photo(self.image.crop((left, top, right, bottom)), (round(width), round(height)))
