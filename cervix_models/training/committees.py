"""Train a committee, and read each woman with the member that never saw her."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from cervix_models.data.rows import folds
from cervix_models.networks.pooling import Committee, only_member
from cervix_models.training.loop import Run, best_device, mixed_precision, optimise
from cervix_models.training.views import View, Views, some_patches, stacked

RATE, DECAY = 2e-3, 0.05
BATCH = 48

Loss = Callable[[Tensor, Tensor], Tensor]  # of logits and targets, with a line for each view and member


def shares(rows: pd.DataFrame, total: float = 1.0, emphasis: Any = 1.0) -> pd.Series:
    """Weights that add up to `total`. A woman with many photographs counts for more than one, but not for many."""
    weights = emphasis / rows.patient.map(rows.patient.value_counts()).astype(float) ** 0.5
    return total * weights / weights.sum()


def fit_committee(
    committee: Committee,
    views: Views,
    lessons: pd.DataFrame,
    targets: list[str],
    loss: Loss,
    run: Run,
    context: Callable[[Tensor], Tensor] | None = None,
) -> None:
    """`lessons` are rows for `Views`, drawn by `weight`. A NaN in one of their `targets` teaches nothing."""
    device, odds = best_device(), (lessons.weight / lessons.weight.sum()).to_numpy(float)
    taught = torch.tensor(lessons.reindex(columns=targets).astype(float).fillna(-1).to_numpy(np.float32))
    held_out = torch.tensor(folds(lessons)[:, None] == np.arange(committee.members))
    committee.to(device)

    def losses(rng: np.random.Generator) -> dict[str, Tensor]:
        drawn = rng.choice(len(lessons), BATCH, p=odds)
        seen = views(lessons.iloc[drawn])
        extra = context(_pixels(seen)).to(device) if context else None
        with mixed_precision(device):
            logits = committee.member_shares(some_patches(seen, rng).to(device), extra).sum(2)
        wanted = torch.where(held_out[drawn, :, None], -1, taught[drawn, None]).to(device)
        return {"loss": loss(logits.flatten(0, 1).float(), wanted.flatten(0, 1))}

    optimise(committee, [{"params": committee.parameters(), "lr": RATE, "weight_decay": DECAY}], losses, run)
    committee.cpu()


def _pixels(views: list[View]) -> Tensor:
    return torch.from_numpy(np.stack([view.pixels[::2, ::2] for view in views]))


@torch.no_grad()
def out_of_fold(head: torch.nn.Module, views: Views, rows: pd.DataFrame) -> Mapping[str, np.ndarray]:
    """The head's numbers for rows of `Views`, each from the member that was trained without that woman."""
    fold = folds(rows)
    answers: dict[str, np.ndarray] = {}
    for member in np.unique(fold):
        places = np.flatnonzero(fold == member)
        with only_member(head, member):
            for chunk in np.array_split(places, len(places) // 32 + 1):
                for name, value in head(stacked(views(rows.iloc[chunk]))).items():
                    answers.setdefault(name, np.zeros((len(rows), *value.shape[1:])))[chunk] = value.numpy()
    return answers
