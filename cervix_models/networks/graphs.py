"""The ONNX graphs that `Screener` runs, derived from the torch modules.

`Screener` calls `main` in another process, once for each new set of weights, so that it never imports torch itself.
"""

import json
import sys
from pathlib import Path

import torch
from torch import Tensor, nn

from cervix_models.errors import CervixError
from cervix_models.files import atomic_write
from cervix_models.networks.backbone import PATCH, WIDTH, Backbone, Features
from cervix_models.networks.parts import load_backbone, load_head
from cervix_models.networks.quantising import balance, quantise
from cervix_models.networks.tracing import trace
from cervix_models.store import ModelFolder


class _Tokens(nn.Module):
    def __init__(self, backbone: nn.Module) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return self.backbone(pixels)[1:]


class _Numbers(nn.Module):
    def __init__(self, head: nn.Module) -> None:
        super().__init__()
        self.head = head

    def forward(self, *features: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.head(Features(*features)).values())


def _blank_features(size: int) -> Features:
    tokens = (torch.zeros(1, 1 + (size // PATCH) ** 2, WIDTH) for _ in range(3))
    return Features(torch.zeros(1, size, size, 3, dtype=torch.uint8), *tokens)


def _trace_backbone(backbone: Backbone, size: int) -> bytes:
    return trace(_Tokens(backbone), {"pixels": _blank_features(size).pixels}, Features._fields[1:])


def backbone_graph(folder: ModelFolder) -> bytes:
    return _trace_backbone(load_backbone(folder), folder.config["image_size"])


def int8_graph(folder: ModelFolder) -> bytes:
    backbone, size = load_backbone(folder), folder.config["image_size"]
    balance(backbone, size)
    return quantise(_trace_backbone(backbone, size))


def head_graph(folder: ModelFolder) -> bytes:
    head, features = load_head(folder), _blank_features(folder.config["image_size"])
    return trace(_Numbers(head), features._asdict(), list(head(features)))


def main() -> None:
    try:
        for part, folder, stage, target in json.load(sys.stdin):
            build = {"backbone": backbone_graph, "int8": int8_graph, "head": head_graph}[part]
            graph = build(ModelFolder(Path(folder), stage))
            with atomic_write(target) as partial:
                partial.write_bytes(graph)
    except CervixError as error:
        sys.exit(str(error))
