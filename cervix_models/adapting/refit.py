"""Refit a head's last layer to a clinic's photographs, staying close to the old one where they say little."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold

from cervix_models.metrics.calibration import woman_weights
from cervix_models.metrics.scores import log_losses
from cervix_models.networks.heads import TypeHead, ViaHead

FOLDS = 5
FREEDOMS = (0.01, 1.0, 10.0)  # how far the new layer may stray; the least only recalibrates


@dataclass(frozen=True)
class Layer:
    """Logits as a linear function of a head's pooled features. One output means abnormal against normal."""

    weight: np.ndarray  # outputs x features
    bias: np.ndarray

    def logits(self, features: np.ndarray) -> np.ndarray:
        return features @ self.weight.T + self.bias

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        logits = self.logits(features)
        return softmax(logits, 1) if len(self.bias) > 1 else expit(np.c_[-logits, logits])


@dataclass(frozen=True)
class Examples:
    features: np.ndarray
    labels: np.ndarray
    patients: pd.Series

    def __getitem__(self, rows: np.ndarray) -> "Examples":
        return Examples(self.features[rows], self.labels[rows], self.patients.iloc[rows])

    def folds(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0).split(
            self.features, self.labels, self.patients
        )

    def loss(self, probabilities: np.ndarray) -> float:
        return float(np.average(log_losses(probabilities, self.labels), weights=woman_weights(self.patients)))


def read_layer(head: TypeHead | ViaHead, outputs: int) -> Layer:
    """The head's first `outputs` calibrated logits."""
    weight, bias = (part.detach().unflatten(0, (head.pool.queries, -1)) for part in head.pool.value.parameters())
    weight = weight.transpose(0, 1).flatten(1) * head.calibration.slope[:, None]
    return Layer(weight[:outputs].numpy(), head.calibration(bias.mean(0))[:outputs].numpy())


@torch.no_grad()
def write_layer(head: TypeHead | ViaHead, layer: Layer) -> None:
    outputs, queries = len(layer.bias), head.pool.queries
    weight, bias = (part.unflatten(0, (queries, -1)) for part in head.pool.value.parameters())
    weight[:, :outputs] = torch.tensor(layer.weight).unflatten(1, (queries, -1)).transpose(0, 1)
    bias[:, :outputs] = 0
    head.calibration.slope[:outputs] = 1
    head.calibration.offset[:outputs] = torch.tensor(layer.bias)


def refit(old: Layer, examples: Examples) -> tuple[Layer, np.ndarray]:
    """The layer whose freedom cross-validates best, and its out-of-fold probabilities."""

    def out_of_fold(freedom: float) -> np.ndarray:
        probabilities = old.probabilities(examples.features)
        for train, held_out in examples.folds():
            probabilities[held_out] = _fit(old, examples[train], freedom).probabilities(examples.features[held_out])
        return probabilities

    candidates = {freedom: out_of_fold(freedom) for freedom in FREEDOMS}
    best = min(candidates, key=lambda freedom: examples.loss(candidates[freedom]))
    return _fit(old, examples, best), candidates[best]


def _fit(old: Layer, examples: Examples, freedom: float) -> Layer:
    """Logistic regression on the old logits and, under a penalty, on the features themselves."""
    centre = examples.features.mean(0)
    scale = np.sqrt(freedom / examples.features.var(0).sum())
    inputs = np.c_[old.logits(examples.features), (examples.features - centre) * scale]
    fit = LogisticRegression(max_iter=500).fit(inputs, examples.labels, woman_weights(examples.patients))
    on_old, on_features = np.split(fit.coef_, [len(old.bias)], 1)
    return Layer(
        on_old @ old.weight + on_features * scale, on_old @ old.bias - on_features * scale @ centre + fit.intercept_
    )
