"""Which files a command line means, and what the label sheets say about each."""

import glob
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from cervix_models.base.errors import CervixError
from cervix_models.photos.folders import photographs_in
from cervix_models.sheets.cells import NoHeader, Table, ignoring, read_table
from cervix_models.sheets.choosing import own_sheet
from cervix_models.sheets.rows import Row, find_columns, parse_rows

_USED = ("file_name", "patient", "stage")  # a fault in any other column is no reason to hold up a report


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


def from_named_sheet(paths: list[str], files: list[str], sheet: Path) -> list[Entry]:
    table = read_table(sheet)
    columns = find_columns(table, _USED)
    if len(columns) == 1:
        raise CervixError(f"{table.name} has no stage or patient column.{ignoring(table.header)}")
    folder = Path(os.path.commonpath([_folder_of(path).resolve() for path in paths]))
    # A data set's sheet names its files from where it lies, even when only one sub-folder is reported on.
    first = "".join(next(iter(table.rows.values()), [])[columns["file_name"] :][:1]).replace("\\", "/")
    if folder.is_relative_to(home := sheet.parent.resolve()) and os.path.isfile(home / first):  # noqa: PTH113
        folder = folder if os.path.isfile(folder / first) else home  # noqa: PTH113
    entries = _entries(files, [(folder, table)])
    if not any(entry.listed_in for entry in entries):
        raise CervixError(f"{table.name} lists none of these photographs. Check the sheet and the folder.")
    return entries


def from_own_sheets(paths: list[str], files: list[str]) -> list[Entry]:
    """From the sheets that lie beside the files, or above them within a folder that was given."""
    given = {_folder_of(path) for path in paths}
    folders = set(given)
    for parent in {Path(file).parent for file in files}:
        trail = [parent, *parent.parents]
        folders.update(trail[: next((depth for depth, folder in enumerate(trail) if folder in given), 0)])
    return _entries(files, _own_sheets(sorted({folder.resolve() for folder in folders if os.access(folder, os.R_OK)})))


def _own_sheets(folders: list[Path]) -> Iterator[tuple[Path, Table]]:
    for folder in filter(Path.is_dir, folders):
        try:
            if table := own_sheet(folder):
                yield folder, table
        except NoHeader as reason:
            print(f"Not taken for a label sheet: {reason}", file=sys.stderr)


def _folder_of(path: str) -> Path:
    return Path(path) if os.path.isdir(path) else Path(path).parent  # noqa: PTH112


def _entries(files: list[str], sheets: Iterable[tuple[Path, Table]]) -> list[Entry]:
    listed: dict[str, Entry] = {}
    for folder, table in sheets:
        for row in _rows(table, folder):
            real = os.path.realpath(row["file_name"])
            known = listed.get(real, Entry(real, listed_in=str(folder)))
            stage = known.stage if known.before_acid else row.get("stage", known.stage)
            woman = {"patient": row["patient"], "listed_in": str(folder)} if "patient" in row else {}
            listed[real] = replace(known, stage=stage, **woman)
    if not listed:
        return [Entry(file) for file in files]
    entries = [replace(listed.get(os.path.realpath(file), Entry(file)), path=file) for file in files]
    if unlisted := sum(entry.listed_in is None for entry in entries):
        print(f"Photographs that no sheet lists, and that are reported on their own: {unlisted}.", file=sys.stderr)
    return entries


def _rows(table: Table, folder: Path) -> list[Row]:
    columns = find_columns(table, _USED)
    if missing := " or ".join(name for name in _USED if name not in columns):
        print(f"{table.name} has no {missing} column.{ignoring(table.header)}", file=sys.stderr)
    return parse_rows(table, folder, columns) if len(columns) > 1 else []
