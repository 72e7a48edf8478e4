"""A data folder as rows and photographs: `cervix/`, other pictures for the gate, and any outside site."""

from collections.abc import Iterator
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
from PIL import Image
from tqdm import tqdm

from cervix_models.data.model_labels import with_model_labels
from cervix_models.data.sources import OUTSIDE_SITES
from cervix_models.photos.photo import Photo
from cervix_models.photos.reading import read_photo
from cervix_models.sheets import read_labels
from cervix_models.storage.hashes import short_hash

SPLIT_SHARES = {"train": 0.6, "validation": 0.2, "test": 0.2}
OTHER_FOLDERS = ("not_cervix", "near_misses", "skin")
FOLDS = 4


def cervix_folder(data: Path) -> Path:
    return data / "cervix" if (data / "cervix").is_dir() else data


def cervix_rows(data: Path) -> pd.DataFrame:
    return _cervices(cervix_folder(data), data)


def outside_rows(data: Path) -> list[pd.DataFrame]:
    """Those of each outside site that the data folder has."""
    return [_cervices(data / name, data) for name in OUTSIDE_SITES if (data / name).is_dir()]


def _cervices(folder: Path, data: Path) -> pd.DataFrame:
    rows = read_labels(folder)
    biopsies = {path.stem: str(path) for path in (data / "biopsy_masks").glob("*.png")}
    rows["biopsy_mask"] = rows.path.map(lambda path: biopsies.get(Path(path).stem))
    # A sheet that gives a VIA reading and no stage describes acetic views.
    rows["stage"] = rows.stage.astype(object).mask(rows.stage.isna() & rows.via.notna(), "acetic")
    return with_model_labels(_with_splits(rows), data)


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


def folds(rows: pd.DataFrame) -> np.ndarray:
    """By patient. A committee's member of that number is trained without her."""
    return (pd.util.hash_pandas_object(rows.patient.astype(object), index=False).to_numpy() % FOLDS).astype(int)


def rows_hash(rows: pd.DataFrame) -> str:
    """Identifies the rows that training may use."""
    return short_hash(sorted(rows.file_name[rows.split != "test"]))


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
