"""The gallery of example photographs."""

import io
from dataclasses import dataclass
from pathlib import Path

from starlette.datastructures import UploadFile

from cervix_models.base.errors import CervixError
from cervix_models.photos.reading import read_photo
from cervix_models.photos.refusals import PhotoError
from cervix_models.report.pictures import Picture, encode

MOST_EXAMPLES = 24
THUMBNAIL_SIDE = 160


@dataclass(frozen=True)
class Example:
    path: Path
    thumbnail: Picture

    def upload(self) -> UploadFile:
        """The file itself stays on the server, and its metadata with it."""
        return UploadFile(io.BytesIO(self.path.read_bytes()), filename=self.path.name)


@dataclass(frozen=True)
class Gallery:
    examples: tuple[Example, ...] = ()
    credit: str = ""


def load_gallery(folder: Path) -> Gallery:
    examples: list[Example] = []
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        try:
            examples.append(Example(path, encode(read_photo(path).image, THUMBNAIL_SIDE)))
        except PhotoError:
            continue
        if len(examples) == MOST_EXAMPLES:
            break
    if not examples:
        raise CervixError(f"There are no photographs in {folder}. To download some, run: cervix examples {folder}")
    credit = folder / "CREDITS.txt"
    return Gallery(tuple(examples), credit.read_text("utf-8", "replace") if credit.is_file() else "")
