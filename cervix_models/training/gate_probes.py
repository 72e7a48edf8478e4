"""Fit the gate's linear probes in closed form, once for each member of its committee."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler

from cervix_models.base.stages import STAINS
from cervix_models.data.rows import FOLDS, folds
from cervix_models.networks.gates import CHANCES, COLOURS, Gate
from cervix_models.training.views import View, Views, stacked

COLOUR_EMPHASIS = 12  # for the stain: nine numbers would drown among the rest
CERVIX_SAY, FOCUS_SAY = 1.0, 5.0  # beside the committee's logits


@torch.no_grad()
def fit_probes(gate: Gate, views: Views, lessons: pd.DataFrame) -> None:
    """`lessons` are the committee's. A probe whose labels the data lacks stays silent."""
    weight = gate.probes.weight.zero_().unflatten(0, (FOLDS, -1))
    bias = gate.probes.bias.zero_().unflatten(0, (FOLDS, -1))
    lessons = lessons.drop_duplicates(["path", "change", "number"])
    lessons = lessons.assign(softness=lessons.model_focus.where(lessons.change.isin(["plain", "turned"])) - 1.5)
    groups = {"cervix": lessons.source.fillna(lessons.kind), "stain": lessons.stain}
    probes: dict[str, tuple[Any, Any, float, float]] = {  # each with its outputs, colour emphasis and say
        "cervix": (LogisticRegression(C=0.03, max_iter=300), [CHANCES.index("cervix")], 1, CERVIX_SAY),
        "softness": (Ridge(5000), [CHANCES.index("unreadable")], 1, FOCUS_SAY),
        "stain": (LogisticRegression(C=0.02, max_iter=300), len(CHANCES) + np.arange(len(STAINS)), COLOUR_EMPHASIS, 1),
    }
    for target, (probe, outputs, emphasis, say) in probes.items():
        known = lessons[lessons[target].notna()]
        sizes = known.groupby(groups[target], dropna=False).path.transform("size") if target in groups else 1
        known = known.assign(weight=sizes ** (-0.7 if target == "cervix" else -0.3))
        if known[target].nunique() < max(len(outputs), 2):
            continue
        inputs = np.concatenate([_inputs(view) for view in views(known)])
        louder = np.r_[np.ones(inputs.shape[1] - COLOURS), np.full(COLOURS, emphasis)]
        slopes, offsets = member_probes(probe, inputs, known, target, len(outputs), louder)
        weight[:, outputs], bias[:, outputs] = say * slopes, say * offsets


def member_probes(
    probe: Any, inputs: np.ndarray, lessons: pd.DataFrame, target: str, outputs: int = 1, emphasis: Any = 1
) -> tuple[torch.Tensor, torch.Tensor]:
    """Slopes and offsets on the raw `inputs`, by member and output. They are 0 for a member that lacks a class."""
    scaler = StandardScaler().fit(inputs)
    scale = scaler.scale_ / emphasis
    standard, truth = ((inputs - scaler.mean_) / scale).astype(np.float32), lessons[target].to_numpy(float)
    slopes, offsets = np.zeros((FOLDS, outputs, len(scale))), np.zeros((FOLDS, outputs))
    for member in range(FOLDS):
        taught = folds(lessons) != member
        if len(set(truth[taught])) >= max(outputs, 2):
            probe.fit(standard[taught], truth[taught], (lessons.weight / lessons.weight.mean())[taught])
            slopes[member] = probe.coef_ / scale
            offsets[member] = probe.intercept_ - slopes[member] @ scaler.mean_
    return torch.tensor(slopes).float(), torch.tensor(offsets).float()


def _inputs(view: View) -> np.ndarray:
    features = stacked([view])
    return torch.cat([Gate.summary(features), Gate.context(features.pixels)], 1).numpy()
