"""The metrics. One that takes `weights` has a line of them for each resample, and gives a value for each line."""

from typing import Any

import numpy as np


def mean(values: Any, weights: np.ndarray) -> np.ndarray:
    return weights @ np.asarray(values, float) / weights.sum(1)


def roc(scores: Any, truth: Any, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """False and true positive rates, from the strictest threshold to the loosest."""
    called = np.asarray(scores, float)[:, None] >= np.r_[np.inf, np.unique(scores)[::-1]]
    negatives, positives = weights * ~np.asarray(truth, bool), weights * np.asarray(truth, bool)
    return negatives @ called / negatives.sum(1, keepdims=True), positives @ called / positives.sum(1, keepdims=True)


def auc(scores: Any, truth: Any, weights: np.ndarray) -> np.ndarray:
    false, true = roc(scores, truth, weights)
    return np.trapezoid(true, false)


def sensitivity_at(specificity: float, scores: Any, truth: Any, weights: np.ndarray) -> np.ndarray:
    false, true = roc(scores, truth, weights)
    return (true * (false <= 1 - specificity)).max(1)


def probability_bins(probabilities: Any, bins: int = 5) -> np.ndarray:
    """rows x bins, with about as many rows in each bin."""
    ranks = np.asarray(probabilities).argsort(kind="stable").argsort()
    return np.eye(bins)[ranks * bins // len(ranks)]


def calibration_error(probabilities: Any, happened: Any, weights: np.ndarray) -> np.ndarray:
    gaps = np.asarray(probabilities, float) - np.asarray(happened, float)
    return np.abs((weights * gaps) @ probability_bins(probabilities)).sum(1) / weights.sum(1)


def kappa(first: Any, second: Any, weights: np.ndarray) -> np.ndarray:
    chance = sum(mean(first == label, weights) * mean(second == label, weights) for label in np.unique(first))
    return (mean(first == second, weights) - chance) / (1 - chance)


def average_precision(scores: Any, hits: Any, present: Any, weights: np.ndarray) -> np.ndarray:
    """For one detection in each photograph. `present` marks those that hold an object of the class."""
    order = np.argsort(-np.asarray(scores, float), kind="stable")
    found = (weights * np.asarray(hits, float))[:, order]
    precision = np.nan_to_num(found.cumsum(1) / weights[:, order].cumsum(1))
    envelope = np.maximum.accumulate(precision[:, ::-1], 1)[:, ::-1]
    return (envelope * found).sum(1) / (weights @ np.asarray(present, float))


def log_losses(probabilities: Any, labels: Any) -> np.ndarray:
    """For each row of class probabilities. The floor keeps one sure mistake from making a mean infinite."""
    of_truth = np.asarray(probabilities, float)[np.arange(len(labels)), np.asarray(labels, int)]
    return -np.log(np.maximum(of_truth, 1e-7))


def iou(drawn: np.ndarray, truth: np.ndarray, axis: tuple[int, ...] | None = None) -> Any:
    """Intersection over union of boolean masks; 0 where both are empty."""
    return (drawn & truth).sum(axis) / np.maximum((drawn | truth).sum(axis), 1)


def dice(ious: Any) -> Any:
    return 2 * ious / (1 + ious)
