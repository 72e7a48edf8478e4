"""Train the type, VIA and mask heads, alone or together with the encoder's top blocks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from cervix_models.data.sources import is_repeat
from cervix_models.data.targets import via_class, woman_via
from cervix_models.networks.backbone import Backbone, Features
from cervix_models.networks.losses import class_loss, mask_loss, twin_loss, via_loss
from cervix_models.training.crops import Crops
from cervix_models.training.loop import Run, best_device, mixed_precision, optimise

THUMBNAIL_SIZE = 140  # repeat shots are stored so small that more patches would only cost time
PER_BATCH = {"acetic": 6, "native": 2, "typed": 8, "thumbnail": 32}  # all but the thumbnails also get a twin
CHUNK = 8  # small enough for activations to stay in a processor's cache
HEAD_RATE, TOP_RATE, RATE_DECAY = 1e-3, 1e-4, 0.8


@dataclass(frozen=True)
class Phase:
    rate: float  # share of the full learning rates
    steadiness: dict[str, float]  # by stage, the weight on a view agreeing with its twin
    smeared: float  # share of twins that lose their surroundings


# Demanding steadiness from the start slows learning, so it is raised for a second, gentler cycle.
LEARNING = Phase(1.0, {"via": 2.0, "cervix_type": 0.5}, 0.0)
STEADYING = Phase(0.6, {"via": 5.0, "cervix_type": 1.0}, 0.25)


def sampling_odds(rows: pd.DataFrame) -> dict[str, np.ndarray]:
    """For each part of a batch, how likely each row is to fill it. A woman with many photographs counts for less."""
    white_light = ~rows.stage.isin(["iodine", "green"])
    thumbnail = is_repeat(rows)
    groups = {
        "acetic": via_class(rows) >= 0,
        "native": (rows.stage == "native") & (woman_via(rows) >= 0),
        "typed": rows.cervix_type.notna() & ~thumbnail & (white_light | (woman_via(rows) < 0)),
        # Green-filter repeats are the ones that MobileODT's inferred `patient` misses, so they would leak.
        "thumbnail": rows.cervix_type.notna() & thumbnail & (rows.usable != "no") & ~rows.greenish.astype(bool),
    }
    # A mask is the richest label there is, and few rows have one.
    worth = 1 + 0.5 * rows.lesion_mask.notna()
    weights = {
        name: member * worth / member.groupby(rows.patient).transform("sum").clip(1) ** 0.5
        for name, member in groups.items()
    }
    return {name: (weight / weight.sum()).to_numpy() for name, weight in weights.items() if weight.any()}


def trainable_rows(rows: pd.DataFrame, stages: set[str]) -> pd.DataFrame:
    """The rows that a batch for these stages can draw."""
    if "cervix_type" not in stages:
        rows = rows[~is_repeat(rows)]
    odds = sampling_odds(rows)
    return rows[np.sum(list(odds.values()), 0) > 0]


def tune(
    backbone: Backbone,
    heads: dict[str, Any],
    rows: pd.DataFrame,
    crops: Crops,
    size: int,
    run: Run,
    top: bool,
    phase: Phase,
) -> None:
    device = best_device()
    model = nn.ModuleDict({"backbone": backbone.requires_grad_(False), **heads}).to(device)
    backbone.tuned.requires_grad_(top)
    odds = sampling_odds(rows)

    def encode(parts: list[str], side: int, rng: np.random.Generator) -> tuple[Features, dict[str, Tensor]]:
        indices = np.concatenate([rng.choice(len(rows), PER_BATCH[part], p=odds[part]) for part in parts])
        drawn = crops.batch(indices, side, rng, twins="thumbnail" not in parts, smeared=phase.smeared)
        batch = {name: value.to(device) for name, value in drawn.items()}
        chunks = batch["pixels"].split(CHUNK) if device.type == "cpu" else [batch["pixels"]]
        return Features(*map(torch.cat, zip(*map(backbone, chunks), strict=True))), batch

    def losses(rng: np.random.Generator) -> dict[str, Tensor]:
        with mixed_precision(device):
            parts = _head_losses(heads, phase, *encode([part for part in odds if part != "thumbnail"], size, rng))
            if "thumbnail" in odds:
                features, batch = encode(["thumbnail"], THUMBNAIL_SIZE, rng)
                parts["thumbnail"] = class_loss(heads["cervix_type"].pool(features).sum(1), batch["type"])
        return parts

    groups = [
        {"params": head.parameters(), "lr": HEAD_RATE * phase.rate, "weight_decay": 0.05} for head in heads.values()
    ]
    if top:
        for depth, block in enumerate(reversed(backbone.tuned)):
            rate = TOP_RATE * phase.rate * RATE_DECAY ** max(depth - 1, 0)
            groups.append({"params": block.parameters(), "lr": rate, "weight_decay": 0.0})
    optimise(model, groups, losses, run, average_over=0.3)
    model.cpu()


def _head_losses(
    heads: dict[str, Any], phase: Phase, features: Features, batch: dict[str, Tensor]
) -> dict[str, Tensor]:
    shares = {stage: heads[stage].pool(features) for stage in phase.steadiness if stage in heads}
    parts = {f"{stage}_twins": phase.steadiness[stage] * twin_loss(each) for stage, each in shares.items()}
    if "cervix_type" in heads:
        parts["type"] = 0.7 * class_loss(shares["cervix_type"].sum(1), batch["type"])
    if "via" in heads:
        parts["via"] = 0.7 * via_loss(shares["via"].sum(1), batch["via"])
        findings = heads["via"].finding_logits(features)
        parts["findings"] = 0.2 * torch.stack([class_loss(findings[name], batch[name]) for name in findings]).sum()
    if "segmenter" in heads:
        parts["masks"] = 3 * mask_loss(heads["segmenter"].logits(features), batch["masks"])
    return parts
