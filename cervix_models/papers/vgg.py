"""VGG16's convolutions, and the input that ImageNet networks expect."""

import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from torch import nn

from cervix_models.papers.contract import downloading

BLOCKS = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))
WEIGHTS = "timm/vgg16.tv_in1k"
MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def unit_range(pixels: torch.Tensor) -> torch.Tensor:
    """N x H x W x 3 uint8 as N x 3 x H x W from 0 to 1, which leaves it channels-last in memory."""
    return pixels.permute(0, 3, 1, 2).float() / 255


def imagenet_input(pixels: torch.Tensor) -> torch.Tensor:
    """`unit_range`, standardised as ImageNet's pictures were."""
    mean, spread = torch.tensor([MEAN, SPREAD], device=pixels.device)[..., None, None]
    return (unit_range(pixels) - mean) / spread


def vgg16_convolutions(pretrained: bool = False) -> nn.Sequential:
    """The 13 convolutions with their ReLUs and five poolings, numbered as in torchvision's `features`."""
    layers, width = nn.Sequential(), 3
    for block in BLOCKS:
        for channels in block:
            convolution = nn.Conv2d(width, channels, 3, padding=1)
            nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")  # torch's default fades over 13 layers
            layers.extend(nn.Sequential(convolution, nn.ReLU(inplace=True)))
            width = channels
        layers.append(nn.MaxPool2d(2))
    if pretrained:
        with downloading(WEIGHTS):
            path = hf_hub_download(WEIGHTS, "model.safetensors")
        with safe_open(path, "pt") as file:
            layers.load_state_dict({name: file.get_tensor(f"features.{name}") for name in layers.state_dict()})
    return layers
