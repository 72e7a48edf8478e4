"""ResNet-50, the encoder and the clustering layer as one network."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from cervix_models.papers.clustering_layer import ClusteringLayer
from cervix_models.papers.device_clustering.autoencoders import sigmoid_layer
from cervix_models.papers.device_clustering.features import resnet50
from cervix_models.papers.vgg import imagenet_input

RESNET_WIDTH = 2048


class CameraClusters(nn.Module):
    def __init__(self, backbone: nn.Module, encoder: nn.Module, layer: ClusteringLayer) -> None:
        super().__init__()
        self.backbone, self.encoder, self.layer = backbone, encoder, layer
        self.radii = nn.Buffer(torch.ones(len(layer.centres)))

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        codes = self.encoder(self.backbone(imagenet_input(pixels)))
        return {"camera_distances": self.layer.squared_distances(codes).sqrt() / self.radii, "camera_features": codes}


def build(config: Mapping[str, Any]) -> nn.Module:
    layer = ClusteringLayer(len(config["cameras"]), config["code_width"])
    return CameraClusters(resnet50(pretrained=False), sigmoid_layer(RESNET_WIDTH, config["code_width"]), layer)
