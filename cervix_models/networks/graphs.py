"""The ONNX graphs that `Screener` runs, derived from the torch modules.

`Screener` calls `main` in another process, once for each new set of weights, so that it never imports torch itself.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from cervix_models.base.errors import CervixError
from cervix_models.base.files import atomic_write
from cervix_models.networks.backbone import PATCH, WIDTH, Backbone, Features
from cervix_models.networks.loading import load_backbone, load_head
from cervix_models.networks.quantising import balance, fuse, quantise
from cervix_models.networks.tracing import trace
from cervix_models.storage.model_folder import ModelFolder

TOKENS = Features._fields[1:]


class _Stretch(nn.Module):
    def __init__(self, backbone: Backbone, run: Callable[[Tensor], Any]) -> None:
        super().__init__()
        self.backbone, self.forward = backbone, run  # the tracer finds the weights through the attribute


class _Numbers(nn.Module):
    def __init__(self, head: nn.Module) -> None:
        super().__init__()
        self.head = head

    def forward(self, *features: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.head(Features(*features)).values())


def _blank_features(size: int) -> Features:
    tokens = (torch.zeros(1, 1 + (size // PATCH) ** 2, WIDTH) for _ in range(3))
    return Features(torch.zeros(1, size, size, 3, dtype=torch.uint8), *tokens)


def backbone_graph(folder: ModelFolder) -> bytes:
    backbone, blank = load_backbone(folder), _blank_features(folder.config["image_size"])
    return trace(_Stretch(backbone, lambda pixels: backbone(pixels)[1:]), {"pixels": blank.pixels}, TOKENS)


def stem_graph(folder: ModelFolder) -> bytes:
    backbone, blank = _ready_for_int8(folder), _blank_features(folder.config["image_size"])
    return quantise(trace(_Stretch(backbone, backbone.stem), {"pixels": blank.pixels}, ["stem"]))


def trunk_graph(folder: ModelFolder) -> bytes:
    backbone, blank = _ready_for_int8(folder), _blank_features(folder.config["image_size"])
    return quantise(trace(_Stretch(backbone, backbone.trunk), {"stem": blank.early}, TOKENS))


def _ready_for_int8(folder: ModelFolder) -> Backbone:
    backbone = load_backbone(folder)
    balance(backbone)
    fuse(backbone)
    return backbone


def head_graph(folder: ModelFolder) -> bytes:
    head, features = load_head(folder), _blank_features(folder.config["image_size"])
    return trace(_Numbers(head), features._asdict(), list(head(features)))


def main() -> None:
    try:
        for part, folder, stage, target in json.load(sys.stdin):
            build = {"backbone": backbone_graph, "stem": stem_graph, "trunk": trunk_graph, "head": head_graph}[part]
            graph = build(ModelFolder(Path(folder), stage))
            with atomic_write(target) as partial:
                partial.write_bytes(graph)
    except CervixError as error:
        sys.exit(str(error))
