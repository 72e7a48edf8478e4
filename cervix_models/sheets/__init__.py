"""Label sheets, as people save them."""

import os
import re
from pathlib import Path
from typing import Any

import pandas as pd

from cervix_models.base.errors import CervixError
from cervix_models.photos.folders import photographs_in
from cervix_models.sheets.cells import Table, read_table
from cervix_models.sheets.columns import BOXES, MASKS, NOT_LABELLED, NUMERIC, PARSERS, cervix_type, column_named, squash
from cervix_models.sheets.locating import Locator

Row = dict[str, Any]  # only the cells that are labelled


class NoLabels(CervixError):
    """The folder has no sheet that is plainly its labels, and no Type_1 folders."""


def read_labels(folder: Path, sheet: Path | None = None) -> pd.DataFrame:
    """One row per photograph: every known column (NaN if not labelled), the absolute `path`, and the sheet's others.

    Without `sheet`, labels come from the folder's metadata.csv, its only CSV or xlsx file, or its Type_1 folders.
    """
    folder = Path(folder).resolve()
    if not folder.is_dir():
        raise CervixError(f"There is no folder at {folder}. Give the folder that holds the photographs.")
    sheet = sheet or _own_sheet(folder)
    rows, others = _sheet_rows(read_table(Path(sheet)), folder) if sheet else (_type_folder_rows(folder), [])
    labels = pd.DataFrame(rows, columns=[*PARSERS, *others])
    labels = labels.astype({name: float if name in NUMERIC else "str" for name in labels})
    labels["path"] = labels.file_name
    labels["file_name"] = labels.path.str.removeprefix(f"{folder}{os.sep}").str.replace(os.sep, "/")
    labels["source"] = labels.source.fillna(folder.name)
    return labels


def _own_sheet(folder: Path) -> Path | None:
    sheets = [
        path
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in (".csv", ".tsv", ".xlsx")
        # Hidden files, Excel's lock files, and the answer template in Kaggle's download.
        and not path.name.startswith((".", "~$", "sample_submission"))
        # A batch's table has columns that pass for labels, but they are the model's own answers.
        and not re.fullmatch(r"reports( ?\(\d+\))?\.csv", path.name)
    ]
    sheets = [path for path in sheets if path.name.lower() == "metadata.csv"] or sheets
    if len(sheets) > 1:
        names = ", ".join(path.name for path in sheets)
        raise NoLabels(f"{folder} holds several sheets ({names}). Name the one with the labels metadata.csv.")
    return sheets[0] if sheets else None


def _type_folder_rows(folder: Path) -> list[Row]:
    rows = []
    for path in photographs_in(folder):
        parents = reversed(Path(path).relative_to(folder).parent.parts)
        if name := next((name for name in parents if re.fullmatch(r"type[ _-]?[123]", name, re.IGNORECASE)), None):
            rows.append({"file_name": path, "cervix_type": cervix_type(name)})
    if not rows:
        raise NoLabels(
            f"{folder} has no labels. Add a metadata.csv with a file_name column, "
            "or sort the photographs into folders called Type_1, Type_2 and Type_3."
        )
    return rows


def _sheet_rows(table: Table, folder: Path) -> tuple[list[Row], list[str]]:
    """The rows, and the names of the columns that are kept as they are."""
    columns = _columns(table)
    parsers = PARSERS | dict.fromkeys(["file_name", *MASKS], Locator(folder))
    rows = {number: _parse_row(table, number, columns, parsers) for number in table.rows}
    if not rows:
        raise CervixError(f"{table.name} has no rows under its header. Add one row for each photograph.")
    _unite_patients(table, rows, columns)
    return _one_per_file(table, rows, columns), [name for name in columns if name not in PARSERS]


def _columns(table: Table) -> dict[str, int]:
    """Each column's position. A synonym counts only if no column has the proper name."""
    proper = set(map(squash, table.header))
    columns: dict[str, int] = {}
    for position, heading in enumerate(table.header):
        name = column_named(heading)
        if name is None or (squash(name) != squash(heading) and squash(name) in proper):
            name = heading
        if name in columns and name in PARSERS:
            problem = f"this and {table.header[columns[name]]!r} could both be {name}. Rename one of them."
            raise table.error(table.header_row, position, problem)
        if name:
            columns[f"{name} ({position + 1})" if name in columns else name] = position
    return columns


def _parse_row(table: Table, number: int, columns: dict[str, int], parsers: dict[str, Any]) -> Row:
    cells, row = table.rows[number], {}
    if any(cells[len(table.header) :]):
        problem = "the row has more cells than the header. Put quotation marks round a value that holds the separator."
        raise table.error(number, len(table.header), problem)
    for name, position in columns.items():
        text = cells[position] if position < len(cells) else ""
        if text.casefold() in NOT_LABELLED:
            continue
        try:
            row[name] = parsers.get(name, str)(text)
        except ValueError as advice:
            way_out = "remove the row" if name == "file_name" else "leave the cell empty"
            raise table.error(number, position, f"{text!r} cannot be used. {advice}, or {way_out}.") from None
    if "file_name" not in row:
        raise table.error(number, columns["file_name"], "there is no file name. Add it, or remove the row.")
    for box, edges in BOXES.items():
        given = [edge for edge in edges if edge in row]
        if given and (given != edges or row[edges[0]] >= row[edges[2]] or row[edges[1]] >= row[edges[3]]):
            problem = f"the {box} box needs all of {', '.join(edges)}, with x0 < x1 and y0 < y1."
            raise table.error(number, columns[given[0]], problem)
    return row


def _unite_patients(table: Table, rows: dict[int, Row], columns: dict[str, int]) -> None:
    """Give each patient one spelling, and refuse one who is in two splits."""
    spellings: dict[str, str] = {}
    first_rows: dict[str, int] = {}
    for number, row in rows.items():
        if "patient" not in row:
            continue
        patient = row["patient"] = spellings.setdefault(" ".join(row["patient"].casefold().split()), row["patient"])
        if "split" in row and rows[first := first_rows.setdefault(patient, number)]["split"] != row["split"]:
            problem = (
                f"patient {patient} is in {row['split']} here, but in {rows[first]['split']} in row {first}. "
                "Put all of a patient's photographs in one split."
            )
            raise table.error(number, columns["split"], problem)


def _one_per_file(table: Table, rows: dict[int, Row], columns: dict[str, int]) -> list[Row]:
    first_rows: dict[str, int] = {}
    for number, row in rows.items():
        first = first_rows.setdefault(row["file_name"], number)
        if first != number and (clash := [name for name in PARSERS if rows[first].get(name) != row.get(name)]):
            problem = f"row {first} says something else about the same photograph. Keep one of the two rows."
            raise table.error(number, columns[clash[0]], problem)
    return [rows[number] for number in first_rows.values()]
