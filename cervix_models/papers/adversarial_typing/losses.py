"""The paper's equations 1 to 6. The discriminator's two logits are (fake, real)."""

import torch
from torch import Tensor
from torch.nn import functional

from cervix_models.papers.adversarial_typing.settings import Weighting

POWERS = {"none": 0.0, "balanced": 1.0, "root": 0.5}


def reconstruction_loss(rebuilt: Tensor, images: Tensor) -> Tensor:
    """Equation 1 for each value. Summed over a whole image, it would drown the other losses."""
    return functional.mse_loss(rebuilt.float(), images)


def discriminator_loss(on_real: Tensor, on_fake: Tensor) -> Tensor:
    return -on_real.log_softmax(1)[:, 1].mean() - on_fake.log_softmax(1)[:, 0].mean()


def generator_loss(on_fake: Tensor) -> Tensor:
    return -on_fake.log_softmax(1)[:, 1].mean()


def classification_loss(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    return functional.cross_entropy(logits.float(), labels, weights.to(logits.device))


def class_weights(labels: Tensor, weighting: Weighting) -> Tensor:
    return torch.bincount(labels).float() ** -POWERS[weighting]
