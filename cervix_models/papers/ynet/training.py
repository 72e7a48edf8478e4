"""The paper's two phases: segmentation, then clustering."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from sklearn.cluster import KMeans
from torch import Tensor

from cervix_models.data.augment import Rng, recolour
from cervix_models.networks.losses import mask_loss
from cervix_models.papers.clustering_layer import clustering_loss, target_distribution
from cervix_models.papers.images import in_batches
from cervix_models.papers.ynet.baselines import Baseline
from cervix_models.papers.ynet.lesions import Lesions
from cervix_models.papers.ynet.network import YNet
from cervix_models.papers.ynet.settings import Settings
from cervix_models.training.loop import Run, best_device, mixed_precision, optimise

ADAM = partial(torch.optim.Adam, fused=True)
EPOCHS_PER_CHECKPOINT = 10  # DeepLab's is over 600 MB


def predict(read: Callable[[Tensor], Tensor], pixels: np.ndarray) -> np.ndarray:
    with mixed_precision(best_device()):
        return in_batches(read, pixels, 8, best_device())


def lesion_probabilities(logits: Callable[[Tensor], Tensor], pixels: np.ndarray) -> np.ndarray:
    return predict(lambda batch: logits(batch)[:, 0].float().sigmoid(), pixels)


def codes(model: YNet, pixels: np.ndarray) -> np.ndarray:
    return predict(lambda batch: model.encoder(batch)[0], pixels)


def assignments(model: YNet, pixels: np.ndarray) -> np.ndarray:
    return predict(lambda batch: model.clustering(model.encoder(batch)[0]), pixels)


def augmented(pixels: np.ndarray, mask: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    turns, direction = int(rng.integers(4)), rng.choice([-1, 1])
    return np.rot90(recolour(pixels, rng, 0.5), turns)[::direction], np.rot90(mask, turns)[::direction]


def _draw(count: int, settings: Settings, rng: Rng) -> np.ndarray:
    return rng.choice(count, min(settings.batch_size, count), replace=False)


def train_segmentation(
    model: YNet | Baseline, train: Lesions, epochs: int, settings: Settings, checkpoint: Path, seed: int
) -> list[float]:
    """Returns the loss at each step."""
    device = best_device()
    model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def losses(rng: Rng) -> dict[str, Tensor]:
        views = [(train.pixels[index], train.masks[index]) for index in _draw(len(train.rows), settings, rng)]
        if settings.augment:
            views = [augmented(*view, rng) for view in views]
        pixels, masks = (torch.tensor(np.stack(column), device=device) for column in zip(*views, strict=True))
        with mixed_precision(device):
            logits = model.logits(pixels)
        return {"mask": mask_loss(logits.float(), masks[:, None] / 255)}

    epoch = math.ceil(len(train.rows) / settings.batch_size)
    groups = [{"params": list(model.parameters()), "lr": settings.learning_rate}]
    run = Run(epochs * epoch, checkpoint, seed, EPOCHS_PER_CHECKPOINT * epoch)
    return optimise(model, groups, losses, run, optimiser=ADAM)["mask"]


def start_clusters(model: YNet, pixels: np.ndarray, seed: int) -> None:
    """Put the centres where k-means does, so that the layer's likeliest cluster is k-means' label."""
    kmeans = KMeans(len(model.clustering.centres), n_init=20, random_state=seed).fit(codes(model, pixels))
    # Segmentation leaves the code's scale arbitrary, but Student's t tells centres apart only if they are over 1 apart.
    radius = math.sqrt(kmeans.inertia_ / len(pixels)) or 1.0
    model.scale_code(1 / radius)
    model.clustering.start_from(torch.tensor(kmeans.cluster_centers_ / radius))


def tune_clusters(model: YNet, pixels: np.ndarray, settings: Settings, checkpoint: Path, seed: int) -> list[float]:
    """Move the encoder and the centres towards a target that is renewed each epoch. Returns the loss at each step."""
    device, epoch = best_device(), math.ceil(len(pixels) / settings.batch_size)
    target = torch.empty(len(pixels), settings.clusters, device=device)
    steps = itertools.count()  # checkpoints fall between epochs, so a resumed run may count from zero

    def losses(rng: Rng) -> dict[str, Tensor]:
        model.eval()  # dropout shifts the codes away from those that the centres and the target came from
        if next(steps) % epoch == 0:
            target.copy_(target_distribution(torch.tensor(assignments(model, pixels))))
        chosen = _draw(len(pixels), settings, rng)
        with mixed_precision(device):
            code, _ = model.encoder(torch.tensor(pixels[chosen], device=device))
        return {"KL": clustering_loss(model.clustering(code), target[chosen])}

    groups = [{"params": [*model.encoder.parameters(), model.clustering.centres], "lr": settings.clustering_rate}]
    run = Run(settings.clustering_epochs * epoch, checkpoint, seed, EPOCHS_PER_CHECKPOINT * epoch)
    return optimise(model, groups, losses, run, optimiser=ADAM)["KL"]
