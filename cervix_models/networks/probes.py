"""The camera's head, fitted in closed form on the encoder's early tokens."""

import torch
from torch import Tensor, nn

from cervix_models.networks.backbone import Features
from cervix_models.networks.heads import Outputs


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
