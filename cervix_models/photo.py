"""The only decoder: whatever a clinic has, to an upright sRGB picture.

This file is copied into Hub repositories, so it imports nothing of the package but `errors`.
"""

import io
import os
import re
import stat
import threading
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageCms

from cervix_models.errors import CervixError

PhotoSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

WORKING_SIDE = 600  # a picture is halved for as long as its short side stays at least this long
MAX_BYTES = 100_000_000
MAX_PIXELS = 250_000_000
MAX_ASPECT = 10
SIGNATURE_BYTES = 132

# Pillow's own limit would refuse a 200 megapixel phone photograph, and it has no setting per call.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

_SIGNATURES = {
    "DICOM": rb".{128}DICM",  # first, because its preamble may imitate a TIFF
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "WEBP": rb"RIFF....WEBP",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM.{13}\0\0\0",
    "AVIF": rb"....ftyp(....){0,6}avi[fs]",
    "HEIC": rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)",
}
_MESSAGES = {
    "not_found": "There is no such file. Check its name and folder.",
    "not_a_file": "This is a folder or a device, not a file. Choose a photograph.",
    "unreadable": "The file cannot be opened. Check that you may read it and that its disk is connected.",
    "empty": "The file is empty. Copy it from the camera again.",
    "not_a_picture": "This file is not a JPEG, HEIC, AVIF, PNG, WebP, TIFF, BMP or DICOM picture. "
    "Choose the photograph itself, or export it as JPEG.",
    "damaged": "The file is incomplete (truncated) or damaged. Copy it from the camera again.",
    "unsupported": "This picture's compression or HDR encoding cannot be read. Export it as an ordinary JPEG or PNG.",
    "several_frames": "This file holds several frames. Export the one to be read as a still photograph.",
    "greyscale": "The picture is grey-scale, and VIA needs colour. Use the colour original, or retake it in colour.",
    "file_too_large": f"The file is larger than {MAX_BYTES // 10**6} MB. Save it as a JPEG, or at a smaller size.",
    "too_many_pixels": f"The picture has more than {MAX_PIXELS // 10**6} megapixels. Save it at a smaller size.",
    "out_of_memory": "There is not enough memory to open this picture. Save it as a JPEG, or at a smaller size.",
    "not_a_photograph": f"The picture is a strip, over {MAX_ASPECT} times as long as wide. Use the whole photograph.",
}
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# Spaces that cameras name without embedding a profile: each level's light, and the matrix to linear sRGB.
_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)
_SRGB_LIGHT = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)
_NAMED_SPACES = {
    "Adobe RGB": (_LEVELS**2.2, [[1.3984, -0.3984, 0], [0, 1, 0], [0, -0.0429, 1.0429]]),
    "Display P3": (_SRGB_LIGHT, [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0982]]),
}

_HUGE = 30_000_000  # pixels; such pictures take turns, so that threads do not multiply the memory they need
_huge_turn = threading.Lock()


class PhotoError(CervixError):
    """A picture that cannot be read honestly. The message gives the cause and the fix."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return type(self), (self.code, str(self))


@dataclass(frozen=True)
class Photo:
    image: Image.Image  # upright sRGB without metadata; a large photograph is reduced
    size: tuple[int, int]  # width and height of the upright original


def read_photo(source: PhotoSource, side: int = WORKING_SIDE) -> Photo:
    """Decode a path, a file's bytes, a PIL image or an RGB uint8 array. Raises `PhotoError`."""
    if not isinstance(source, str | os.PathLike | bytes | Image.Image | np.ndarray):
        raise TypeError(f"A photograph is a path, bytes, a PIL image or an array, not {type(source).__name__}.")
    try:
        if isinstance(source, np.ndarray):
            return _develop(_from_array(source), side)
        if isinstance(source, Image.Image):
            _check_size(source.size)
            return _develop(source, side)
        return _decode(source if isinstance(source, bytes) else read_file(source), side)
    except PhotoError:
        raise
    except Image.DecompressionBombError:
        raise _refusal("too_many_pixels") from None
    except MemoryError:
        raise _refusal("out_of_memory") from None
    except ImportError as error:
        raise PhotoError("unsupported", f"This format needs the Python package {error.name}. Install it.") from error
    except Exception as error:  # the decoders raise nearly every built-in type on damaged input
        raise _refusal("damaged") from error


def read_file(path: str | os.PathLike[str]) -> bytes:
    """A photograph's bytes, undecoded. Raises `PhotoError`, which never holds the file's name."""
    try:
        facts = Path(path).stat()
        if not stat.S_ISREG(facts.st_mode):
            raise _refusal("not_a_file")
        if facts.st_size > MAX_BYTES:
            raise _refusal("file_too_large")
        return Path(path).read_bytes()
    except (OSError, ValueError) as error:
        raise _refusal("not_found" if isinstance(error, FileNotFoundError) else "unreadable") from None


def picture_format(data: bytes) -> str | None:
    """The format that a file's first `SIGNATURE_BYTES` announce, if it is one that is read."""
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, data, re.DOTALL)), None)


def _refusal(code: str) -> PhotoError:
    return PhotoError(code, _MESSAGES[code])


def _check_size(size: tuple[int, int]) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise _refusal("too_many_pixels")
    if not 0 < max(size) <= MAX_ASPECT * min(size):
        raise _refusal("not_a_photograph")


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 2 or array.shape[2:] == (1,):
        raise _refusal("greyscale")
    if array.shape[2:] != (3,):
        raise PhotoError("array_shape", f"The array has shape {array.shape}. Pass height x width x 3, in RGB order.")
    if array.dtype != np.uint8:
        raise PhotoError("array_range", f"The range of a {array.dtype} array is ambiguous. Pass uint8, from 0 to 255.")
    _check_size((array.shape[1], array.shape[0]))
    return Image.fromarray(array)


class _WholeFile(io.BytesIO):
    """Fails at its end. Pillow would pad the picture instead, if any code has set `LOAD_TRUNCATED_IMAGES`."""

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        if size and not data:
            raise OSError("The file ends early.")
        return data


def _decode(data: bytes, side: int) -> Photo:
    if len(data) > MAX_BYTES:
        raise _refusal("file_too_large")
    kind = picture_format(data)
    if kind is None:
        raise _refusal("not_a_picture" if data else "empty")
    if kind == "DICOM":
        return _decode_dicom(data, side)
    if kind == "HEIC":
        return _decode_heic(data, side)
    stream = _WholeFile(data)
    image = Image.open(stream, formats=[kind])
    _check_size(image.size)
    if image.width * image.height > _HUGE and _is_cut_short(image, data, stream.tell()):
        raise _refusal("damaged")
    # The further pictures of a JPEG or TIFF are previews, depth or gain maps.
    if kind not in ("JPEG", "TIFF") and getattr(image, "is_animated", False):
        raise _refusal("several_frames")
    return _decode_opened(image, side)


def _is_cut_short(image: Image.Image, data: bytes, header_end: int) -> bool:
    """Decoding would find it too, but takes seconds for a huge picture. Other formats state their length."""
    if image.format == "TIFF":
        tags = image.getexif()
        offsets = tags.get(ExifTags.Base.StripOffsets) or tags.get(ExifTags.Base.TileOffsets, 0)
        lengths = tags.get(ExifTags.Base.StripByteCounts) or tags.get(ExifTags.Base.TileByteCounts, 0)
        return bool(np.add(offsets, lengths).max() > len(data))
    end_marker = {"JPEG": b"\xff\xd9", "MPO": b"\xff\xd9", "PNG": b"IEND"}.get(str(image.format), b"")
    return data.rfind(end_marker, header_end) < 0


def _decode_opened(image: Image.Image, side: int) -> Photo:
    size = image.size
    with _room_for(size):
        image.draft(None, (side, side))
        photo = _develop(image, side, size)
        if image.format in ("JPEG", "MPO") and _ends_in_filler(image):
            raise _refusal("damaged")
        image.close()
    return photo


def _room_for(size: tuple[int, int]) -> "threading.Lock | nullcontext[None]":
    """What to hold while decoding a picture of this size, which is checked first."""
    _check_size(size)
    return _huge_turn if size[0] * size[1] > _HUGE else nullcontext()


def _ends_in_filler(jpeg: Image.Image) -> bool:
    """libjpeg silently fills with mid-grey when data is missing but the end marker is there."""
    last_row = jpeg.crop((0, jpeg.height - 1, jpeg.width, jpeg.height))
    return last_row.getextrema() == ((128, 128),) * 3


def _decode_heic(data: bytes, side: int) -> Photo:
    import pillow_heif

    heif = pillow_heif.open_heif(io.BytesIO(data))
    if heif.info.get("nclx_profile", {}).get("transfer_characteristics") in (16, 18):  # PQ and HLG
        raise _refusal("unsupported")
    with _room_for(heif.size):
        return _develop(heif.to_pillow(), side)


def _decode_dicom(data: bytes, side: int) -> Photo:
    import pydicom
    from pydicom import encaps, pixels, uid

    # pydicom inflates such a file whole, before any size can be checked.
    if uid.DeflatedExplicitVRLittleEndian.encode() in data:
        raise _refusal("unsupported")
    dicom = pydicom.dcmread(io.BytesIO(data))
    if "Rows" not in dicom:
        raise _refusal("not_a_picture" if "SOPClassUID" in dicom else "damaged")
    _check_size((dicom.Columns, dicom.Rows))
    if dicom.PhotometricInterpretation.startswith("MONOCHROME"):
        raise _refusal("greyscale")
    if int(dicom.get("NumberOfFrames") or 1) > 1:
        raise _refusal("several_frames")
    syntax = dicom.file_meta.TransferSyntaxUID
    if syntax in uid.MPEGTransferSyntaxes or not pixels.get_decoder(syntax).is_available:
        raise _refusal("unsupported")
    if syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEG2000, uid.JPEG2000Lossless):
        frame = encaps.get_frame(dicom.PixelData, 0, number_of_frames=1)
        image: Image.Image = Image.open(_WholeFile(frame), formats=["JPEG", "JPEG2000"])
        if image.size != (dicom.Columns, dicom.Rows):
            raise _refusal("damaged")
        if image.format == "JPEG" and dicom.PhotometricInterpretation.startswith("YBR"):
            image.info["icc_profile"] = dicom.get("ICCProfile") or image.info.get("icc_profile")
            return _decode_opened(image, side)
    with _room_for((dicom.Columns, dicom.Rows)):
        array, bits = dicom.pixel_array, dicom.BitsStored
        if dicom.PhotometricInterpretation == "PALETTE COLOR":
            array, bits = pixels.apply_color_lut(array, dicom)[..., :3], dicom.RedPaletteColorLookupTableDescriptor[2]
        image = Image.fromarray((array >> (bits - 8)).astype(np.uint8) if bits > 8 else array)
        image.info["icc_profile"] = dicom.get("ICCProfile")
        return _develop(image, side)


def _develop(source: Image.Image, side: int, size: tuple[int, int] | None = None) -> Photo:
    """Reduce first, so that colour and rotation cost little. `size` is the original's, if decoding shrank it."""
    if source.mode != "P" and Image.getmodebase(source.mode) == "L":
        raise _refusal("greyscale")
    source.load()  # this turns a TIFF upright and drops its orientation tag
    width, height = size or source.size
    orientation, named_space = _camera_notes(source)
    image = _to_srgb(_reduced(source, side), source.info.get("icc_profile"), named_space)
    if _is_grey(image):
        raise _refusal("greyscale")
    if orientation in _TO_UPRIGHT:
        image = image.transpose(_TO_UPRIGHT[orientation])
    image.info = {}
    return Photo(image, (height, width) if orientation in (5, 6, 7, 8) else (width, height))


def _camera_notes(image: Image.Image) -> tuple[int, str | None]:
    """The EXIF orientation, and the colour space if it is one of `_NAMED_SPACES`."""
    orientation = 1
    space = "Display P3" if image.info.get("nclx_profile", {}).get("color_primaries") == 12 else None
    try:
        exif = image.getexif()
        orientation = int(exif.get(ExifTags.Base.Orientation, 1))
        uncalibrated = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.ColorSpace) == 0xFFFF
        if uncalibrated and exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) == "R03":
            space = "Adobe RGB"
    except Exception:  # phones write malformed EXIF round sound pixels; what was read so far stands
        pass
    return orientation, space


def _reduced(source: Image.Image, side: int) -> Image.Image:
    """A new RGB or CMYK picture at working size. Halving, as JPEG decoding does, gives every format the same size."""
    factor = 1 << max((min(source.size) // side).bit_length() - 1, 0)
    if source.mode in ("RGB", "CMYK") and not source.has_transparency_data:
        return source.reduce(factor)
    # In bands, to avoid a second copy at full size. Over black, because white would count as glare.
    result = Image.new("RGB", (-(-source.width // factor), -(-source.height // factor)))
    rows = 64 * factor
    for top in range(0, source.height, rows):
        band = source.crop((0, top, source.width, min(top + rows, source.height))).convert("RGBA").reduce(factor)
        result.paste(band, (0, top // factor), band)
    return result


def _to_srgb(image: Image.Image, profile: bytes | None, named_space: str | None) -> Image.Image:
    if profile and isinstance(profile, bytes):
        if transform := _profile_transform(profile, image.mode):
            return transform.apply(image)
    elif named_space and image.mode == "RGB":
        light, matrix = _NAMED_SPACES[named_space]
        linear = light[np.asarray(image)] @ np.array(matrix, np.float32).T
        levels = np.interp(np.linspace(0, 1, 4096), _SRGB_LIGHT, np.arange(256)).round().astype(np.uint8)
        return Image.fromarray(levels[(linear.clip(0, 1) * 4095 + 0.5).astype(np.uint16)])
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=4)
def _profile_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """`None` for a profile that is sRGB in effect, and for a broken one, which viewers also ignore."""
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    if mode != "RGB":
        return transform
    colours = np.mgrid[15:256:48, 15:256:48, 15:256:48].reshape(3, 1, -1).T
    converted = np.asarray(transform.apply(Image.fromarray(colours.astype(np.uint8))))
    return transform if np.abs(converted - colours).max() > 2 else None


def _is_grey(image: Image.Image) -> bool:
    """Black and burnt-out pixels say nothing about colour, and a coloured date stamp does not make a colour picture."""
    red, green, blue = np.asarray(image.resize((48, 48), Image.Resampling.NEAREST), np.float32).T
    most, least = np.maximum(np.maximum(red, green), blue), np.minimum(np.minimum(red, green), blue)
    lit = (most > 12) & (least < 245)
    coloured = most - least > 2 + 0.03 * most
    return bool((coloured & lit).sum() < 0.03 * lit.sum())
