"""Whatever a clinic has, to an upright sRGB picture."""

import os
import stat
from pathlib import Path

import numpy as np
from PIL import Image

from cervix_models.photos.decoding import decode_heic, decode_jpeg, decode_with_pillow, refuse_raw
from cervix_models.photos.developing import develop
from cervix_models.photos.dicom import decode_dicom
from cervix_models.photos.photo import Photo, PhotoSource
from cervix_models.photos.refusals import MAX_BYTES, PhotoError, check_size, refusal
from cervix_models.photos.signatures import picture_format

WORKING_SIDE = 600  # a picture is halved for as long as its short side stays at least this long


def read_photo(source: PhotoSource, side: int = WORKING_SIDE) -> Photo:
    """Decode a path, a file's bytes, a PIL image or an RGB uint8 array. Raises `PhotoError`."""
    if not isinstance(source, str | os.PathLike | bytes | Image.Image | np.ndarray):
        raise TypeError(f"A photograph is a path, bytes, a PIL image or an array, not {type(source).__name__}.")
    try:
        if isinstance(source, np.ndarray):
            return develop(_from_array(source), side)
        if isinstance(source, Image.Image):
            check_size(source.size)
            if source.format == "TIFF":
                refuse_raw(source.getexif())
            return develop(source, side)
        return _decode(source if isinstance(source, bytes) else read_file(source), side)
    except PhotoError:
        raise
    except Image.DecompressionBombError:
        raise refusal("too_many_pixels") from None
    except MemoryError:
        raise refusal("out_of_memory") from None
    except ImportError as error:
        raise PhotoError("unsupported", f"This format needs the Python package {error.name}. Install it.") from error
    except Exception as error:  # the decoders raise nearly every built-in type on damaged input
        raise refusal("damaged") from error


def read_file(path: str | os.PathLike[str]) -> bytes:
    """A photograph's bytes, undecoded. Raises `PhotoError`, which never holds the file's name."""
    try:
        facts = Path(path).stat()
        if not stat.S_ISREG(facts.st_mode):
            raise refusal("not_a_file" if os.access(path, os.R_OK | os.X_OK * Path(path).is_dir()) else "unreadable")
        if facts.st_size > MAX_BYTES:
            raise refusal("file_too_large")
        return Path(path).read_bytes()
    except (OSError, ValueError) as error:
        raise refusal("not_found" if isinstance(error, FileNotFoundError) else "unreadable") from None


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 2 or array.shape[2:] == (1,):
        raise refusal("greyscale")
    if array.shape[2:] != (3,):
        raise PhotoError("array_shape", f"The array has shape {array.shape}. Pass height x width x 3, in RGB order.")
    if array.dtype != np.uint8:
        raise PhotoError("array_range", f"The range of a {array.dtype} array is ambiguous. Pass uint8, from 0 to 255.")
    check_size((array.shape[1], array.shape[0]))
    return Image.fromarray(array)


def _decode(data: bytes, side: int) -> Photo:
    if len(data) > MAX_BYTES:
        raise refusal("file_too_large")
    kind = picture_format(data)
    if kind is None:
        raise refusal("not_a_picture" if data else "empty")
    if kind == "RAW":
        raise refusal("raw")
    if kind == "JPEG":
        return decode_jpeg(data, side)
    if kind == "DICOM":
        return decode_dicom(data, side)
    if kind == "HEIC":
        return decode_heic(data, side)
    return decode_with_pillow(data, kind, side)
