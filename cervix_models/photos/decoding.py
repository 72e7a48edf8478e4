"""The formats that Pillow and libheif decode, guarded against cut-off and huge files."""

import io
import threading
from contextlib import nullcontext

import numpy as np
from PIL import ExifTags, Image

from cervix_models.photos.developing import develop
from cervix_models.photos.photo import Photo
from cervix_models.photos.refusals import MAX_PIXELS, check_size, refusal

# Pillow's own limit would refuse a 200 megapixel phone photograph, and it has no setting per call.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

_HUGE = 30_000_000  # pixels; such pictures take turns, so that threads do not multiply the memory they need
_huge_turn = threading.Lock()


class WholeFile(io.BytesIO):
    """Fails at its end. Pillow would pad the picture instead, if any code has set `LOAD_TRUNCATED_IMAGES`."""

    def read(self, size: int | None = -1, /) -> bytes:
        if self.tell() >= len(self.getvalue()):  # even for no bytes, which is what Pillow asks for there
            raise OSError("The file ends early.")
        return super().read(size)


def decode_with_pillow(data: bytes, kind: str, side: int) -> Photo:
    stream = WholeFile(data)
    image = Image.open(stream, formats=[kind])
    check_size(image.size)
    if image.width * image.height > _HUGE and _is_cut_short(image, data, stream.tell()):
        raise refusal("damaged")
    # The further pictures of a JPEG or TIFF are previews, depth or gain maps.
    if kind not in ("JPEG", "TIFF") and getattr(image, "is_animated", False):
        raise refusal("several_frames")
    return decode_opened(image, side)


def _is_cut_short(image: Image.Image, data: bytes, header_end: int) -> bool:
    """Decoding would find it too, but takes seconds for a huge picture. Other formats state their length."""
    if image.format == "TIFF":
        tags = image.getexif()
        offsets = tags.get(ExifTags.Base.StripOffsets) or tags.get(ExifTags.Base.TileOffsets, 0)
        lengths = tags.get(ExifTags.Base.StripByteCounts) or tags.get(ExifTags.Base.TileByteCounts, 0)
        return bool(np.add(offsets, lengths).max() > len(data))
    end_marker = {"JPEG": b"\xff\xd9", "MPO": b"\xff\xd9", "PNG": b"IEND"}.get(str(image.format), b"")
    return data.rfind(end_marker, header_end) < 0


def decode_opened(image: Image.Image, side: int) -> Photo:
    size = image.size
    with room_for(size):
        image.draft(None, (side, side))
        photo = develop(image, side, size)
        if image.format in ("JPEG", "MPO") and _ends_in_filler(image):
            raise refusal("damaged")
        image.close()
    return photo


def room_for(size: tuple[int, int]) -> "threading.Lock | nullcontext[None]":
    """What to hold while decoding a picture of this size, which is checked first."""
    check_size(size)
    return _huge_turn if size[0] * size[1] > _HUGE else nullcontext()


def _ends_in_filler(jpeg: Image.Image) -> bool:
    """libjpeg silently fills with mid-grey when data is missing but the end marker is there."""
    last_row = jpeg.crop((0, jpeg.height - 1, jpeg.width, jpeg.height))
    return last_row.getextrema() == ((128, 128),) * 3


def decode_heic(data: bytes, side: int) -> Photo:
    import pillow_heif

    heif = pillow_heif.open_heif(io.BytesIO(data))
    if heif.info.get("nclx_profile", {}).get("transfer_characteristics") in (16, 18):  # PQ and HLG
        raise refusal("unsupported")
    with room_for(heif.size):
        return develop(heif.to_pillow(), side)
