"""Figures with 95% intervals. Women count equally, and are what the bootstrap resamples.

A statistic takes rows and a matrix of weights, one line for each resample, and gives a value for each line.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from cervix_models.metrics.calibration import woman_weights
from cervix_models.metrics.scores import mean

RESAMPLES = 1000

Statistic = Callable[[pd.DataFrame, np.ndarray], np.ndarray]
Figures = dict[str, dict[str, Any]]


def estimate(rows: pd.DataFrame, statistic: Statistic) -> dict[str, Any] | None:
    if rows.empty:
        return None
    woman, women = pd.factorize(rows.patient)
    draws = np.random.default_rng(0).multinomial(len(women), np.full(len(women), 1 / len(women)), RESAMPLES)
    weights = np.vstack([np.ones(len(women)), draws])[:, woman] * woman_weights(rows.patient)
    with np.errstate(divide="ignore", invalid="ignore"):
        values = statistic(rows, weights)
    if not np.isfinite(values[0]):
        return None
    low, high = np.quantile(values[np.isfinite(values)], [0.025, 0.975])
    if np.isclose(low, high) and round(low, 6) in (0, 1):
        # Resampling cannot show what never happened, so this is the exact binomial bound.
        unseen = 1 - 0.025 ** (1 / len(women))
        low, high = (0, unseen) if low < 0.5 else (1 - unseen, 1)
    low, high = min(low, values[0]), max(high, values[0])  # resampling inflates a calibration error
    rounded = {name: round(float(value), 4) for name, value in (("value", values[0]), ("low", low), ("high", high))}
    return rounded | {"photographs": len(rows), "women": len(women)}


def figure(title: str, rows: pd.DataFrame, statistic: Statistic, by: str | None = "source") -> dict[str, Any]:
    groups = {"all": rows, **(dict(list(rows.groupby(by))) if by else {})}
    estimates = {name: estimate(group, statistic) for name, group in groups.items()}
    return {"title": title, "groups": {name: value for name, value in estimates.items() if value}}


def average(title: str, rows: pd.DataFrame, values: Any, by: str | None = "source") -> dict[str, Any]:
    """The figure for the mean of `values`, a series that covers `rows`. The mean of a condition is a share."""
    valued = rows if rows.empty else rows.assign(value=values)  # an empty frame would grow to fit the series
    return figure(title, valued, lambda part, weights: mean(part.value, weights), by)
