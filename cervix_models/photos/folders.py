"""Which files in a folder are photographs."""

import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from cervix_models.photos.signatures import SIGNATURE_BYTES, picture_format

# A file named like a picture is listed even if it cannot be read, so that it is reported rather than passed over.
_PICTURE_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".mpo", ".heic", ".heif", ".hif", ".avif", ".png", ".webp", ".tif"}
_PICTURE_SUFFIXES |= {".tiff", ".bmp", ".dcm", ".gif", ".jp2", ".jxl", ".cr3", ".dng", ".orf", ".raf", ".rw2"}
_HIDDEN = (".", "~$", "$RECYCLE.BIN", "System Volume Information")


def photographs_in(folder: str | os.PathLike[str]) -> list[str]:
    """Each file once, in name order, through sub-folders and links. Hidden files and folders are left out."""
    first_names: dict[str, str] = {}
    for path, real in picture_names(folder).items():
        first_names.setdefault(real, path)
    return in_name_order(list(first_names.values()))


def in_name_order(paths: list[str]) -> list[str]:
    return sorted(paths, key=lambda path: path.replace(os.sep, "\0"))


def picture_names(folder: str | os.PathLike[str]) -> dict[str, str]:
    """Each name that a picture has, with its real path. Names that pass through no link come first.

    Each link is followed once. A sub-folder that may not be read is listed like a picture, so that it is reported.
    """
    linked_folders: deque[tuple[str, tuple[str, ...]]] = deque([(os.fspath(folder), (os.path.realpath(folder),))])
    linked_files: dict[str, str] = {}
    followed: set[str] = set()

    def walk(path: str, trail: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
            if entry.name.startswith(_HIDDEN):
                continue
            place = os.path.join(trail[-1], entry.name)  # noqa: PTH118 (four times as fast)
            if not os.path.isdir(entry):  # noqa: PTH112 (`entry.is_dir` raises on a link to itself)
                if not _is_picture(Path(entry.path)):
                    continue
                if entry.is_symlink():
                    linked_files[entry.path] = os.path.realpath(place)
                else:
                    yield entry.path, place
            elif not os.access(entry, os.R_OK | os.X_OK):
                yield entry.path, place
            elif (real := os.path.realpath(place)) == place:
                if real not in trail:
                    yield from walk(entry.path, (*trail, real))
            elif real not in trail and place not in followed:
                followed.add(place)
                linked_folders.append((entry.path, (*trail, real)))

    names: dict[str, str] = {}
    while linked_folders:
        names.update(walk(*linked_folders.popleft()))
    return names | linked_files


def _is_picture(path: Path) -> bool:
    if path.suffix.lower() in _PICTURE_SUFFIXES:
        return True
    if not os.access(path, os.R_OK) or not path.is_file():
        return False
    with path.open("rb") as file:
        return picture_format(file.read(SIGNATURE_BYTES)) is not None
