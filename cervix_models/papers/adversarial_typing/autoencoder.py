"""The adversarial autoencoder, and its three phases of training."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cervix_models.papers.adversarial_typing import losses
from cervix_models.papers.adversarial_typing.fitting import Batch, Learner, Phases, adam
from cervix_models.papers.adversarial_typing.network import TYPES, Encoder, Maps
from cervix_models.papers.adversarial_typing.settings import Settings
from cervix_models.training.loop import Tensors, mixed_precision


class Decoder(nn.Module):
    """As in SegNet, it mirrors the encoder, and enlarges by putting each value where the encoder's maximum was."""

    def __init__(self, code_size: int, widths: list[list[int]], share: float, side: int) -> None:
        super().__init__()
        mirrored = [[math.ceil(width * share) for width in block] for block in widths[::-1]]
        top = (mirrored[0][0], side, side)
        self.spread = nn.Sequential(nn.Linear(code_size, math.prod(top)), nn.Unflatten(1, top))
        self.blocks = nn.ModuleList()
        for block, following in zip(mirrored, [*mirrored[1:], [3]], strict=True):
            layers: list[nn.Module] = []
            for before, after in zip(block, [*block[1:], following[0]], strict=True):
                layers += [nn.Conv2d(before, after, 3, padding=1), nn.BatchNorm2d(after), nn.ReLU(inplace=True)]
            self.blocks.append(nn.Sequential(*(layers[:-2] if block is mirrored[-1] else layers)))

    def forward(self, code: Tensor, maxima: tuple[Tensor, ...]) -> Tensor:
        values = self.spread(code).contiguous(memory_format=torch.channels_last)
        for block, places in zip(self.blocks, maxima[::-1], strict=True):
            values = block(functional.max_unpool2d(values, places[:, : values.shape[1]], (2, 2)))
        return values


class AdversarialAutoencoder(Learner):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings, self.encoder = settings, Encoder(settings.pretrained)
        self.encoder.blocks[: settings.frozen_blocks].requires_grad_(False)
        self.style = nn.Linear(self.encoder.category.in_features, settings.style_size)
        code_size, side = TYPES + settings.style_size, settings.image_size // 32
        self.decoder = Decoder(code_size, self.encoder.widths, settings.decoder_width, side)
        # At the paper's rate a random start takes thousands of steps to forget, and meanwhile favours one type.
        self.discriminator = nn.Linear(TYPES, 2)
        for weight in self.discriminator.parameters():
            nn.init.zeros_(weight)

    def forward(self, images: Tensor) -> Tensor:
        return self.encoder.logits(Maps(images))

    def rebuild(self, maps: Maps) -> Tensor:
        top = self.encoder.climb(maps)
        code = torch.cat([self.encoder.logits(top).softmax(1), self.style(top.values.mean((2, 3)))], 1)
        return self.decoder(code, top.maxima)

    def judge(self, real: Tensor, fake: Tensor) -> Tensor:
        return losses.discriminator_loss(self.discriminator(real), self.discriminator(fake))

    @torch.no_grad()
    def watch(self, logits: np.ndarray) -> dict[str, float]:
        device = self.discriminator.weight.device
        loss = self.judge(torch.eye(TYPES, device=device), torch.tensor(logits, device=device).softmax(1))
        return {"discriminator": loss.item()}

    def phases(self, batches: Iterator[Batch], weights: Tensor) -> Phases:
        """One Adam serves the autoencoder throughout, so that its losses keep their relative sizes.

        With one for each phase, the adversary's faint gradient is scaled up to a full step, and wrecks the features.
        """
        step, rate = _Step(self, batches, weights), self.settings.learning_rate
        autoencoder = adam((part, rate) for part in (self.encoder, self.style, self.decoder))
        return [
            (autoencoder, step.reconstruct),
            (adam([(self.discriminator, rate)]), step.discriminate),
            (autoencoder, step.fool),
            (autoencoder, step.classify),
        ]


class _Step:
    """One batch through every phase, in this order. The frozen blocks read it only once."""

    def __init__(self, model: AdversarialAutoencoder, batches: Iterator[Batch], weights: Tensor) -> None:
        self.model, self.batches, self.weights = model, batches, weights

    def reconstruct(self, rng: np.random.Generator) -> Tensors:
        images, self.labels = next(self.batches)
        with mixed_precision(images.device):
            self.maps = self.model.encoder.climb(Maps(images), self.model.settings.frozen_blocks)
            rebuilt = self.model.rebuild(self.maps)
        return {"reconstruction": losses.reconstruction_loss(rebuilt, images)}

    def discriminate(self, rng: np.random.Generator) -> Tensors:
        self.fake = self._logits().softmax(1)
        real = functional.one_hot(torch.randint_like(self.labels, TYPES), TYPES).float()
        return {"discriminator": self.model.judge(real, self.fake.detach())}

    def fool(self, rng: np.random.Generator) -> Tensors:
        return {"generator": losses.generator_loss(self.model.discriminator(self.fake))}

    def classify(self, rng: np.random.Generator) -> Tensors:
        return {"classification": losses.classification_loss(self._logits(), self.labels, self.weights)}

    def _logits(self) -> Tensor:
        with mixed_precision(self.labels.device):
            return self.model.encoder.logits(self.maps)
