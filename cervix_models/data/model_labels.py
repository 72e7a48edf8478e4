"""Labels that a model made, in a data folder's model_labels.csv. They are kept apart from experts' as `model_*`."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import pandas as pd

from cervix_models.base.errors import CervixError
from cervix_models.data.sources import is_repeat

SHEET = "model_labels.csv"
CLEAR, ABNORMAL = 0.2, 0.5  # of `p_abnormal`; between them is doubtful
READABLE, UNREADABLE = 1, 2  # of `focus`
_NUMBERS = ["p_abnormal", "focus", "acetowhite", "growth", "blood", "mucus", "ectropion"]
_VIEWS = ["adequate", "obscured"]


def with_model_labels(rows: pd.DataFrame, data: Path) -> pd.DataFrame:
    """Each label is the mean over a photograph's readings, and NaN where it has none."""
    sheet = pd.read_csv(data / SHEET) if (data / SHEET).exists() else pd.DataFrame(columns=["file_name", "view"])
    if missing := {"file_name", "view"} - set(sheet):
        raise CervixError(f"{data / SHEET} lacks the column {' and '.join(sorted(missing))}.")
    readings = sheet.reindex(columns=_NUMBERS).assign(**{view: sheet.view == view for view in _VIEWS}).astype(float)
    means = readings.groupby(_through_links(data / name for name in sheet.file_name) or sheet.file_name).mean()
    labels = means.reindex(_through_links(map(Path, rows.path))).set_axis(rows.index).add_prefix("model_")
    labels.loc[is_repeat(rows), "model_focus"] = float("nan")  # too small to judge
    return rows.join(labels)


def _through_links(files: Iterable[Path]) -> list[str]:
    """A large folder of photographs is often a link to another disk."""
    real = cache(Path.resolve)
    return [str(real(file.parent) / file.name) for file in files]


def model_reading(rows: pd.DataFrame) -> pd.Series:
    """`clear`, `doubtful` or `abnormal`, for an adequate, readable view of a woman whom no expert has read."""
    usable = (rows.model_adequate > 0.5) & ~(rows.model_focus > READABLE) & rows.via.isna() & rows.impression.isna()
    chance = rows.model_p_abnormal.where(usable).round(6)
    words = pd.Series("doubtful", rows.index).mask(chance <= CLEAR, "clear").mask(chance >= ABNORMAL, "abnormal")
    return words.where(chance.notna())


def clear_groups(rows: pd.DataFrame) -> dict[str, pd.Series]:
    """The clear photographs, and those of them whose red looks most like disease."""
    clear = model_reading(rows) == "clear"
    return {"clear": clear, **{name: clear & (rows[f"model_{name}"] >= 0.5) for name in ("blood", "ectropion")}}
