"""From logits to the paper's figures, and to calibrated probabilities."""

from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.metrics import pairwise_distances_argmin

from cervix_models.metrics.calibration import woman_weights
from cervix_models.metrics.intervals import estimate
from cervix_models.metrics.scores import mean
from cervix_models.papers.adversarial_typing.network import TYPES

OFFSET_SHRINKAGE = 0.5  # keeps the offset of a type that no validation row has finite


def answers(rows: pd.DataFrame, logits: np.ndarray) -> pd.DataFrame:
    return rows.assign(said=logits.argmax(1), loss=-log_softmax(logits, 1)[np.arange(len(rows)), rows.label])


def accuracy(rows: pd.DataFrame) -> dict[str, Any] | None:
    return estimate(rows, lambda part, weights: mean(part.said == part.label, weights))


def right_share(among: str, rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """For each type: its precision among `said`, or its recall among `label`. A type that never occurs scores 0."""
    member = np.eye(TYPES)[rows[among]]
    right, total = (weights * (rows.said == rows.label).to_numpy()) @ member, weights @ member
    return np.divide(right, total, np.zeros_like(right), where=total > 0)


def scores(rows: pd.DataFrame) -> dict[str, Any]:
    """Table 1's columns and the log loss, for rows that have `answers`. Women count equally."""
    weights = woman_weights(rows.patient)[None]
    recalls = right_share("label", rows, weights)[0]
    figures = {
        "average precision": right_share("said", rows, weights).mean(),
        "average recall": recalls.mean(),
        **{f"recall of type {label + 1}": recall for label, recall in enumerate(recalls)},
        "log loss": mean(rows.loss, weights)[0],
    }
    return {"photographs": len(rows), "accuracy": accuracy(rows)} | {
        name: round(float(value), 4) for name, value in figures.items()
    }


def fit_calibration(logits: np.ndarray, rows: pd.DataFrame) -> tuple[float, np.ndarray]:
    """A slope, and an offset for each type: the adversary pulls towards equal shares, which no slope can undo."""
    weights, labels = woman_weights(rows.patient), (np.arange(len(rows)), rows.label.to_numpy())

    def cost(values: np.ndarray) -> float:
        slope, offsets = values[0], values[1:]
        return OFFSET_SHRINKAGE * offsets @ offsets - weights @ log_softmax(slope * logits + offsets, 1)[labels]

    fitted = minimize(cost, [1.0] + [0.0] * TYPES, bounds=[(0.01, 5)] + [(None, None)] * TYPES).x
    return fitted[0], fitted[1:]


def commonest_type(train: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    return answers(rows, np.tile(np.log(np.bincount(train.label)), (len(rows), 1)))


def nearest_photograph(pixels: np.ndarray, train: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The type of the training crop that looks most alike at 16 x 16 pixels: memory alone, with nothing learnt."""

    def thumbnails(chosen: pd.DataFrame) -> np.ndarray:
        small = [Image.fromarray(pixels[row]).resize((16, 16)) for row in chosen.index]
        return np.array(small, np.float32).reshape(len(chosen), -1)

    nearest = pairwise_distances_argmin(thumbnails(rows), thumbnails(train))
    return rows.assign(said=train.label.to_numpy()[nearest])
