"""From a folder to what the audit says about each photograph in it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cervix_models.audit.cameras import Shortcut, camera_shortcut, find_cameras
from cervix_models.audit.scan import scan
from cervix_models.base.errors import CervixError
from cervix_models.imaging.duplicates import duplicate_sets
from cervix_models.photos.folders import photographs_in
from cervix_models.screening.screener import Screener
from cervix_models.sheets import NoLabels, read_labels
from cervix_models.sheets.cells import NoHeader, SheetInDoubt
from cervix_models.sheets.columns import MASKS, SPLITS
from cervix_models.sheets.spelling import squash

LABELS = ["via", "impression", "histology", "cervix_type"]
# A leak is closed from the training side, so the test set stays as it is.
_KEEP_FIRST = {"test": 0, "validation": 1, "train": 2}


@dataclass(frozen=True)
class Audit:
    name: str
    photos: pd.DataFrame
    groups_given: bool
    silhouette: float | None
    shortcuts: list[Shortcut]


def list_photos(folder: Path, sheet: Path | None) -> tuple[pd.DataFrame, str | None]:
    """Every photograph with whatever labels it has, and the reason if there are none."""
    folder, columns = folder.resolve(), ["path", "patient", "split", "stage", *LABELS]
    try:
        labels, why_not = read_labels(folder, sheet), None
    except (NoLabels, NoHeader, SheetInDoubt) as reason:
        if sheet:
            raise
        labels, why_not = pd.DataFrame(columns=[*columns, *MASKS]), str(reason)
    paths = list(labels.path)
    listed = {_identity(path) for column in ["path", *MASKS] for path in labels[column].dropna()}
    paths += [path for path in photographs_in(folder) if _identity(path) not in listed]
    if not paths:
        raise CervixError(f"There are no photographs in {folder} or its sub-folders. Check the folder.")
    # As objects, because pandas' own text type refuses a file name that is not valid Unicode.
    photos = labels[columns].reindex(range(len(paths))).assign(path=pd.Series(paths, dtype=object))
    names = [Path(path).relative_to(folder) if Path(path).is_relative_to(folder) else Path(path) for path in paths]
    photos["file"] = [name.as_posix().encode(errors="backslashreplace").decode() for name in names]
    by_folder = [next(filter(None, map(SPLITS.get, map(squash, name.parent.parts))), None) for name in names]
    photos["split"] = photos.split.astype(object).where(photos.split.notna(), pd.Series(by_folder, dtype=object))
    photos["cervix_type"] = photos.cervix_type.map("type {:.0f}".format, na_action="ignore")
    return photos, why_not


def _identity(path: str) -> tuple[str, int]:
    """Where the disk ignores case, a sheet's A.JPG is the folder's a.jpg, and not a duplicate of it."""
    return path.casefold(), Path(path).lstat().st_ino


def audit(screener: Screener, name: str, photos: pd.DataFrame, groups: int | None) -> Audit:
    photos = photos.join(scan(screener, photos.path))
    photos[["group", "x", "y", "duplicate_set"]] = np.nan
    cervices = photos.camera_features.notna()
    silhouette = None
    if cervices.any():
        cameras = find_cameras(np.stack(list(photos.camera_features[cervices])), groups)
        photos.loc[cervices, ["group", "x", "y"]] = np.column_stack([cameras.groups, cameras.places])
        photos.loc[cervices, "duplicate_set"] = duplicate_sets(np.stack(list(photos.fingerprint[cervices])))
        silhouette = cameras.silhouette
    photos = _keep_or_drop(photos.astype({"group": "Int64"}))
    return Audit(name, photos, groups is not None, silhouette, _shortcuts(photos[cervices]))


def _keep_or_drop(photos: pd.DataFrame) -> pd.DataFrame:
    """Drop what was refused, and all but one usable photograph of each view in a set of near-duplicates."""
    usable = photos[photos.status == "ok"]
    ranked = usable.assign(rank=usable.split.map(lambda split: _KEEP_FIRST.get(split, 3)))
    ranked = ranked.sort_values(["rank", "short_side", "blur_probability"], ascending=[True, False, True])
    best = ranked.groupby("duplicate_set")[["file", "rank"]].transform("first")
    # A camera on a stand frames her alike before the acid, after it and under a filter. Those are not copies.
    views = ranked[ranked.split.isna() | (ranked["rank"] == best["rank"])]
    kept = views.groupby(["duplicate_set", "stain", "stage"], dropna=False).file.transform("first")
    kept = kept.reindex(ranked.index).fillna(best.file)
    copies = kept[kept != ranked.file]
    paths = dict(zip(photos.file, photos.path, strict=True))
    copies = copies.loc[[row for row, file in copies.items() if not _leads_to(paths[file], photos.path[row])]]
    photos = photos.assign(duplicate_of=copies)
    photos["crosses_splits"] = photos.groupby("duplicate_set").split.transform("nunique") > 1
    photos.loc[copies.index, "faults"] = "near_duplicate"
    return photos.assign(decision=np.where(photos.faults == "", "keep", "drop"))


def _leads_to(kept: str, copy: str) -> bool:
    """Through a link, deleting the "copy" would delete the photograph that is kept."""
    return Path(kept).resolve() == Path(copy).parent.resolve() / Path(copy).name


def _shortcuts(photos: pd.DataFrame) -> list[Shortcut]:
    found = []
    for label in LABELS:
        rows = photos[photos[label].notna()]
        patients = rows.patient.astype(object).fillna(rows.duplicate_set).astype(str)
        found.append(camera_shortcut(rows.group, rows[label], patients))
    return [shortcut for shortcut in found if shortcut]
