"""The paper's Tables I to III, its baselines and its t-SNE figures."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import nn

from cervix_models.papers.clustering_layer import ClusteringLayer
from cervix_models.papers.contract import Outcome, Study, Table
from cervix_models.papers.device_clustering.autoencoders import (
    Autoencoder,
    dcec_autoencoder,
    dec_autoencoder,
    feature_autoencoder,
)
from cervix_models.papers.device_clustering.cameras import fit_radii, name_cameras
from cervix_models.papers.device_clustering.devices import device_rows, row_weights
from cervix_models.papers.device_clustering.features import extract, resnet50, vgg16
from cervix_models.papers.device_clustering.fitting import Trainer, encode
from cervix_models.papers.device_clustering.network import CameraClusters
from cervix_models.papers.device_clustering.plots import tsne_maps
from cervix_models.papers.device_clustering.scores import Clustering, confusion, score
from cervix_models.papers.device_clustering.settings import Settings
from cervix_models.papers.images import crops

DEC_OPTIMISER = partial(torch.optim.SGD, lr=0.01, momentum=0.9)
DCEC_CLUSTERING_WEIGHT = 0.1

Pair = tuple[np.ndarray, np.ndarray]  # of training rows, and of test rows


class Experiment:
    def __init__(self, study: Study, settings: Settings) -> None:
        self.study, self.settings, self.rows = study, settings, device_rows(study)
        devices = self.rows.train.device
        weights = row_weights(devices, settings.balance)
        self.trainer = Trainer(weights, devices.nunique(), settings, study.checkpoints, study.seed)

    def crops(self, size: int, *parts: pd.DataFrame) -> np.ndarray:
        rows = pd.concat(parts)
        return crops(rows, size, self.study.bench.boxes(rows))

    def split(self, both: np.ndarray) -> Pair:
        return both[: len(self.rows.train)], both[len(self.rows.train) :]

    def backbone(self) -> nn.Module:
        torch.manual_seed(self.study.seed)  # random weights, too, must be the same each time
        return resnet50(self.settings.pretrained)

    def features(self) -> dict[str, Pair]:
        pixels = self.crops(self.settings.image_size, self.rows.train, self.rows.test)
        networks: dict[str, Callable[[], nn.Module]] = {
            "ResNet50": self.backbone,
            "VGG16": partial(vgg16, self.settings.pretrained),
        }
        return {
            name: self.split(extract(build, pixels, self.study.checkpoints / f"{name}-features.safetensors"))
            for name, build in networks.items()
        }

    def autoencoders(self, features: dict[str, Pair]) -> dict[str, Autoencoder]:
        settings, trained = self.settings, {}
        for name, epochs, batch_size in (
            ("ResNet50", settings.resnet_epochs, settings.batch_size),
            ("VGG16", settings.vgg_epochs, settings.vgg_batch_size),
        ):
            train = features[name][0]
            build = partial(feature_autoencoder, train.shape[1], settings.code_width)
            trained[name] = self.trainer.pretrain(f"{name}-autoencoder", build, train, epochs, batch_size)
        return trained

    def k_means_table(self, spaces: dict[str, Pair], trainer: Trainer) -> Table:
        return [score(f"{name} + k-means", _k_means(trainer, pair), self.rows) for name, pair in spaces.items()]

    def layer_row(self, method: str, codes: Pair, layer: ClusteringLayer, steps: int) -> dict:
        return score(method, Clustering(*codes, layer.centres.numpy(force=True)), self.rows) | {"Steps": steps}

    def frozen_rows(self, codes: Pair) -> Table:
        table = []
        for start in ("random", "k-means"):
            layer = self.trainer.layer(codes[0], from_k_means=start == "k-means")
            steps = self.trainer.refine(f"layer-{start}", nn.Identity(), layer, codes[0], self.settings.iterations)
            table.append(self.layer_row(f"Clustering layer only ({start} start)", codes, layer, steps))
        return table

    def baselines(self) -> tuple[Table, dict[str, np.ndarray]]:
        """Their scores, and the training rows' codes after pretraining."""
        settings, trainer, table, pretrained = self.settings, self.trainer, [], {}
        pixels = self.split(self.crops(settings.baseline_size, self.rows.train, self.rows.test))
        for name, architecture in (("DEC", dec_autoencoder), ("DCEC", dcec_autoencoder)):
            build = partial(architecture, settings.baseline_size)
            model = trainer.pretrain(name, build, pixels[0], settings.baseline_epochs, settings.batch_size)
            codes = _codes(model, pixels)
            pretrained[name], layer = codes[0], trainer.layer(codes[0])
            table.append(self.layer_row(f"{name}'s autoencoder + k-means", codes, layer, 0))
            tune = partial(trainer.refine, f"{name}-tuned", model, layer, pixels[0], settings.baseline_iterations)
            steps = tune(optimiser=DEC_OPTIMISER) if name == "DEC" else tune(partial(_dcec_error, model))
            table.append(self.layer_row(name, _codes(model, pixels), layer, steps))
        return table, pretrained


def _codes(encoder: nn.Module, points: Pair) -> Pair:
    return encode(encoder, points[0]), encode(encoder, points[1])


def _k_means(trainer: Trainer, points: Pair) -> Clustering:
    return Clustering(*points, trainer.k_means(points[0]))


def _dcec_error(model: Autoencoder, points: torch.Tensor, codes: torch.Tensor) -> torch.Tensor:
    """Adam ignores a loss's scale, so dividing this term is the same as multiplying the clustering loss."""
    return model.error(points, codes) / DCEC_CLUSTERING_WEIGHT


def run(study: Study, settings: Settings) -> Outcome:
    experiment = Experiment(study, settings)
    rows, trainer = experiment.rows, experiment.trainer
    features = experiment.features()
    autoencoders = experiment.autoencoders(features)
    encoded = {f"{name} + encoder": _codes(autoencoders[name], pair) for name, pair in features.items()}
    spaces, codes = dict(sorted((features | encoded).items())), encoded["ResNet50 + encoder"]

    # The jointly tuned network is the one that is saved, whatever the scores: it is the paper's choice.
    encoder, layer = autoencoders["ResNet50"].encoder, trainer.layer(codes[0])
    steps = trainer.refine("jointly", encoder, layer, features["ResNet50"][0], settings.iterations)
    tuned = _codes(encoder, features["ResNet50"])
    jointly = experiment.layer_row("Encoder and clustering layer jointly (k-means start)", tuned, layer, steps)
    cameras = name_cameras(rows.train.device, encode(layer, tuned[0]).argmax(1), trainer.weights, trainer.clusters)
    network = CameraClusters(experiment.backbone(), encoder, layer)
    fit_radii(network, experiment.crops(settings.image_size, rows.validation))

    baselines, pixel_codes = experiment.baselines()
    tables = {
        "Table I: with and without the autoencoder": experiment.k_means_table(spaces, trainer),
        "Table II: ResNet50 + encoder + k-means": confusion(_k_means(trainer, codes), rows),
        "Table III: with the clustering layer": [*experiment.frozen_rows(codes), jointly],
        "Baselines on raw pixels": baselines,
    }
    if settings.balance:
        unweighted = replace(trainer, weights=row_weights(rows.train.device, balance=False))
        tables["Table I when k-means weights photographs equally"] = experiment.k_means_table(spaces, unweighted)
    maps = {
        "tsne-features": {name: pair[0] for name, pair in features.items()},
        "tsne-encoded": {name: pair[0] for name, pair in encoded.items()},
        "tsne-baselines": pixel_codes,
    }
    plots = {name: tsne_maps(panels, rows.train.device, study.seed) for name, panels in maps.items()}
    config = {"image_size": settings.image_size, "crop_margin": 0.0, "code_width": settings.code_width}
    return Outcome(network.cpu(), config | {"cameras": cameras}, tables, plots)
