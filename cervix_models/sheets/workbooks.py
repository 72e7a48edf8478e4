"""An xlsx file's visible tabs, as the text that a spreadsheet shows."""

import re
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any

from cervix_models.base.errors import CervixError

Grid = dict[int, list[str]]  # the rows that hold anything, by the number that a spreadsheet shows


class UnsavedFormula(str):
    """A formula whose result is not in the file, because no spreadsheet has worked it out."""


def visible_tabs(sheet: Path) -> dict[str, Grid]:
    book = _open(sheet, data_only=False)
    tabs = [tab for tab in book.worksheets if tab.sheet_state == "visible"]
    has_formulas = any(cell.data_type == "f" for tab in tabs for cell in _stored(tab))
    results = _open(sheet, data_only=True) if has_formulas else book
    return {tab.title: _grid(tab, results[tab.title]) for tab in tabs}


def _open(sheet: Path, data_only: bool) -> Any:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and drop-down lists that it could not save again
            return openpyxl.load_workbook(sheet, data_only=data_only)
    except Exception as error:  # whatever the zip and XML readers raise
        raise CervixError(f"{sheet.name} cannot be opened as a workbook. Save it again, with no password.") from error


def _stored(tab: Any) -> list[Any]:
    # `iter_rows` would create every empty cell up to the last coloured one, and read-only mode hides merged cells.
    return [cell for cell in tab._cells.values() if cell.value is not None]


def _grid(tab: Any, results: Any) -> Grid:
    rows: dict[int, dict[int, str]] = defaultdict(dict)
    for cell in _stored(tab):
        result = results.cell(cell.row, cell.column)
        unsaved = result.value is None and result.data_type == "n"  # a formula that gives "" has a type of its own
        rows[cell.row][cell.column] = UnsavedFormula("=") if unsaved else _shown(result)
    # A cell merged down several rows, as over one woman's photographs, speaks for each.
    for merged in tab.merged_cells.ranges:
        for number in range(merged.min_row + 1, merged.max_row + 1):
            if number in rows:
                rows[number][merged.min_col] = rows.get(merged.min_row, {}).get(merged.min_col, "")
    return {
        number: [cells.get(column, "") for column in range(1, max(cells) + 1)] for number, cells in sorted(rows.items())
    }


def _shown(cell: Any) -> str:
    if isinstance(cell.value, int | float) and cell.value >= 1e15:  # a spreadsheet keeps 15 digits
        return f"{cell.value:.5E}"
    if isinstance(cell.value, int) and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else tidy(str(cell.value))


def tidy(text: str) -> str:
    return re.sub("[\0\u200b\u200e\u200f\ufeff]", "", text).replace("\xa0", " ").strip()
