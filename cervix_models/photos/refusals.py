"""Why a picture is not read, and the limits on its size."""

from cervix_models.base.errors import CervixError
from cervix_models.base.languages import N_, _

MAX_BYTES = 100_000_000
MAX_PIXELS = 250_000_000
MAX_ASPECT = 10
_MESSAGES = {
    "not_found": N_("There is no such file. Check its name and folder."),
    "not_a_file": N_("This is a folder or a device, not a file. Choose a photograph."),
    "unreadable": N_("The file cannot be opened. Check that you may read it and that its disk is connected."),
    "empty": N_("The file is empty. Copy it from the camera again."),
    "not_a_picture": N_(
        "This file is not a JPEG, HEIC, AVIF, PNG, WebP, TIFF, BMP or DICOM picture. "
        "Choose the photograph itself, or export it as JPEG."
    ),
    "damaged": N_("The file is incomplete (truncated) or damaged. Copy it from the camera again."),
    "unsupported": N_(
        "This picture's compression or HDR encoding cannot be read. Export it as an ordinary JPEG or PNG."
    ),
    "raw": N_("This is a camera's RAW file. Open it in the phone's gallery or a photo editor, and export it as JPEG."),
    "several_frames": N_("This file holds several frames. Export the one to be read as a still photograph."),
    "greyscale": N_(
        "The picture is grey-scale, and VIA needs colour. Use the colour original, or retake it in colour."
    ),
    "file_too_large": N_("The file is larger than {megabytes} MB. Save it as a JPEG, or at a smaller size."),
    "too_many_pixels": N_("The picture has more than {megapixels} megapixels. Save it at a smaller size."),
    "out_of_memory": N_("There is not enough memory to open this picture. Save it as a JPEG, or at a smaller size."),
    "not_a_photograph": N_("The picture is a strip, over {aspect} times as long as wide. Use the whole photograph."),
}


class PhotoError(CervixError):
    """A picture that cannot be read honestly. The message gives the cause and the fix."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return type(self), (self.code, str(self))


def refusal(code: str) -> PhotoError:
    message = _(_MESSAGES[code], megabytes=MAX_BYTES // 10**6, megapixels=MAX_PIXELS // 10**6, aspect=MAX_ASPECT)
    return PhotoError("unsupported" if code == "raw" else code, message)


def check_size(size: tuple[int, int]) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise refusal("too_many_pixels")
    if not 0 < max(size) <= MAX_ASPECT * min(size):
        raise refusal("not_a_photograph")
