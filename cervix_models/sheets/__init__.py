"""Label sheets, as people save them."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from cervix_models.base.errors import CervixError
from cervix_models.photos.folders import in_name_order, picture_names
from cervix_models.sheets.cells import ignoring, read_table
from cervix_models.sheets.choosing import own_sheet
from cervix_models.sheets.columns import NUMERIC, PARSERS, cervix_type
from cervix_models.sheets.rows import Row, find_columns, parse_rows

if TYPE_CHECKING:
    import pandas as pd


class NoLabels(CervixError):
    """The folder has no label sheet, and no Type_1 folders."""


def read_labels(folder: Path, sheet: Path | None = None, *, allow_leaks: bool = False) -> "pd.DataFrame":
    """One row per photograph: every known column (NaN if not labelled), the absolute `path`, and the sheet's others.

    Without `sheet`, labels come from the folder's metadata.csv, its only label sheet, or its Type_1 folders.
    A patient in two splits is an error, unless `allow_leaks`.
    """
    import pandas as pd  # a batch reads sheets without it

    folder = Path(folder).resolve()
    if not folder.is_dir():
        raise CervixError(f"There is no folder at {folder}. Give the folder that holds the photographs.")
    table = read_table(Path(sheet)) if sheet else own_sheet(folder)
    columns = find_columns(table) if table else {}
    rows = parse_rows(table, folder, columns, allow_leaks) if table else _type_folder_rows(folder)
    labels = pd.DataFrame(rows, columns=[*PARSERS, *(name for name in columns if name not in PARSERS)])
    labels = labels.astype({name: float if name in NUMERIC else "str" for name in labels})
    labels["path"] = labels.file_name
    labels["file_name"] = labels.path.str.removeprefix(f"{folder}{os.sep}").str.replace(os.sep, "/")
    labels["source"] = labels.source.fillna(folder.name)
    return labels


def ignored_headings(folder: Path, sheet: Path | None = None) -> str:
    """A sentence, with a space before it, to follow a complaint that labels are missing. It may be empty."""
    table = read_table(Path(sheet)) if sheet else own_sheet(Path(folder))
    return ignoring(table.header) if table else ""


def _type_folder_rows(folder: Path) -> list[Row]:
    rows: dict[tuple[str, float], Row] = {}
    names = picture_names(folder)
    for path in in_name_order(list(names)):
        parents = reversed(Path(path).relative_to(folder).parent.parts)
        if name := next((name for name in parents if re.fullmatch(r"type[ _-]?[123]", name, re.IGNORECASE)), None):
            rows.setdefault((names[path], cervix_type(name)), {"file_name": path, "cervix_type": cervix_type(name)})
    if not rows:
        raise NoLabels(
            f"{folder} has no labels. Add a metadata.csv with a file_name column, "
            "or sort the photographs into folders called Type_1, Type_2 and Type_3."
        )
    return list(rows.values())
