"""The encoder and its categorical code: all that is needed once training is over."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from torch import Tensor, nn
from torch.nn import functional

from cervix_models.networks.heads import Calibration
from cervix_models.papers.vgg import imagenet_input, vgg16_convolutions

TYPES = 3


class Maps(NamedTuple):
    """A pass part of the way up the encoder."""

    values: Tensor
    maxima: tuple[Tensor, ...] = ()  # where each pooling so far found them, for the decoder to put them back


class Encoder(nn.Module):
    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        self.blocks, block = nn.ModuleList(), nn.Sequential()
        for layer in vgg16_convolutions(pretrained):
            if isinstance(layer, nn.MaxPool2d):
                self.blocks.append(block)
                block = nn.Sequential()
            else:
                block.append(layer)
        self.widths = [[layer.out_channels for layer in block[::2]] for block in self.blocks]  # type: ignore[index]
        self.category = nn.Linear(self.widths[-1][-1], TYPES)
        self.calibration = Calibration(TYPES)

    def climb(self, maps: Maps, until: int | None = None) -> Maps:
        """Carry a pass on from where it stopped."""
        for block in self.blocks[len(maps.maxima) : until]:
            values, maxima = functional.max_pool2d(block(maps.values), 2, return_indices=True)
            maps = Maps(values, (*maps.maxima, maxima))
        return maps

    def logits(self, maps: Maps) -> Tensor:
        return self.category(self.climb(maps).values.mean((2, 3))).float()

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        return {"type_probabilities": self.calibration(self.logits(Maps(imagenet_input(pixels)))).softmax(1)}


def build(config: Mapping[str, Any]) -> Encoder:
    return Encoder()
