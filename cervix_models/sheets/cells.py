"""A CSV or xlsx file as a header and numbered rows of text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from cervix_models.base.errors import CervixError
from cervix_models.sheets.columns import column_named

_TITLE_ROWS = 50  # how far down the header may be


class NoHeader(CervixError):
    """No column names photographs, so the sheet may be about something else."""


@dataclass(frozen=True)
class Table:
    name: str
    header_row: int
    header: list[str]
    rows: dict[int, list[str]]  # by the number that a spreadsheet shows

    def error(self, row: int, column: int, problem: str) -> CervixError:
        from openpyxl.utils import get_column_letter

        heading = f" ({self.header[column]})" if any(self.header[column : column + 1]) else ""
        return CervixError(f"{self.name}, row {row}, column {get_column_letter(column + 1)}{heading}: {problem}")


def read_table(sheet: Path) -> Table:
    if not sheet.is_file():
        raise CervixError(f"There is no label sheet at {sheet}. Check its name and folder.")
    if sheet.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise CervixError(f"{sheet.name} is in a format that is not read. Save it as xlsx or as CSV UTF-8.")
    grid = _workbook_cells(sheet) if sheet.suffix.lower() in (".xlsx", ".xlsm") else _text_cells(sheet)
    known, top = _find_header(grid)
    if not known:
        raise NoHeader(
            f"{sheet.name} has no header row that names the photographs' column. "
            "Put file_name above the file names, and patient, via and so on above the other columns."
        )
    header = grid[top]
    rows = {number: cells for number, cells in enumerate(grid[top + 1 :], top + 2) if any(cells) and cells != header}
    return Table(sheet.name, top + 1, header, rows)


def _find_header(grid: Iterable[list[str]]) -> tuple[int, int]:
    """How many headings are known in the likeliest header row, and that row's index."""
    names = [set(map(column_named, cells)) - {None} for cells in islice(grid, _TITLE_ROWS)]
    candidates = [(len(known), index) for index, known in enumerate(names) if "file_name" in known]
    return max(candidates, key=lambda candidate: candidate[0], default=(0, 0))


def _text_cells(sheet: Path) -> list[list[str]]:
    try:
        text = sheet.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CervixError(f"{sheet.name}, line {line}: this is not UTF-8. Save it as CSV UTF-8 or as xlsx.") from None

    def split(separator: str, strict: bool) -> Iterator[list[str]]:
        for cells in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict):
            yield [_tidy(cell) for cell in cells]

    grid: list[list[str]] = []
    try:
        separator = max(",;\t|", key=lambda separator: _find_header(split(separator, strict=False))[0])
        # Strictly, or an unclosed quotation mark would swallow every row after it.
        grid.extend(split(separator, strict=True))
    except csv.Error as error:
        raise CervixError(f"{sheet.name}, row {len(grid) + 1}: {error}. Check that row's \" marks.") from None
    return grid


def _workbook_cells(sheet: Path) -> list[list[str]]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(sheet, data_only=True)
    except Exception as error:  # whatever the zip and XML readers raise
        raise CervixError(f"{sheet.name} cannot be opened as a workbook. Save it again, with no password.") from error
    tabs = {tab.title: _tab_cells(tab) for tab in book.worksheets if tab.sheet_state == "visible"}
    labelled = [title for title, grid in tabs.items() if _find_header(grid)[0]]
    if len(labelled) > 1:
        raise CervixError(f"{sheet.name} has labels on several tabs ({', '.join(labelled)}). Put them on one.")
    return tabs[labelled[0]] if labelled else []


def _tab_cells(tab: Any) -> list[list[str]]:
    grid = [[_shown(cell) for cell in row] for row in tab.iter_rows()]
    # A cell merged down several rows, as over one woman's photographs, speaks for each.
    for merged in tab.merged_cells.ranges:
        for cells in grid[merged.min_row : merged.max_row]:
            cells[merged.min_col - 1] = grid[merged.min_row - 1][merged.min_col - 1]
    return grid


def _shown(cell: Any) -> str:
    if isinstance(cell.value, int) and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else _tidy(str(cell.value))


def _tidy(text: str) -> str:
    return text.replace("\xa0", " ").replace("\u200b", "").strip()
