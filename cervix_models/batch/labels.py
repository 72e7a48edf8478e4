"""What the label sheets say about each file of a run."""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from cervix_models.base.errors import CervixError
from cervix_models.batch.inputs import Entry
from cervix_models.sheets.cells import NoHeader, Table, ignoring, read_table
from cervix_models.sheets.choosing import own_sheet
from cervix_models.sheets.rows import Row, find_columns, parse_rows

_USED = ("file_name", "patient", "stage")  # a fault in any other column is no reason to hold up a report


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
