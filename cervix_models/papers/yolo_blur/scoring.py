"""Run a trained graph as the stage does, and score it against pseudo-labels and the `usable` tag."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cervix_models.evaluation.before_reading import map50, with_overlap
from cervix_models.evaluation.predictions import number
from cervix_models.metrics.intervals import Statistic, estimate
from cervix_models.metrics.scores import auc, mean
from cervix_models.papers.contract import Table
from cervix_models.papers.yolo_blur.labels import shown
from cervix_models.papers.yolo_blur.stage import interpret, prepare
from cervix_models.runtime.sessions import Graph

ALL = "all devices"


def detect(model: bytes, image_size: int, rows: pd.DataFrame) -> pd.DataFrame:
    """With the stage's `numbers`, uncalibrated. As in the paper, a photograph is `called` blurry if that class wins."""
    graph, config = Graph(model), {"image_size": image_size, "blur_calibration": [1, 0]}
    found = [
        interpret(graph(**prepare(photo, None, config)), photo, None, config) for photo in shown(rows, "detecting")
    ]
    evidence = number(seen := rows.assign(numbers=found), "blur_probability")
    return seen.assign(evidence=evidence, called=evidence >= 0.5)


def _f1(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    return 2 * mean(rows.called & rows.blurry, weights) / (mean(rows.called, weights) + mean(rows.blurry, weights))


def _accuracy(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    return mean(rows.called == rows.blurry, weights)


def _auc(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    return auc(rows.evidence, rows.blurry, weights)


def _cell(rows: pd.DataFrame, statistic: Statistic) -> str:
    found = estimate(rows, statistic)
    return "{value:.2f} ({low:.2f} to {high:.2f})".format(**found) if found else "n/a"


def verdict_figures(seen: pd.DataFrame) -> dict[str, Any]:
    return {
        "Photographs (blurry)": f"{len(seen)} ({seen.blurry.sum()})",
        "Accuracy": _cell(seen, _accuracy),
        "Sensitivity": _cell(seen[seen.blurry], _accuracy),
        "Specificity": _cell(seen[~seen.blurry], _accuracy),
        "F1": _cell(seen, _f1),
        "AUC": _cell(seen, _auc),
    }


def by_device(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {**dict(list(rows.groupby("device"))), ALL: rows}


def detection_table(seen: Mapping[str, pd.DataFrame]) -> Table:
    """Every model on every device. mAP counts only boxes from the sheet, never those of the default detector."""
    table = []
    for trained_on, rows in seen.items():
        for device, own in by_device(rows).items():
            boxed = with_overlap(own[own.cervix_x0.notna()])
            boxes = {
                "Labelled boxes": len(boxed),
                "mAP50": _cell(boxed, map50),
                "Box found": _cell(boxed, lambda part, weights: mean(part.iou >= 0.5, weights)),
            }
            table.append({"Trained on": trained_on, "Tested on": device, **boxes, **verdict_figures(own)})
    return table


def usable_table(judged: Mapping[str, pd.DataFrame]) -> Table:
    """Each judge's `called` and `evidence`, with a photograph tagged unusable counted as blurry."""
    tagged = {judge: rows[rows.usable.notna()] for judge, rows in judged.items()}
    return [
        {"Judge": judge, **verdict_figures(rows.assign(blurry=rows.usable == "no"))}
        for judge, rows in tagged.items()
        if len(rows)
    ]


def label_table(rows: pd.DataFrame) -> Table:
    return [
        {
            "Device": device,
            "Split": split,
            "Clear": int((~own.blurry).sum()),
            "Blurry as captured": int((own.blurry & (own.sigma == 0)).sum()),
            "Blurred for balance": int((own.sigma > 0).sum()),
            "Model-labelled boxes": int(own.cervix_x0.isna().sum()),
        }
        for (device, split), own in rows.groupby(["device", "split"])
    ]
