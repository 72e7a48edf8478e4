"""What lies in the download folders, and what each source makes of it."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cervix_models.base.errors import CervixError


class Downloads:
    """Files are known by the end of their path, so it does not matter where each archive was unpacked."""

    def __init__(self, folders: Sequence[Path]) -> None:
        for folder in folders:
            if not folder.is_dir():
                advice = "Unpack it, and give" if folder.is_file() else "Give"
                raise CervixError(f"{folder} is not a folder. {advice} the folder that holds the downloads.")
        self.files = sorted({path.as_posix() for folder in folders for path in _files(folder)})

    def matching(self, pattern: str) -> Iterator[tuple[Path, re.Match[str]]]:
        ending = re.compile(f"/{pattern}$", re.IGNORECASE)
        return ((Path(file), match) for file in self.files if (match := ending.search(file)))

    def first(self, pattern: str) -> Path | None:
        return next((path for path, _ in self.matching(pattern)), None)


def _files(folder: Path) -> Iterator[Path]:
    visited = set()
    for parent, folders, names in os.walk(folder.resolve(), followlinks=True):  # a large download is often a link
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield from (Path(parent, name) for name in names if not name.startswith((".", "~$")))


@dataclass
class Original:
    """One photograph of a download, and what is known of it."""

    path: Path
    side: int  # in the data folder, in pixels
    measured: str = "longest"  # which side that is: longest, shortest or height
    labels: dict[str, Any] = field(default_factory=dict)
    boxes: dict[str, tuple[float, ...]] = field(default_factory=dict)  # in the original's pixels
    masks: dict[str, Path] = field(default_factory=dict)
    marks: Path | None = None  # AnnoCerv's drawing over it
    copies: list[Path] = field(default_factory=list)  # further files of its name, as mirrors and repositories hold


@dataclass
class Findings:
    """Photographs by their name in the data folder. Those outside the benchmark's split are passed over."""

    wanted: set[str]
    originals: dict[str, Original] = field(default_factory=dict)
    lacks: list[str] = field(default_factory=list)  # a sentence for each label that could not be had

    def add(self, name: str, original: Original) -> None:
        if name in self.wanted and (first := self.originals.setdefault(name, original)) is not original:
            first.copies.append(original.path)

    def of(self, prefix: str) -> dict[str, Original]:
        return {name: original for name, original in self.originals.items() if name.startswith(prefix)}
