"""A data folder as rows and photographs: `cervix/` and, for the gate, `not_cervix/` and `skin/`."""

from collections.abc import Iterator
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
from PIL import Image
from tqdm import tqdm

from cervix_models.photos.photo import Photo
from cervix_models.photos.reading import read_photo
from cervix_models.sheets import read_labels

SPLIT_SHARES = {"train": 0.6, "validation": 0.2, "test": 0.2}
OTHER_FOLDERS = ("not_cervix", "skin")


def cervix_rows(data: Path) -> pd.DataFrame:
    rows = read_labels(data / "cervix" if (data / "cervix").is_dir() else data)
    # A sheet that gives a VIA reading and no stage describes acetic views.
    rows["stage"] = rows.stage.astype(object).mask(rows.stage.isna() & rows.via.notna(), "acetic")
    return _with_splits(rows)


def other_rows(data: Path) -> pd.DataFrame:
    """Pictures that are not a cervix, each with its `kind`. Empty if the data folder has none."""
    sheets = {name: read_labels(data / name) for name in OTHER_FOLDERS if (data / name).is_dir()}
    kinds = [_with_splits(rows).assign(kind=rows.get("kind", name)) for name, rows in sheets.items()]
    return pd.concat(kinds, ignore_index=True) if kinds else pd.DataFrame(columns=["path", "split", "kind", "patient"])


def _with_splits(rows: pd.DataFrame) -> pd.DataFrame:
    """Where the sheet is silent, a photograph is its own patient, and a hash of the patient picks the split."""
    patient = rows.patient.astype(object).fillna(rows.file_name)
    draw = pd.util.hash_pandas_object(patient, index=False) / 2**64
    hashed = pd.cut(draw, np.cumsum([0, *SPLIT_SHARES.values()]), labels=list(SPLIT_SHARES)).astype(object)
    stated = rows.split.astype(object).groupby(patient).transform("first")
    return rows.assign(patient=patient, split=stated.fillna(hashed))


def photographs(rows: pd.DataFrame, doing: str = "reading") -> Iterator[Photo]:
    """Each row's photograph, decoded as the app decodes it. Nothing is cached on disk."""
    dataset = datasets.Dataset.from_dict({"path": [str(path) for path in rows.path]})
    dataset.set_transform(lambda batch: {"photo": [read_photo(path) for path in batch["path"]]})
    for index in tqdm(range(len(rows)), doing, mininterval=2, leave=False):
        yield dataset[index]["photo"]


def read_mask(path: str) -> Image.Image:
    with Image.open(path) as mask:
        return mask.convert("L")


def boxes(rows: pd.DataFrame, name: str) -> np.ndarray:
    return rows[[f"{name}_{edge}" for edge in ("x0", "y0", "x1", "y1")]].to_numpy(float)
