"""A `Workbench` that remembers which rows passed cleaning and where their cervix is. No pixel or name is stored."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from cervix_models.base.errors import CervixError
from cervix_models.base.files import atomic_write
from cervix_models.base.version import __version__
from cervix_models.data.cleaning import readable, without_leaks
from cervix_models.data.rows import SPLIT_SHARES, cervix_rows
from cervix_models.preprocessing import Box
from cervix_models.storage.cache import cache_folder
from cervix_models.storage.hashes import short_hash
from cervix_models.storage.model_folder import bundled_models
from cervix_models.training.workbench import Workbench


def _file_identity(path: str) -> str:
    status = Path(path).stat() if Path(path).is_file() else None
    return short_hash(str(path), status and (status.st_size, status.st_mtime_ns))


def _remembered(name: str) -> dict[str, Any]:
    path = cache_folder() / "papers" / f"{name}.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def _remember(name: str, values: dict[str, Any]) -> None:
    (folder := cache_folder() / "papers").mkdir(parents=True, exist_ok=True)
    with atomic_write(folder / f"{name}.json") as partial:
        partial.write_text(json.dumps(values))


def clean_rows(data: Path) -> pd.DataFrame:
    """Every split's readable rows, without the training rows that repeat held-out ones."""
    rows = cervix_rows(data)
    name = "rows-" + short_hash(__version__, [*map(_file_identity, rows.path)], list(rows.split))
    if not (kept := _remembered(name)):
        if (cleaned := readable(rows)).empty:
            raise CervixError(f"{data} holds no readable photograph.")
        cleaned = without_leaks(cleaned)
        _remember(name, kept := {"index": cleaned.index.tolist(), "greenish": cleaned.greenish.tolist()})
    rows = rows.loc[kept["index"]].assign(greenish=kept["greenish"])
    if missing := [split for split in SPLIT_SHARES if split not in set(rows.split)]:
        raise CervixError(
            f"{data} has no usable {' or '.join(missing)} rows. Add women, or fill in the `split` column."
        )
    return rows


class CachedWorkbench(Workbench):
    def __init__(self, rows: pd.DataFrame, data: Path, seed: int) -> None:
        super().__init__(bundled_models(), data, seed, cleaned=rows)

    def boxes(self, rows: pd.DataFrame) -> list[Box]:
        name = "boxes-" + short_hash(__version__, self.folder("detector").weights_hash, str(self.data.absolute()))
        known, files = _remembered(name), rows.path.map(_file_identity)
        if (new := ~files.isin(known)).any():
            found = dict(zip(files[new], super().boxes(rows[new]), strict=True))
            _remember(name, known := _remembered(name) | found)  # read again: another run may have added some
        return [tuple(known[file]) for file in files]
