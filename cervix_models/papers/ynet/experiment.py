"""Y-Net and its baselines on each set of lesions. The cervix Y-Net is the model that is kept."""

import copy
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import torch

from cervix_models.metrics.scores import mean
from cervix_models.papers.contract import Outcome, Study, Table
from cervix_models.papers.ynet import plots, severity
from cervix_models.papers.ynet.baselines import BASELINES, Baseline
from cervix_models.papers.ynet.lesions import CROP_MARGIN, Lesions, cervix_lesions, skin_lesions
from cervix_models.papers.ynet.network import YNet, build
from cervix_models.papers.ynet.overlap import Segment, interval, score
from cervix_models.papers.ynet.settings import Settings
from cervix_models.papers.ynet.training import (
    assignments,
    codes,
    lesion_probabilities,
    start_clusters,
    train_segmentation,
    tune_clusters,
)

AUTOENCODER, TUNED = "Y-Net autoencoder", "Y-Net after clustering"


def run(study: Study, settings: Settings) -> Outcome:
    sets = {"cervix": (cervix_lesions(study, settings), settings.cervix_epochs)}
    if settings.skin_epochs:
        sets["skin"] = (skin_lesions(study, settings), settings.skin_epochs)
    outcomes = [_study(name, lesions, epochs, study, settings) for name, (lesions, epochs) in sets.items()]
    tables = {title: table for outcome in outcomes for title, table in outcome.tables.items()}
    figures = {stem: figure for outcome in outcomes for stem, figure in outcome.plots.items()}
    return Outcome(outcomes[0].model, outcomes[0].config, tables, figures)


class _Scoreboard:
    """The paper's Table 1 for one set of lesions. Each entry is also compared with the first, picture by picture."""

    def __init__(self, lesions: Lesions) -> None:
        self.lesions = lesions
        self.rows: dict[str, dict[str, Any]] = {}
        self.ious: dict[str, np.ndarray] = {}

    def add(self, name: str, segment: Segment, parameters: int | None = None) -> None:
        row, self.ious[name] = score(segment, self.lesions)
        lead = partial(mean, self.ious[name] - self.ious[AUTOENCODER])
        gap = None if name == AUTOENCODER else interval(self.lesions.split("test").outlined.rows, lead)
        self.rows[name] = {"Model": name, "Parameters": parameters, **row, "IoU above the autoencoder's": gap}

    def add_network(self, name: str, model: YNet | Baseline) -> None:
        self.add(name, partial(lesion_probabilities, model.logits), sum(map(torch.numel, model.parameters())))


def _study(name: str, lesions: Lesions, epochs: int, study: Study, settings: Settings) -> Outcome:
    train, board, losses = lesions.split("train").teachable, _Scoreboard(lesions), {}

    def fit(title: str, model: YNet | Baseline) -> None:
        checkpoint = study.checkpoints / f"{name} {title}.safetensors"
        losses[title] = train_segmentation(model, train, epochs, settings, checkpoint, study.seed)
        board.add_network(title, model)

    torch.manual_seed(study.seed)
    fit(AUTOENCODER, autoencoder := build(asdict(settings)))
    start_clusters(autoencoder, train.pixels, study.seed)
    tuned = copy.deepcopy(autoencoder)
    checkpoint = study.checkpoints / f"{name} clustering.safetensors"
    divergence = tune_clusters(tuned, train.pixels, settings, checkpoint, study.seed)
    board.add_network(TUNED, tuned)
    board.add("Y-Net autoencoder, given the average code", _without_code(autoencoder, train))
    for title, baseline in BASELINES.items() if settings.baselines else ():
        torch.manual_seed(study.seed)
        fit(title, baseline())
    average = (train.outlined.masks.mean(0) / 255).astype(np.float32)
    board.add("The average mask, whatever the picture", lambda pixels: np.stack([average] * len(pixels)))

    # Clustering moves the encoder away from what the decoder learnt to read, so it may spoil the masks.
    models = {AUTOENCODER: autoencoder, TUNED: tuned}
    kept = max(TUNED, AUTOENCODER, key=lambda title: board.rows[title]["Pooled validation IoU"])
    config = {key: getattr(settings, key) for key in ("image_size", "width", "clusters", "dropout")}
    config |= {"crop_margin": CROP_MARGIN, "thresholds": {"lesion": board.rows[kept]["Threshold"]}, "weights": kept}

    kmeans, clusters = (assignments(model, lesions.pixels).argmax(1) for model in models.values())
    test = lesions.rows.split == "test"
    tables = {"Segmentation": list(board.rows.values()), **_cluster_tables(lesions, kmeans, clusters)}
    figures = {
        "confusion": plots.confusion(kmeans[test], clusters[test]),
        "losses": plots.loss_curves(losses, divergence),
    }
    return Outcome(
        models[kept].cpu(),
        config,
        {f"{title}: {name}": table for title, table in tables.items()},
        {f"{name}-{stem}": figure for stem, figure in figures.items()},
    )


def _without_code(model: YNet, train: Lesions) -> Segment:
    """Shows what the masks owe to the bottleneck, which the skip connections could bypass."""
    average = torch.tensor(codes(model, train.pixels).mean(0))

    def logits(pixels: torch.Tensor) -> torch.Tensor:
        code, skips = model.encoder(pixels)
        return model.decoder(average.to(code).expand_as(code), skips)

    return partial(lesion_probabilities, logits)


def _cluster_tables(lesions: Lesions, kmeans: np.ndarray, clusters: np.ndarray) -> dict[str, Table]:
    rows, known = lesions.rows, severity.traits(lesions)
    test = rows.split == "test"
    agreement = interval(rows[test], partial(mean, kmeans[test] == clusters[test]))
    return {
        "Clustering branch against k-means": [{"Test photographs": int(test.sum()), "Agreement": agreement}],
        "Do the clusters follow severity": [
            {"Clusters": title, **row}
            for title, labels in (("k-means", kmeans), ("tuned", clusters))
            for row in severity.trait_table(rows, known, labels)
        ],
        "Tuned clusters": severity.cluster_table(rows, known, clusters),
    }
