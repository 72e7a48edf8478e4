"""The only decoder: whatever a clinic has, to an upright sRGB picture."""

import io
import os
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from cervix_models.errors import CervixError

PhotoSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

WORKING_SIDE = 600


class PhotoError(CervixError):
    """A picture that cannot be read honestly. The message gives the cause and the fix."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Photo:
    image: Image.Image  # upright sRGB without metadata; a large photograph is reduced
    size: tuple[int, int]  # width and height of the upright original


def read_photo(source: PhotoSource) -> Photo:
    if isinstance(source, np.ndarray):
        source = Image.fromarray(source)
    try:
        image = (
            source
            if isinstance(source, Image.Image)
            else Image.open(io.BytesIO(source) if isinstance(source, bytes) else source)
        )
        size = image.size
        image.draft("RGB", (WORKING_SIDE, WORKING_SIDE))
        upright = ImageOps.exif_transpose(image).convert("RGB")
    except OSError as error:
        raise PhotoError("unreadable", "This file is not a readable picture.") from error
    return Photo(upright, size if upright.size == image.size else size[::-1])
