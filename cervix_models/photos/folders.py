"""Which files in a folder are photographs."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

from cervix_models.photos.signatures import SIGNATURE_BYTES, picture_format

# A file named like a picture is listed even if it cannot be read, so that it is reported rather than passed over.
_PICTURE_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".mpo", ".heic", ".heif", ".hif", ".avif", ".png", ".webp", ".tif"}
_PICTURE_SUFFIXES |= {".tiff", ".bmp", ".dcm", ".gif", ".jp2", ".jxl", ".cr3"}
_HIDDEN = (".", "~$", "$RECYCLE.BIN", "System Volume Information")


def photographs_in(folder: str | os.PathLike[str], above: tuple[str, ...] = ()) -> Iterator[str]:
    """Paths in name order, through sub-folders and links. Hidden files and folders are left out."""
    real = os.path.realpath(folder)
    if real in above:  # a link back up the tree
        return
    if above and not os.access(folder, os.R_OK | os.X_OK):
        logging.getLogger("cervix_models").warning("Skipped %s: you may not read this folder.", folder)
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith(_HIDDEN):
            continue
        if entry.is_dir():
            yield from photographs_in(entry.path, (*above, real))
        elif _is_picture(Path(entry.path)):
            yield entry.path


def _is_picture(path: Path) -> bool:
    if path.suffix.lower() in _PICTURE_SUFFIXES:
        return True
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return picture_format(file.read(SIGNATURE_BYTES)) is not None
