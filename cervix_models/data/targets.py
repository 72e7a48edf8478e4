"""What each row teaches, from its labels. -1 is "not labelled"."""

import pandas as pd

from cervix_models.base.stages import FINDINGS

VIA_CLASSES = ("negative", "positive", "suspicious")
_IMPRESSIONS = {"normal": "negative", "low_grade": "positive", "high_grade": "positive", "invasive": "suspicious"}


def _codes(column: pd.Series, values: tuple) -> pd.Series:
    return column.map({value: code for code, value in enumerate(values)}).fillna(-1).astype(int)


def woman_via(rows: pd.DataFrame) -> pd.Series:
    """The woman's VIA class, or her colposcopic impression's where she has none. It repeats on all her rows."""
    return _codes(rows.via.astype(object).fillna(rows.impression.map(_IMPRESSIONS)), VIA_CLASSES)


def via_class(rows: pd.DataFrame) -> pd.Series:
    """The class that this photograph shows: VIA is read only after acetic acid."""
    return woman_via(rows).where(rows.stage == "acetic", -1)


def finding_codes(rows: pd.DataFrame) -> pd.DataFrame:
    words = {
        "acetowhite": rows.acetowhite,
        "margin": rows.margin.map(lambda margin: str(margin).split("_")[0]),
        "junction_visible": rows.scj_visible.map({"fully": True, "partly": False, "no": False}),
        "covers_over_75": rows.covers_over_75.map({"yes": True, "no": False}),
    }
    return pd.DataFrame(
        {name: _codes(words[name], FINDINGS[name]).where(rows.stage == "acetic", -1) for name in FINDINGS}
    )
