"""A CSV or xlsx file as a header and numbered rows of text."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from cervix_models.base.errors import CervixError
from cervix_models.sheets.headings import column_named
from cervix_models.sheets.workbooks import Grid, tidy, visible_tabs

_TITLE_ROWS = 50  # how far down the header may be


class NoHeader(CervixError):
    """No column names photographs, so the sheet may be about something else."""


class SheetInDoubt(CervixError):
    """There may be labels, but in one of several sheets, or in a format that is not read."""


@dataclass(frozen=True)
class Table:
    name: str
    header_row: int
    header: list[str]
    rows: Grid
    other_tabs: dict[str, Grid]

    def error(self, row: int, column: int, problem: str) -> CervixError:
        from openpyxl.utils import get_column_letter

        heading = f" ({self.header[column]})" if any(self.header[column : column + 1]) else ""
        return CervixError(f"{self.name}, row {row}, column {get_column_letter(column + 1)}{heading}: {problem}")


def read_table(sheet: Path) -> Table:
    if not sheet.is_file():
        raise CervixError(f"There is no label sheet at {sheet}. Check its name and folder.")
    if sheet.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise SheetInDoubt(f"{sheet.name} is in a format that is not read. Save it as xlsx or as CSV UTF-8.")
    is_workbook = sheet.suffix.lower() in (".xlsx", ".xlsm")
    tabs = visible_tabs(sheet) if is_workbook else {"": _text_cells(sheet)}
    labelled = {title: top for title, grid in tabs.items() if (top := _find_header(grid.items())[1])}
    if not labelled:
        raise _no_header(sheet, (cells for grid in tabs.values() for cells in grid.values()))
    if len(labelled) > 1:
        raise CervixError(f"{sheet.name} has labels on several tabs ({', '.join(labelled)}). Put them on one.")
    ((title, top),) = labelled.items()
    grid = tabs.pop(title)
    header = grid[top]
    rows = {number: cells for number, cells in grid.items() if number > top and any(cells) and cells != header}
    # In a workbook, a note to the right of the table is no sign of a stray separator.
    padding = max(map(len, grid.values())) - len(header) if is_workbook else 0
    return Table(sheet.name, top, header + [""] * padding, rows, tabs)


def _no_header(sheet: Path, rows: Iterable[list[str]]) -> NoHeader:
    seen = max(islice(rows, 5), key=len, default=[])
    return NoHeader(
        f"{sheet.name} has no header row that names the photographs' column. "
        f"Put file_name above the file names, and patient, via and so on above the other columns.{ignoring(seen)}"
    )


def ignoring(headings: Iterable[str]) -> str:
    """A sentence to follow a complaint that a column is missing. It is empty if every heading is known."""
    unknown = [repr(heading[:60]) for heading in headings if heading and not column_named(heading)]
    return f" These headings were not recognised, and so ignored: {', '.join(unknown[:30])}." if unknown else ""


def _find_header(rows: Iterable[tuple[int, list[str]]]) -> tuple[int, int]:
    """How many headings are known in the likeliest header row, and that row's number. Zeros if there is none."""
    names = {number: set(map(column_named, cells)) - {None} for number, cells in islice(rows, _TITLE_ROWS)}
    candidates = [(len(known), number) for number, known in names.items() if "file_name" in known]
    return max(candidates, key=lambda candidate: candidate[0], default=(0, 0))


def _text_cells(sheet: Path) -> Grid:
    try:
        text = sheet.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CervixError(f"{sheet.name}, line {line}: this is not UTF-8. Save it as CSV UTF-8 or as xlsx.") from None

    def split(separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
        for number, cells in enumerate(reader, 1):
            yield number, [tidy(cell) for cell in cells]

    grid: Grid = {}
    try:
        separator = max(",;\t|", key=lambda separator: _find_header(split(separator, strict=False))[0])
        # Strictly, or an unclosed quotation mark would swallow every row after it.
        grid.update(split(separator, strict=True))
    except csv.Error as error:
        raise CervixError(f"{sheet.name}, row {len(grid) + 1}: {error}. Check that row's \" marks.") from None
    return grid
