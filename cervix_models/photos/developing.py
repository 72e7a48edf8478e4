"""From decoded pixels to a `Photo`: reduced, in sRGB and upright."""

from PIL import ExifTags, Image

from cervix_models.photos.colour import is_grey, to_srgb
from cervix_models.photos.photo import Photo
from cervix_models.photos.refusals import refusal

_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def develop(source: Image.Image, side: int, size: tuple[int, int] | None = None) -> Photo:
    """Reduce first, so that colour and rotation cost little. `size` is the original's, if decoding shrank it."""
    if source.mode != "P" and Image.getmodebase(source.mode) == "L":
        raise refusal("greyscale")
    source.load()  # this turns a TIFF upright and drops its orientation tag
    width, height = size or source.size
    orientation, named_space = _camera_notes(source)
    image = to_srgb(_reduced(source, side), source.info.get("icc_profile"), named_space)
    if is_grey(image):
        raise refusal("greyscale")
    if orientation in _TO_UPRIGHT:
        image = image.transpose(_TO_UPRIGHT[orientation])
    image.info = {}
    return Photo(image, (height, width) if orientation in (5, 6, 7, 8) else (width, height))


def _camera_notes(image: Image.Image) -> tuple[int, str | None]:
    """The EXIF orientation, and the colour space if it is one that `to_srgb` knows by name."""
    orientation = 1
    space = {9: "BT.2020", 12: "Display P3"}.get(image.info.get("nclx_profile", {}).get("color_primaries"))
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
