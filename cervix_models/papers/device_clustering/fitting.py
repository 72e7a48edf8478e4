"""Training without labels: the autoencoder, then k-means, then the clustering layer."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.cluster import KMeans
from torch import Tensor, nn

from cervix_models.papers.clustering_layer import ClusteringLayer, clustering_loss, target_distribution
from cervix_models.papers.device_clustering.autoencoders import Autoencoder
from cervix_models.papers.device_clustering.settings import Settings
from cervix_models.papers.images import in_batches
from cervix_models.training.loop import Losses, Run, best_device, constant_rate, optimise

Optimiser = Callable[[Any], torch.optim.Optimizer]


class _Settled(Exception):
    """Ends the optimisation loop early."""


def encode(autoencoder: nn.Module, points: np.ndarray) -> np.ndarray:
    return in_batches(autoencoder, points, 256, best_device())


@dataclass(frozen=True)
class Trainer:
    """Every `points` holds one entry for each training row."""

    weights: np.ndarray  # each row's chance of being drawn
    clusters: int
    settings: Settings
    checkpoints: Path
    seed: int = 0

    def k_means(self, codes: np.ndarray) -> np.ndarray:
        search = KMeans(self.clusters, n_init=self.settings.starts, random_state=self.seed)
        return search.fit(codes, sample_weight=self.weights).cluster_centers_

    def pretrain(
        self, name: str, build: Callable[[], Autoencoder], points: np.ndarray, epochs: int, batch_size: int
    ) -> Autoencoder:
        torch.manual_seed(self.seed)
        autoencoder, inputs = build().to(best_device()), torch.tensor(points, device=best_device())

        def losses(rng: np.random.Generator) -> dict[str, Tensor]:
            batch = inputs[self._draw(rng, batch_size)]
            return {"reconstruction": autoencoder.error(batch, autoencoder(batch))}

        steps = epochs * math.ceil(len(points) / batch_size)
        self._minimise(autoencoder, losses, Run(steps, self.checkpoints / f"{name}.safetensors", self.seed, 5000))
        return autoencoder

    def layer(self, codes: np.ndarray, from_k_means: bool = True) -> ClusteringLayer:
        torch.manual_seed(self.seed)
        layer = ClusteringLayer(self.clusters, codes.shape[1])
        if from_k_means:
            layer.start_from(torch.tensor(self.k_means(codes)))
        return layer.to(best_device())

    def refine(
        self,
        name: str,
        encoder: nn.Module,
        layer: ClusteringLayer,
        points: np.ndarray,
        most_steps: int,
        error: Callable[[Tensor, Tensor], Tensor] | None = None,
        optimiser: Optimiser | None = None,
    ) -> int:
        """Tune `encoder` and `layer` in place until the clusters settle, and return the steps taken.

        `error`, of points and their codes, is added to the clustering loss.
        """
        device, model = best_device(), nn.Sequential(encoder, layer)
        inputs, weights = torch.tensor(points, device=device), torch.tensor(self.weights, dtype=torch.float32)
        step, labels, target = 0, np.full(len(points), -1), torch.empty(0)

        def losses(rng: np.random.Generator) -> dict[str, Tensor]:
            nonlocal step, labels, target
            if step % self.settings.update_interval == 0:
                assignments = encode(model, points)
                if np.mean(assignments.argmax(1) != labels) < self.settings.tolerance:
                    raise _Settled
                labels, target = assignments.argmax(1), target_distribution(torch.tensor(assignments), weights)
            step += 1
            rows = self._draw(rng, self.settings.batch_size)
            codes = encoder(batch := inputs[rows])
            parts = {"clustering": clustering_loss(layer(codes), target[rows].to(device))}
            return parts | {"reconstruction": error(batch, codes)} if error else parts

        # Saved only after the last step: the target is not in a checkpoint, so a run cannot resume halfway.
        run = Run(most_steps, self.checkpoints / f"{name}.safetensors", self.seed, most_steps)
        with suppress(_Settled):
            self._minimise(model, losses, run, optimiser)
            return most_steps
        return step

    def _draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return rng.choice(len(self.weights), count, p=self.weights)

    def _minimise(self, model: nn.Module, losses: Losses, run: Run, optimiser: Optimiser | None = None) -> None:
        optimiser = optimiser or partial(torch.optim.Adam, lr=self.settings.learning_rate, fused=True)
        groups = [{"params": list(model.parameters())}]
        optimise(model, groups, losses, run, average_over=0, optimiser=optimiser, schedule=constant_rate, clip=math.inf)
