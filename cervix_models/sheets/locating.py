"""From a name typed in a sheet to the file that is meant."""

import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from cervix_models.photos.folders import photographs_in


class Locator:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __call__(self, name: str) -> str:
        """The absolute path. Case, extension and leading folders may be left out where only one file fits."""
        name = name.replace("\\", "/")
        if (self.folder / name).is_file():
            return str(self.folder / name)
        fits = self._by_short_name.get(_plain(name), [])
        if len(fits) > 1:
            first, second = (Path(path).relative_to(self.folder) for path in fits[:2])
            raise ValueError(f"It could be {first} or {second}. Write the whole path")
        if not fits:
            raise ValueError(f"There is no such picture in {self.folder}. Correct the name")
        return fits[0]

    @cached_property
    def _by_short_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path in photographs_in(self.folder):
            parts = Path(path).relative_to(self.folder.parent).parts
            for start in range(len(parts)):
                tail = Path(*parts[start:])
                for name in {tail, tail.with_suffix("")}:
                    index[_plain(name.as_posix())].append(path)
        return index


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
