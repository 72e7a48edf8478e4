"""A data folder as rows and photographs."""

from collections.abc import Iterator
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
from tqdm import tqdm

from cervix_models.photo import Photo, read_photo


def cervix_rows(data: Path) -> pd.DataFrame:
    rows = pd.read_csv(data / "cervix/metadata.csv")
    rows["path"] = [str(data / "cervix" / name) for name in rows.file_name]
    return rows


def photographs(rows: pd.DataFrame, doing: str = "reading") -> Iterator[Photo]:
    """Each row's photograph, decoded as the app decodes it. Nothing is cached on disk."""
    dataset = datasets.Dataset.from_dict({"path": list(rows.path)})
    dataset.set_transform(lambda batch: {"photo": [read_photo(path) for path in batch["path"]]})
    for index in tqdm(range(len(rows)), doing, mininterval=2, leave=False):
        yield dataset[index]["photo"]


def boxes(rows: pd.DataFrame, name: str) -> np.ndarray:
    return rows[[f"{name}_{edge}" for edge in ("x0", "y0", "x1", "y1")]].to_numpy(float)
