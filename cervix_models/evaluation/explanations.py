"""Are the maps true? Hiding what they mark should matter, and they should depend on what was learnt."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.stats import spearmanr

from cervix_models.base.encoders import PATCH
from cervix_models.data.rows import photographs
from cervix_models.metrics.intervals import Figures, average
from cervix_models.networks.loading import load_backbone, load_head
from cervix_models.runtime.cores import map_on_cores
from cervix_models.runtime.encoding import EncoderPass
from cervix_models.storage.model_folder import ModelFolder

HIDDEN_SHARE = 0.12
MOST_ROWS = 80

# From a head's numbers and the row: the probability of the answer given, and the map that explains it.
Answer = Callable[[Any, Any], tuple[float, np.ndarray]]
ANSWERS: dict[str, Answer] = {
    "via": lambda numbers, row: (numbers["via_score"], numbers["via_map"]),
    "cervix_type": lambda numbers, row: (
        numbers["type_probabilities"][row.said_type - 1],
        numbers["type_maps"][row.said_type - 1],
    ),
}


def explanation_figures(encoder: ModelFolder, head: ModelFolder, rows: pd.DataFrame) -> Figures:
    if rows.empty:
        return {}
    rows = rows.sample(min(MOST_ROWS, len(rows)), random_state=0)
    network, answer, untrained = EncoderPass(encoder, [head]), ANSWERS[head.stage], _randomised(encoder, head)

    def probe(pair: tuple[Any, Any]) -> tuple[float, float, float]:
        photo, row = pair
        pixels = network.crop(photo, row.report.cervix.box)
        probability, evidence = answer(row.numbers, row)
        marked = evidence > np.quantile(evidence, 1 - HIDDEN_SHARE)
        # The same shape somewhere else, so that only the place differs.
        elsewhere = np.roll(marked, np.random.default_rng(row.Index).integers(len(marked), size=2), (0, 1))
        drops = [probability - answer(network.read(_hidden(pixels, where)), row)[0] for where in (marked, elsewhere)]
        return drops[0], drops[1], spearmanr(evidence.ravel(), answer(untrained(pixels), row)[1].ravel())[0]

    probed = map_on_cores(probe, zip(photographs(rows, "hiding regions"), rows.itertuples(), strict=True))
    marked, elsewhere, likeness = np.transpose(list(probed))
    return {
        "drop_marked": average("Fall in probability when the marked region is hidden", rows, marked, None),
        "drop_random": average(
            "Fall in probability when a random region of that size is hidden", rows, elsewhere, None
        ),
        "drop_difference": average("Difference between those two falls", rows, marked - elsewhere, None),
        "randomised_likeness": average("Rank correlation with the map of randomised weights", rows, likeness, None),
    }


def _hidden(pixels: np.ndarray, patches: np.ndarray) -> np.ndarray:
    covered = patches.repeat(PATCH, 0).repeat(PATCH, 1)[..., None]
    return np.where(covered, np.median(pixels, (0, 1)).astype(np.uint8), pixels)


def _randomised(encoder: ModelFolder, folder: ModelFolder) -> Callable[[np.ndarray], dict[str, np.ndarray]]:
    """The same network with everything that this project trained drawn afresh."""
    backbone, head = load_backbone(encoder), load_head(folder)
    torch.manual_seed(0)
    for layer in (*backbone.tuned.modules(), *head.modules()):
        if isinstance(layer, torch.nn.Linear):
            layer.reset_parameters()

    @torch.no_grad()
    def run(pixels: np.ndarray) -> dict[str, np.ndarray]:
        return {name: value[0].numpy() for name, value in head(backbone(torch.tensor(pixels[None]))).items()}

    return run
