"""The two networks that the paper compares with, from segmentation-models-pytorch. Like Y-Net, they start untrained."""

import segmentation_models_pytorch as smp
from torch import Tensor, nn

from cervix_models.papers.ynet.network import normalised


class Baseline(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def logits(self, pixels: Tensor) -> Tensor:
        return self.network(normalised(pixels))


def unet() -> Baseline:
    """Of the library's encoders, VGG13 is the one with U-Net's own two convolutions to a level."""
    return Baseline(smp.Unet("vgg13_bn", encoder_weights=None))


def deeplab() -> Baseline:
    network = smp.DeepLabV3Plus("tu-xception65", encoder_weights=None)
    # Batch normalisation cannot train on the single pooled value that a batch of one gives it.
    pooled = network.decoder.aspp[0].convs[-1]
    pooled[2] = nn.GroupNorm(1, pooled[2].num_features)
    return Baseline(network)


BASELINES = {"U-Net": unet, "DeepLab": deeplab}
