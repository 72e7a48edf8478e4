"""DINOv2, frozen or with its top blocks tuned: the one encoder that every head reads.

It is spelled out here so that stored weights keep their names whatever transformers renames, and so that training
can skip the backward pass through the frozen blocks.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from cervix_models.base.encoders import BASE_COLOURS, BASE_GRID, DEPTH, MOST_TUNED, PATCH, Base, base_of
from cervix_models.imaging.orientation import usual_turns

STEM = 2  # blocks that one core gets through while another judges the focus
EARLY = 4  # after this block, tokens still describe the camera more than the cervix
MIDDLE = DEPTH - MOST_TUNED


class Features(NamedTuple):
    pixels: Tensor  # batch x height x width x 3, uint8
    early: Tensor  # the rest are batch x (class token + patches) x width
    middle: Tensor  # of the last block that is never tuned
    late: Tensor

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "Features":
        return cls(**{name: torch.tensor(value) for name, value in arrays.items()})


def standardise(pixels: Tensor, natural: Tensor | None = None) -> Tensor:
    """Channels first, with each crop's own colour cast and contrast taken out: both belong to the camera.

    Where `natural` is true they stay in, as when the base was trained, and it knows lips and teeth better.
    """
    values = pixels.permute(0, 3, 1, 2).float() / 255
    mean = values.mean((2, 3), keepdim=True)
    spread = (values - mean).square().mean((1, 2, 3), keepdim=True).sqrt() + 0.02
    if natural is not None:
        usual_mean, usual_spread = torch.tensor(BASE_COLOURS, device=pixels.device)[..., None, None]
        mean, spread = torch.where(natural, usual_mean, mean), torch.where(natural, usual_spread, spread)
    return (values - mean) / spread


def turned(grid: Tensor, pixels: Tensor, back: bool = False) -> Tensor:
    """A batch x side x side x channels grid, turned as `usual_turns` says for these pixels, or back again."""
    moves = (lambda each: each.flip(1), lambda each: each.flip(2), lambda each: each.transpose(1, 2))
    for wanted, move in list(zip(usual_turns(pixels.float()), moves, strict=True))[:: -1 if back else 1]:
        grid = torch.where(wanted[:, None, None, None], move(grid), grid)
    return grid


def attend(qkv: Tensor, heads: int) -> Tensor:
    """Written out: on a processor, torch's fused kernel trains three times slower at this few tokens."""
    query, key, value = qkv.unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    scale = int(query.shape[3]) ** -0.5
    return ((query * scale @ key.transpose(2, 3)).softmax(3) @ value).transpose(1, 2).flatten(2)


class Block(nn.Module):
    def __init__(self, base: Base) -> None:
        super().__init__()
        self.heads, width = base.heads, base.width
        self.norm1, self.norm2 = nn.LayerNorm(width, 1e-6), nn.LayerNorm(width, 1e-6)
        self.qkv, self.project = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.expand, self.contract = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.scale1, self.scale2 = nn.Parameter(torch.ones(width)), nn.Parameter(torch.ones(width))

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.scale1 * self.project(attend(self.qkv(self.norm1(tokens)), self.heads))
        return tokens + self.scale2 * self.contract(functional.gelu(self.expand(self.norm2(tokens))))


class Backbone(nn.Module):
    def __init__(self, config: Mapping[str, Any], block: Callable[[Base], nn.Module] = Block) -> None:
        """`config` holds `base_model` and `tuned_blocks`, and may ask for `one_way_up`."""
        super().__init__()
        base, tuned = base_of(config), config["tuned_blocks"]
        self.width = width = base.width
        self.one_way_up = bool(config.get("one_way_up"))
        self.patches = nn.Conv2d(3, width, PATCH, PATCH)
        self.class_token = nn.Parameter(torch.zeros(1, 1, width))
        self.positions = nn.Parameter(torch.zeros(1, width, BASE_GRID, BASE_GRID))
        self.frozen = nn.Sequential(*(block(base) for _ in range(DEPTH - tuned)))
        self.tuned = nn.Sequential(*(block(base) for _ in range(tuned)), nn.LayerNorm(width, 1e-6))

    def embed(self, values: Tensor) -> Tensor:
        """Patches of the crop after a 3 x 3 mean, which is folded into their kernel.

        The finest detail is mostly sharpening and JPEG blocks, which differ between copies of one photograph.
        """
        kernel = functional.avg_pool2d(functional.pad(self.patches.weight, [2] * 4), 3, 1).view(
            self.width, 3, PATCH + 2, PATCH + 2
        )
        return functional.conv2d(functional.pad(values, [1] * 4, "replicate"), kernel, self.patches.bias, PATCH)

    @torch.no_grad()
    def stem(self, pixels: Tensor, natural: Tensor | None = None) -> Tensor:
        grid = self.embed(standardise(turned(pixels.float(), pixels) if self.one_way_up else pixels, natural))
        grid = grid + functional.interpolate(self.positions, grid.shape[2:], mode="bicubic")
        tokens = torch.cat([self.class_token.expand(len(grid), -1, -1), grid.flatten(2).transpose(1, 2)], 1)
        return self.frozen[:STEM](tokens)

    def trunk(self, stem: Tensor, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        with torch.no_grad():
            early = self.frozen[STEM:EARLY](stem)
            middle = self.frozen[EARLY:MIDDLE](early)
        depths = early, middle, self.tuned(self.frozen[MIDDLE:](middle))
        if not self.one_way_up:
            return depths
        side = int(pixels.shape[1]) // PATCH
        places = turned(torch.arange(1.0, side**2 + 1, device=stem.device).view(1, side, side, 1), pixels, back=True)
        order = functional.pad(places.flatten(1), [1, 0]).long()  # the class token stays first
        order = order + (side**2 + 1) * torch.arange(len(order), device=stem.device)[:, None]
        early, middle, late = (tokens.flatten(0, 1)[order] for tokens in depths)
        return early, middle, late

    def forward(self, pixels: Tensor, natural: Tensor | None = None) -> Features:
        return Features(pixels, *self.trunk(self.stem(pixels, natural), pixels))
