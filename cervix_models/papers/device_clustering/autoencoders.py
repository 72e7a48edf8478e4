"""The paper's autoencoder of features, and the two autoencoders of pixels that it is compared with."""

from itertools import pairwise

from torch import Tensor, nn

from cervix_models.papers.vgg import unit_range
from cervix_models.training.loop import mixed_precision

PIXEL_CODE = 10


class Autoencoder(nn.Module):
    def __init__(self, encoder: nn.Module, decoder: nn.Module) -> None:
        super().__init__()
        self.encoder, self.decoder = encoder, decoder

    def forward(self, points: Tensor) -> Tensor:
        return self.encoder(points)

    def error(self, points: Tensor, codes: Tensor) -> Tensor:
        return nn.functional.mse_loss(self.decoder(codes), points)


class PixelAutoencoder(Autoencoder):
    """Of uint8 crops."""

    def forward(self, points: Tensor) -> Tensor:
        with mixed_precision(points.device):
            return super().forward(unit_range(points)).float()

    def error(self, points: Tensor, codes: Tensor) -> Tensor:
        with mixed_precision(points.device):
            return super().error(unit_range(points), codes)


def sigmoid_layer(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.Sigmoid())


def feature_autoencoder(width: int, code_width: int) -> Autoencoder:
    return Autoencoder(sigmoid_layer(width, code_width), sigmoid_layer(code_width, width))


def _relu_between(layers: list[nn.Module]) -> list[nn.Module]:
    return [part for layer in layers for part in (layer, nn.ReLU())][:-1]


def dec_autoencoder(size: int) -> Autoencoder:
    widths = (3 * size**2, 500, 500, 2000, PIXEL_CODE)
    down, up = (_relu_between([nn.Linear(*pair) for pair in pairwise(each)]) for each in (widths, widths[::-1]))
    return PixelAutoencoder(nn.Sequential(nn.Flatten(), *down), nn.Sequential(*up, nn.Unflatten(1, (3, size, size))))


def dcec_autoencoder(size: int) -> Autoencoder:
    convolutions = ((3, 32, 5), (32, 64, 5), (64, 128, 3))
    grid, width = (128, size // 8, size // 8), 128 * (size // 8) ** 2
    down: list[nn.Module] = [nn.Conv2d(few, many, side, 2, side // 2) for few, many, side in convolutions]
    up: list[nn.Module] = [nn.ConvTranspose2d(many, few, side, 2, side // 2, 1) for few, many, side in convolutions]
    down.append(nn.Sequential(nn.Flatten(), nn.Linear(width, PIXEL_CODE)))
    up.append(nn.Sequential(nn.Linear(PIXEL_CODE, width), nn.Unflatten(1, grid)))
    return PixelAutoencoder(nn.Sequential(*_relu_between(down)), nn.Sequential(*_relu_between(up[::-1])))
