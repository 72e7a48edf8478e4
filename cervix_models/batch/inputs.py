"""Which files a command line means."""

import glob
import os
from collections.abc import Iterable
from dataclasses import dataclass

from cervix_models.base.errors import CervixError
from cervix_models.photos.folders import photographs_in


@dataclass(frozen=True, slots=True)
class Entry:
    path: str
    stage: str | None = None
    patient: str | None = None
    listed_in: str | None = None  # the sheet's folder: two sheets may number their women alike

    @property
    def before_acid(self) -> bool:
        return self.stage == "native"

    @property
    def woman(self) -> tuple[str | None, str] | None:
        return (self.listed_in, self.patient) if self.patient else None

    def acetic(self, answer: bool | None) -> bool | None:
        """The sheet speaks for its photograph and the user's `answer` for the rest. A no from either stands."""
        if answer is False or self.before_acid:
            return False
        return {"acetic": True, "iodine": None, "green": None}.get(self.stage or "", answer)


def expand(paths: Iterable[str]) -> list[str]:
    """`~`, `*` and `?`, which Windows' shells leave to the program. What matches nothing is reported as missing."""
    expanded = []
    for path in paths:
        pattern = os.path.expanduser(path).replace("[", "[[]")  # noqa: PTH111
        expanded += [path] if os.path.lexists(path) else sorted(glob.glob(pattern)) or [path]  # noqa: PTH207
    return expanded


def list_files(paths: Iterable[str]) -> list[str]:
    """Files as they were given, and in place of each folder those of its photographs that no earlier one held."""
    files: list[str] = []
    seen: set[str] = set()
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 (Path("") is a folder)
            files.append(path)
            continue
        found = {os.path.realpath(file): file for file in photographs_in(path)}
        if not found:
            raise CervixError(f"There are no photographs in {path} or its sub-folders. Check the folder.")
        files += [file for real, file in found.items() if real not in seen]
        seen.update(found)
    return files
