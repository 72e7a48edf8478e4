"""DINOv2-S with its top blocks tuned: the one encoder that every head reads.

It is spelled out here so that stored weights keep their names whatever transformers renames, and so that training
can skip the backward pass through the frozen blocks.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH = 384
DEPTH = 12
FROZEN = 8
STEM = 2  # blocks that one core gets through while another judges the focus
EARLY = 4  # after this block, tokens still describe the camera more than the cervix
ATTENTION_HEADS = 6
HEAD_SCALE = (WIDTH / ATTENTION_HEADS) ** -0.5
PATCH = 14
BASE_GRID = 37  # patches across the 518 px pictures that the base was trained on


class Features(NamedTuple):
    pixels: Tensor  # batch x height x width x 3, uint8
    early: Tensor  # the rest are batch x (class token + patches) x WIDTH
    middle: Tensor  # the last frozen block's
    late: Tensor

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "Features":
        return cls(**{name: torch.tensor(value) for name, value in arrays.items()})


def standardise(pixels: Tensor) -> Tensor:
    """Channels first, with each crop's own colour cast and contrast taken out: both belong to the camera."""
    values = pixels.permute(0, 3, 1, 2).float() / 255
    centred = values - values.mean((2, 3), keepdim=True)
    return centred / (centred.square().mean((1, 2, 3), keepdim=True).sqrt() + 0.02)


def attend(qkv: Tensor) -> Tensor:
    """Written out: on a processor, torch's fused kernel trains three times slower at this few tokens."""
    query, key, value = qkv.unflatten(2, (3, ATTENTION_HEADS, -1)).permute(2, 0, 3, 1, 4)
    return ((query * HEAD_SCALE @ key.transpose(2, 3)).softmax(3) @ value).transpose(1, 2).flatten(2)


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attend: Callable[[Tensor], Tensor] = attend
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH, 1e-6), nn.LayerNorm(WIDTH, 1e-6)
        self.qkv, self.project = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.expand, self.contract = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.scale1, self.scale2 = nn.Parameter(torch.ones(WIDTH)), nn.Parameter(torch.ones(WIDTH))

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.scale1 * self.project(self.attend(self.qkv(self.norm1(tokens))))
        return tokens + self.scale2 * self.contract(functional.gelu(self.expand(self.norm2(tokens))))


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, WIDTH, PATCH, PATCH)
        self.class_token = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.positions = nn.Parameter(torch.zeros(1, WIDTH, BASE_GRID, BASE_GRID))
        self.frozen = nn.Sequential(*(Block() for _ in range(FROZEN)))
        self.tuned = nn.Sequential(*(Block() for _ in range(DEPTH - FROZEN)), nn.LayerNorm(WIDTH, 1e-6))

    def embed(self, values: Tensor) -> Tensor:
        """Patches of the crop after a 3 x 3 mean, which is folded into their kernel.

        The finest detail is mostly sharpening and JPEG blocks, which differ between copies of one photograph.
        """
        kernel = functional.avg_pool2d(functional.pad(self.patches.weight, [2] * 4), 3, 1).view(
            WIDTH, 3, PATCH + 2, PATCH + 2
        )
        return functional.conv2d(functional.pad(values, [1] * 4, "replicate"), kernel, self.patches.bias, PATCH)

    @torch.no_grad()
    def stem(self, pixels: Tensor) -> Tensor:
        grid = self.embed(standardise(pixels))
        grid = grid + functional.interpolate(self.positions, grid.shape[2:], mode="bicubic")
        tokens = torch.cat([self.class_token.expand(len(grid), -1, -1), grid.flatten(2).transpose(1, 2)], 1)
        return self.frozen[:STEM](tokens)

    def trunk(self, stem: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        with torch.no_grad():
            early = self.frozen[STEM:EARLY](stem)
            middle = self.frozen[EARLY:](early)
        return early, middle, self.tuned(middle)

    def forward(self, pixels: Tensor) -> Features:
        return Features(pixels, *self.trunk(self.stem(pixels)))


def rename_base(base: dict[str, Tensor]) -> dict[str, Tensor]:
    """The checkpoint of facebook/dinov2-small as a `Backbone`'s state."""
    positions = base["embeddings.position_embeddings"]
    state = {
        "class_token": base["embeddings.cls_token"] + positions[:, :1],
        "positions": positions[:, 1:].transpose(1, 2).unflatten(2, (BASE_GRID, BASE_GRID)).contiguous(),
    }
    sources = {"patches": ["embeddings.patch_embeddings.projection"], f"tuned.{DEPTH - FROZEN}": ["layernorm"]}
    for index in range(DEPTH):
        ours = f"frozen.{index}" if index < FROZEN else f"tuned.{index - FROZEN}"
        theirs = f"encoder.layer.{index}"
        sources[f"{ours}.qkv"] = [f"{theirs}.attention.attention.{part}" for part in ("query", "key", "value")]
        sources[f"{ours}.project"] = [f"{theirs}.attention.output.dense"]
        sources[f"{ours}.expand"], sources[f"{ours}.contract"] = [f"{theirs}.mlp.fc1"], [f"{theirs}.mlp.fc2"]
        for half in "12":
            sources[f"{ours}.norm{half}"] = [f"{theirs}.norm{half}"]
            state[f"{ours}.scale{half}"] = base[f"{theirs}.layer_scale{half}.lambda1"]
    for ours, parts in sources.items():
        state |= {
            f"{ours}.{kind}": torch.cat([base[f"{part}.{kind}"] for part in parts]) for kind in ("weight", "bias")
        }
    return state
