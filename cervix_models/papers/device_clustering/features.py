"""ImageNet features of cervix crops: ResNet-50's average pooling, and VGG16's first fully connected layer."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from safetensors.numpy import load_file, save_file
from torch import nn

from cervix_models.base.files import atomic_write
from cervix_models.papers.contract import downloading
from cervix_models.papers.images import in_batches
from cervix_models.papers.vgg import imagenet_input
from cervix_models.training.loop import best_device, mixed_precision


def _imagenet_network(name: str, pretrained: bool) -> Any:
    with downloading(f"timm/{name}"):
        return timm.create_model(name, pretrained, num_classes=0).eval().requires_grad_(False)


def resnet50(pretrained: bool) -> nn.Module:
    """With weights from the classic training recipe, the nearest to the paper's Keras ones."""
    return _imagenet_network("resnet50.tv_in1k", pretrained)


def vgg16(pretrained: bool) -> nn.Module:
    network = _imagenet_network("vgg16.tv_in1k", pretrained)
    network.pre_logits.fc2 = nn.Identity()
    return network


def extract(build: Callable[[], Any], pixels: np.ndarray, checkpoint: Path) -> np.ndarray:
    if not checkpoint.exists():
        device = best_device()
        network = build().to(device, memory_format=torch.channels_last)
        with mixed_precision(device):
            features = in_batches(lambda batch: network(imagenet_input(batch)), pixels, 16, device)
        with atomic_write(checkpoint) as partial:
            save_file({"features": features}, partial)
    return load_file(checkpoint)["features"]
