"""Heads fitted in closed form on summaries of the encoder's tokens: the gate, the stain and the camera."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from cervix_models.base.stages import STAINS
from cervix_models.networks.backbone import Features
from cervix_models.networks.heads import Outputs, unit_scale


class Gate(nn.Module):
    """Two kinds of evidence in one score, since each fails alone: a classifier knows only the kinds of picture that it
    was shown, and distance from known cervices lets other wet, pink tissue through.

    It reads the frozen blocks, because the tuned ones have learnt to see a cervix in everything.
    """

    COLOURS = 9
    PROTOTYPES = 48

    def __init__(self, width: int) -> None:
        super().__init__()
        self.content_size = 2 * width
        self.cervix = nn.Linear(self.content_size + 1, 1)
        self.stain = nn.Linear(self.content_size + self.COLOURS, len(STAINS))
        self.prototypes = nn.Buffer(torch.zeros(self.PROTOTYPES, self.content_size))

    @staticmethod
    def content(features: Features) -> Tensor:
        tokens = unit_scale(features.middle)
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)

    @classmethod
    def with_colours(cls, features: Features) -> Tensor:
        """The content, and what the encoder is made blind to and a stain needs."""
        values = features.pixels.flatten(1, 2).transpose(1, 2).float() / 255  # channels first reduces faster
        mean = values.mean(2)
        spread = (values - mean[..., None]).abs().mean(2)
        return torch.cat([cls.content(features), mean, spread, mean / (mean.sum(1, keepdim=True) + 0.01)], 1)

    def with_distance(self, content: Tensor) -> Tensor:
        """The content, and its log distance from the nearest kind of cervix seen in training."""
        distance = 1 - (functional.normalize(content) @ self.prototypes.T).amax(1, keepdim=True)
        return torch.cat([content, distance.clamp(min=1e-4).log()], 1)

    def forward(self, features: Features) -> Outputs:
        return {
            "cervix_probability": self.cervix(self.with_distance(self.content(features)))[:, 0].sigmoid(),
            "stain_probabilities": self.stain(self.with_colours(features)).softmax(1),
        }


class DeviceHead(nn.Module):
    """Each camera is a ball in a space where the differences between one camera's photographs have unit size."""

    def __init__(self, width: int, cameras: int) -> None:
        super().__init__()
        self.origin = nn.Buffer(torch.zeros(width))
        self.whitening = nn.Buffer(torch.zeros(width, width))
        self.centres = nn.Buffer(torch.zeros(cameras, width))
        self.radii = nn.Buffer(torch.ones(cameras))

    @staticmethod
    def style(features: Features) -> Tensor:
        return features.early[:, 1:].mean(1)

    def forward(self, features: Features) -> Outputs:
        place = (self.style(features) - self.origin) @ self.whitening
        distances = (place[:, None] - self.centres).square().sum(2).sqrt() / self.radii
        return {"camera_distances": distances, "camera_features": place}
