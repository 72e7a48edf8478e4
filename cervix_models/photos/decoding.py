"""The formats that Pillow and libheif decode, guarded against cut-off and huge files."""

import io
import re
import threading
from contextlib import closing, nullcontext
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from cervix_models.photos.developing import develop
from cervix_models.photos.photo import Photo
from cervix_models.photos.refusals import MAX_PIXELS, check_size, refusal

# Pillow's own limit would refuse a 200 megapixel phone photograph, and it has no setting per call.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

END_OF_JPEG = b"\xff\xd9"
# The number of channels and their tables; the first and last coefficient; the bits still to come.
_SCAN_HEADER = re.compile(rb"\xff\xda\0.((?:\x01..|\x02.{4}|\x03.{6}|\x04.{8})...)", re.DOTALL)

_HUGE = 30_000_000  # pixels; such pictures take turns, so that threads do not multiply the memory they need
_huge_turn = threading.Lock()


class WholeFile(io.BytesIO):
    """Fails at its end. Pillow would pad the picture instead, if any code has set `LOAD_TRUNCATED_IMAGES`."""

    def read(self, size: int | None = -1, /) -> bytes:
        if self.tell() >= len(self.getvalue()):  # even for no bytes, which is what Pillow asks for there
            raise OSError("The file ends early.")
        return super().read(size)


def decode_with_pillow(data: bytes, kind: str, side: int) -> Photo:
    if kind == "TIFF":
        tags = Image.Exif()
        tags.load(data)  # Pillow cannot even open some RAW files
        refuse_raw(tags)
    image = Image.open(WholeFile(data), formats=[kind])
    check_size(image.size)
    if image.width * image.height > _HUGE and _is_cut_short(image, data):
        raise refusal("damaged")
    # The further pictures of a TIFF are previews, depth or gain maps.
    if kind != "TIFF" and getattr(image, "is_animated", False):
        raise refusal("several_frames")
    if kind == "AVIF" and (code := re.search(rb"colrnclx\0(.)\0(.)", data.partition(b"mdat")[0], re.DOTALL)):
        # Pillow does not pass the colour code on.
        image.info["nclx_profile"] = {"color_primaries": ord(code[1]), "transfer_characteristics": ord(code[2])}
        _refuse_hdr(image.info)
    with room_for(image.size), closing(image):
        return develop(image, side)


def refuse_raw(tags: Image.Exif) -> None:
    """A RAW file is a TIFF whose first picture is a thumbnail, or the sensor's own numbers."""
    if ExifTags.Base.DNGVersion in tags or tags.get(ExifTags.Base.NewSubfileType, 0) & 1:
        raise refusal("raw")


def _is_cut_short(image: Image.Image, data: bytes) -> bool:
    """Decoding would find it too, but takes seconds for a huge picture. Other formats state their length."""
    if image.format == "TIFF":
        tags = image.getexif()
        offsets = tags.get(ExifTags.Base.StripOffsets) or tags.get(ExifTags.Base.TileOffsets, 0)
        lengths = tags.get(ExifTags.Base.StripByteCounts) or tags.get(ExifTags.Base.TileByteCounts, 0)
        return bool(np.add(offsets, lengths).max() > len(data))
    return image.format == "PNG" and b"IEND" not in data


def decode_jpeg(data: bytes, side: int, profile: bytes | None = None) -> Photo:
    """Where data is missing before the end marker, libjpeg fills in mid-grey and Pillow drops its warning."""
    stream = WholeFile(data)
    image = Image.open(stream, formats=["JPEG"])
    size = image.size
    with room_for(size):
        if data.rfind(END_OF_JPEG, stream.tell()) < 0:  # some phones leave it out
            if image.info.get("progressive") and _finished_coefficients(data, stream.tell()) < 64 * len(image.mode):
                raise refusal("damaged")
            data += END_OF_JPEG
            _require_every_pixel(data)
            image = Image.open(WholeFile(data), formats=["JPEG"])
        with closing(image):
            image.info["icc_profile"] = profile or image.info.get("icc_profile")
            image.draft(None, (side, side))
            if set(np.ravel(image.getpixel((-1, -1)) or 0)) <= {127, 128}:
                _require_every_pixel(data)
            return develop(image, side, size)


def _finished_coefficients(jpeg: bytes, first_scan: int) -> int:
    """Of 64 for each channel. Cut between two scans, a progressive file decodes without a warning, only blurred."""
    scans = _SCAN_HEADER.findall(jpeg, jpeg.rfind(b"\xff\xda", 0, first_scan))
    return sum(scan[0] * (scan[-2] - scan[-3] + 1) for scan in scans if scan[-1] & 15 == 0)


def _require_every_pixel(jpeg: bytes) -> None:
    """Only for a file in doubt, since it means decoding twice."""
    import simplejpeg

    simplejpeg.decode_jpeg(jpeg, min_height=1, min_width=1, strict=True)


def room_for(size: tuple[int, int]) -> "threading.Lock | nullcontext[None]":
    """What to hold while decoding a picture of this size, which is checked first."""
    check_size(size)
    return _huge_turn if size[0] * size[1] > _HUGE else nullcontext()


def _refuse_hdr(info: dict[Any, Any]) -> None:
    if info.get("nclx_profile", {}).get("transfer_characteristics") in (16, 18):  # PQ and HLG
        raise refusal("unsupported")


def decode_heic(data: bytes, side: int) -> Photo:
    import pillow_heif

    heif = pillow_heif.open_heif(io.BytesIO(data))
    _refuse_hdr(heif.info)
    with room_for(heif.size):
        return develop(heif.to_pillow(), side)
