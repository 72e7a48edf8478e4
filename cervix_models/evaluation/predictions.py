"""Run the whole chain over labelled rows, keeping both what users get and what the networks would have said."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cervix_models.base.stages import FINDINGS
from cervix_models.data.rows import folds, photographs
from cervix_models.photos.photo import Photo
from cervix_models.runtime.cores import map_on_cores
from cervix_models.screening.decisions import decide, read_view
from cervix_models.screening.screener import Screener

Change = Callable[[Photo, Any], Photo]  # given the photograph and its row
Chain = Screener | list[Screener]  # or one for each fold


def observe(
    chain: Chain, rows: pd.DataFrame, doing: str = "scoring", change: Change | None = None, same_box: bool = False
) -> pd.DataFrame:
    """`rows` with a column for each outcome. `reading` and `said_type` are filled even where the app refuses.

    `same_box` keeps the box of rows that were observed before.
    """

    def outcomes(pair: tuple[Photo, Any]) -> dict[str, Any]:
        photo = change(*pair) if change else pair[0]
        screener = chain[pair[1].member] if isinstance(chain, list) else chain
        numbers = screener.measure(photo, pair[1].report.cervix.box if same_box else None)
        report = replace(decide(photo, numbers, screener.configs, acetic=True), evidence=None)
        score = float(numbers["via_score"])
        return {
            "numbers": numbers,
            "report": report,
            "status": report.status,
            "score": score,
            "reading": read_view(numbers, screener.configs),
            "result": report.via.result if report.via else None,
            "said_type": np.argmax(numbers["type_probabilities"]) + 1,
            **{f"said_{name}": np.argmax(numbers[name]) for name in FINDINGS},
        }

    each_row = rows.assign(member=folds(rows)).itertuples()
    seen = list(map_on_cores(outcomes, zip(photographs(rows, doing), each_row, strict=True)))
    names = [
        "numbers",
        "report",
        "status",
        "score",
        "reading",
        "result",
        "said_type",
        *(f"said_{name}" for name in FINDINGS),
    ]
    return rows.assign(**{name: [each[name] for each in seen] for name in names})


def number(seen: pd.DataFrame, name: str) -> np.ndarray:
    return np.array([numbers[name] for numbers in seen.numbers])
