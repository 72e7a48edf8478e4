"""The photographs to audit, with whatever labels they have."""

import os
from pathlib import Path

import pandas as pd

from cervix_models.base.errors import CervixError
from cervix_models.photos.folders import in_name_order, picture_names
from cervix_models.sheets import NoLabels, read_labels
from cervix_models.sheets.cells import NoHeader, SheetInDoubt
from cervix_models.sheets.columns import MASKS, SPLITS
from cervix_models.sheets.spelling import squash

LABELS = ["via", "impression", "histology", "cervix_type"]


def list_photos(folder: Path, sheet: Path | None) -> tuple[pd.DataFrame, str | None]:
    """Every photograph with whatever labels it has, and the reason if there are none."""
    folder, columns = folder.resolve(), ["path", "patient", "split", "stage", *LABELS]
    try:
        labels, why_not = read_labels(folder, sheet, allow_leaks=True), None
    except (NoLabels, NoHeader, SheetInDoubt) as reason:
        if sheet:
            raise
        labels, why_not = pd.DataFrame(columns=[*columns, *MASKS]), str(reason)
    listed = {_identity(path) for column in ["path", *MASKS] for path in labels[column].dropna()}
    paths = [*labels.path, *(path for path in _each_once_a_split(folder) if _identity(path) not in listed)]
    if not paths:
        raise CervixError(f"There are no photographs in {folder} or its sub-folders. Check the folder.")
    # As objects, because pandas' own text type refuses a file name that is not valid Unicode.
    photos = labels[columns].reindex(range(len(paths))).assign(path=pd.Series(paths, dtype=object))
    photos["real_path"] = pd.Series(map(os.path.realpath, paths), dtype=object)
    photos["file"] = [_within(folder, path).encode(errors="backslashreplace").decode() for path in paths]
    by_folder = pd.Series(map(_split_by_folder, photos.file), dtype=object)
    photos["split"] = photos.split.astype(object).where(photos.split.notna(), by_folder)
    photos["cervix_type"] = photos.cervix_type.map("type {:.0f}".format, na_action="ignore")
    return photos, why_not


def _each_once_a_split(folder: Path) -> list[str]:
    """Splits are often made of links, and one file that is linked into two of them is a leak."""
    names: dict[str, dict[str | None, str]] = {}
    for path, real in picture_names(folder).items():
        names.setdefault(real, {}).setdefault(_split_by_folder(_within(folder, path)), path)
    return in_name_order([path for each in names.values() for split, path in each.items() if split or len(each) == 1])


def _within(folder: Path, path: str) -> str:
    return path.removeprefix(f"{folder}{os.sep}").replace(os.sep, "/")


def _split_by_folder(name: str) -> str | None:
    return next(filter(None, map(SPLITS.get, map(squash, name.split("/")[:-1]))), None)


def _identity(path: str) -> tuple[str, int]:
    """Where the disk ignores case, a sheet's A.JPG is the folder's a.jpg, and not a duplicate of it."""
    real = os.path.realpath(path)
    return real.casefold(), os.lstat(real).st_ino if os.path.lexists(real) else 0
