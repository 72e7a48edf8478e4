"""Why a picture is not read, and the limits on its size."""

from cervix_models.base.errors import CervixError

MAX_BYTES = 100_000_000
MAX_PIXELS = 250_000_000
MAX_ASPECT = 10
_MESSAGES = {
    "not_found": "There is no such file. Check its name and folder.",
    "not_a_file": "This is a folder or a device, not a file. Choose a photograph.",
    "unreadable": "The file cannot be opened. Check that you may read it and that its disk is connected.",
    "empty": "The file is empty. Copy it from the camera again.",
    "not_a_picture": "This file is not a JPEG, HEIC, AVIF, PNG, WebP, TIFF, BMP or DICOM picture. "
    "Choose the photograph itself, or export it as JPEG.",
    "damaged": "The file is incomplete (truncated) or damaged. Copy it from the camera again.",
    "unsupported": "This picture's compression or HDR encoding cannot be read. Export it as an ordinary JPEG or PNG.",
    "raw": "This is a camera's RAW file. Open it in the phone's gallery or a photo editor, and export it as JPEG.",
    "several_frames": "This file holds several frames. Export the one to be read as a still photograph.",
    "greyscale": "The picture is grey-scale, and VIA needs colour. Use the colour original, or retake it in colour.",
    "file_too_large": f"The file is larger than {MAX_BYTES // 10**6} MB. Save it as a JPEG, or at a smaller size.",
    "too_many_pixels": f"The picture has more than {MAX_PIXELS // 10**6} megapixels. Save it at a smaller size.",
    "out_of_memory": "There is not enough memory to open this picture. Save it as a JPEG, or at a smaller size.",
    "not_a_photograph": f"The picture is a strip, over {MAX_ASPECT} times as long as wide. Use the whole photograph.",
}


class PhotoError(CervixError):
    """A picture that cannot be read honestly. The message gives the cause and the fix."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return type(self), (self.code, str(self))


def refusal(code: str) -> PhotoError:
    return PhotoError("unsupported" if code == "raw" else code, _MESSAGES[code])


def check_size(size: tuple[int, int]) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise refusal("too_many_pixels")
    if not 0 < max(size) <= MAX_ASPECT * min(size):
        raise refusal("not_a_photograph")
