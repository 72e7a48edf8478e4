"""The stem of the Y is an encoder down to a few numbers. One arm decodes them into a mask, the other clusters them."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from cervix_models.papers.clustering_layer import ClusteringLayer

POOLINGS = 4


def normalised(pixels: Tensor) -> Tensor:
    return pixels.permute(0, 3, 1, 2).float() / 127.5 - 1


def _convolutions(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1),
        nn.ReLU(inplace=True),
        nn.Conv2d(outputs, outputs, 3, padding=1),
        nn.ReLU(inplace=True),
    )


def _upsampling(inputs: int) -> nn.Sequential:
    # An even kernel keeps the size only if one side is padded.
    return nn.Sequential(
        nn.Upsample(scale_factor=2),
        nn.ZeroPad2d((0, 1, 0, 1)),
        nn.Conv2d(inputs, inputs // 2, 2),
        nn.ReLU(inplace=True),
    )


class Encoder(nn.Module):
    def __init__(self, widths: list[int], side: int, units: int, dropout: float) -> None:
        super().__init__()
        self.levels = nn.ModuleList(map(_convolutions, [3, *widths], widths))
        self.dropout = nn.Dropout(dropout)
        self.code = nn.Linear(widths[-1] * side**2, units)

    def forward(self, pixels: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The code, and the maps that skip the bottleneck, from fine to coarse."""
        maps: list[Tensor] = []
        for depth, level in enumerate(self.levels):
            features = level(nn.functional.max_pool2d(maps[-1], 2) if maps else normalised(pixels))
            maps.append(self.dropout(features) if depth >= POOLINGS - 1 else features)
        # In bfloat16, codes would be too coarse for the distances between them.
        with torch.autocast(pixels.device.type, enabled=False):
            return self.code(maps[-1].flatten(1).float()), maps[:-1]


class Decoder(nn.Module):
    def __init__(self, widths: list[int], side: int, units: int) -> None:
        super().__init__()
        self.expand = nn.Linear(units, widths[-1] * side**2)
        self.unflatten = nn.Unflatten(1, (widths[-1], side, side))
        self.ups = nn.ModuleList(_upsampling(width) for width in widths[:0:-1])
        self.levels = nn.ModuleList(_convolutions(width, width // 2) for width in widths[:0:-1])
        self.logits = nn.Conv2d(widths[0], 1, 1)

    def forward(self, code: Tensor, skips: list[Tensor]) -> Tensor:
        features = self.unflatten(self.expand(code)).contiguous(memory_format=torch.channels_last)
        for up, level, skip in zip(self.ups, self.levels, reversed(skips), strict=True):
            features = level(torch.cat([up(features), skip], 1))
        return self.logits(features)


class YNet(nn.Module):
    def __init__(self, image_size: int, width: int, clusters: int, dropout: float) -> None:
        super().__init__()
        widths, side = [width * 2**depth for depth in range(POOLINGS + 1)], image_size // 2**POOLINGS
        self.encoder = Encoder(widths, side, clusters, dropout)
        self.decoder = Decoder(widths, side, clusters)
        self.clustering = ClusteringLayer(clusters, clusters)
        for layer in self.modules():
            # Without normalisation layers, torch's default start lets the signal die away.
            if isinstance(layer, nn.Conv2d) and layer is not self.decoder.logits:
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")

    @torch.no_grad()
    def scale_code(self, factor: float) -> None:
        """The decoder undoes it, so the masks stay the same."""
        for weight in self.encoder.code.parameters():
            weight.mul_(factor)
        self.decoder.expand.weight.div_(factor)

    def logits(self, pixels: Tensor) -> Tensor:
        return self.decoder(*self.encoder(pixels))

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        code, skips = self.encoder(pixels)
        return {"lesion": self.decoder(code, skips)[:, 0].sigmoid(), "cluster_probabilities": self.clustering(code)}


def build(config: Mapping[str, Any]) -> YNet:
    return YNet(config["image_size"], config["width"], config["clusters"], config["dropout"])
