"""Confusion, ROC and calibration plots, as SVG files that are the same from run to run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cervix_models.base.files import atomic_write
from cervix_models.metrics.calibration import woman_weights
from cervix_models.metrics.scores import probability_bins, roc

Curves = dict[str, pd.DataFrame]  # each with `patient`, `probability` and `happened`


@contextmanager
def _chart(path: Path, across: str, up: str) -> Iterator[Any]:
    figure = Figure((4.4, 3.8), layout="constrained")
    axes = figure.subplots()
    yield axes
    axes.set(xlabel=across, ylabel=up)
    with matplotlib.rc_context({"svg.hashsalt": "cervix", "svg.fonttype": "none"}), atomic_write(path) as partial:
        figure.savefig(partial, metadata={"Date": None, "Creator": None})


def plot_confusion(path: Path, truth: pd.Series, said: pd.Series) -> None:
    with _chart(path, "Model", "Label") as axes:
        draw_confusion(axes, truth, said)


def draw_confusion(axes: Any, truth: Any, said: Any) -> None:
    """As shapes, so that a saved plot holds no pixels."""
    counts = pd.crosstab(truth, said)
    shares = counts.div(counts.sum(axis=1), axis=0).to_numpy()
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(np.arange(counts.shape[1]) + 0.5, counts.columns, rotation=25, ha="right")
    axes.set_yticks(np.arange(counts.shape[0]) + 0.5, counts.index)
    axes.invert_yaxis()
    axes.set_title("Photographs")
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column + 0.5, row + 0.5, count, ha="center", va="center", color=colour)


def plot_roc(path: Path, curves: Curves) -> None:
    with _chart(path, "1 - specificity", "Sensitivity") as axes:
        axes.plot([0, 1], [0, 1], ":", color="grey")
        for (name, rows), style in zip(curves.items(), ["-", "--", "-.", ":"] * len(curves), strict=False):
            if rows.happened.nunique() == 2:
                false, true = roc(rows.probability, rows.happened, woman_weights(rows.patient)[None])
                axes.plot(false[0], true[0], style, label=name)
        if axes.get_legend_handles_labels()[0]:
            axes.legend()


def plot_calibration(path: Path, rows: pd.DataFrame) -> None:
    weights = probability_bins(rows.probability) * woman_weights(rows.patient)[:, None]
    weights = weights[:, weights.any(0)]
    said, seen = (rows[name].to_numpy(float) @ weights / weights.sum(0) for name in ("probability", "happened"))
    with _chart(path, "Probability given", "Share observed") as axes:
        axes.plot([0, 1], [0, 1], ":", color="grey")
        axes.plot(said, seen, "o-")
