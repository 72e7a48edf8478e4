"""The encoder's weights for 8-bit matrix products, which a processor runs in half the time.

Each channel is centred, and its range is shared between activations and weights (SmoothQuant). A few channels are ten
times the rest, on any picture, and would otherwise take most of the 256 levels. `networks.int8` has the matching graph.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cervix_models.base.encoders import base_of, block_names
from cervix_models.runtime.cores import map_on_cores
from cervix_models.storage.hashes import Tensors
from cervix_models.storage.model_folder import BACKBONE

PRODUCTS = ("qkv", "project", "expand", "contract")  # the order of a block's channels in the ranges
LEVELS = 127

Block = dict[str, np.ndarray]


def quantise(backbone: Tensors, ranges: np.ndarray, config: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """`ranges` is blocks x (mean, least, most) x the input channels of `PRODUCTS`."""
    width, prefixes = base_of(config).width, [f"{BACKBONE}{name}." for name in block_names(config)]

    def convert(index: int) -> Block:
        prefix, spans = prefixes[index], np.split(ranges[index].astype(np.float32), [width, 2 * width, 3 * width], 1)
        names = [name for name in backbone if name.startswith(prefix)]
        block = {name.removeprefix(prefix): backbone[name].astype(np.float32) for name in names}
        _balance(block, dict(zip(PRODUCTS, spans, strict=True)), width)
        return {prefix + name: value for name, value in block.items()}

    converted = {name: value for name, value in backbone.items() if not name.startswith(tuple(prefixes))}
    for block in map_on_cores(convert, range(len(prefixes))):
        converted |= block
    return converted


def _balance(block: Block, ranges: Mapping[str, np.ndarray], width: int) -> None:
    """In place. The block's function is unchanged, but for rounding."""
    values = slice(2 * width, None)
    # Each layer, with the weight and bias that make its input. Attention passes the values' channels through.
    for layer, weight, bias in (
        ("qkv", block["norm1.weight"], block["norm1.bias"]),
        ("project", None, block["qkv.bias"][values]),
        ("expand", block["norm2.weight"], block["norm2.bias"]),
    ):
        centre = ranges[layer][1:].mean(0)
        block[f"{layer}.bias"] += _product(block[f"{layer}.weight"], centre)
        factor = _round(block, layer, ranges[layer] - centre)
        weight = block["qkv.step"][values] if weight is None else weight
        weight *= factor
        bias -= centre
        bias *= factor
    block["factor"] = _round(block, "contract", ranges["contract"])
    for layer, scale in (("project", block.pop("scale1")), ("contract", block.pop("scale2"))):
        block[f"{layer}.step"] *= scale
        block[f"{layer}.bias"] *= scale


def _product(weight: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return np.einsum("oi,i->o", weight, vector)  # BLAS would start threads of its own beside each block's


def _round(block: Block, layer: str, ranges: np.ndarray) -> np.ndarray:
    """Turn a layer's weight into levels and each output's step. Returns the factor that its inputs now need."""
    weight, reach = block.pop(f"{layer}.weight"), np.abs(ranges).max(0)
    norms = np.sqrt(np.einsum("oi,oi->i", weight, weight)).clip(1e-6)
    # The floor is for a channel that was silent when it was measured, and may still fire.
    floored = reach + 0.2 * reach.mean()
    # A float32 power differs between processors in its last bit, which 8-bit rounding would magnify.
    factor = (norms.astype(float) ** 0.35 / floored.astype(float) ** 0.7).astype(np.float32)
    weight /= factor
    step = np.maximum(weight.max(1), -weight.min(1)).clip(1e-12) / LEVELS
    weight /= step[:, None]
    levels = np.rint(weight)
    weight -= levels
    block[f"{layer}.bias"] += step * _product(weight, ranges[0] * factor)  # what rounding loses on the mean input
    block[f"{layer}.levels"], block[f"{layer}.step"] = np.ascontiguousarray(levels.astype(np.int8).T), step
    return factor
