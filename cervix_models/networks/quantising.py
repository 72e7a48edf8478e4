"""The encoder with 8-bit matrix products, which a processor runs in half the time.

Each photograph is run alone and sets its own scales, so its result cannot depend on any other.
"""

import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

import onnx
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from cervix_models.networks.backbone import ATTENTION_HEADS, WIDTH, Backbone, Block, attend
from cervix_models.runtime.sessions import onnxruntime

RANGES = Path(__file__).with_name("ranges.safetensors")  # by product: each input channel's mean, least and most
ATTENTION_OPSET = 23  # newer than the tracer knows; the graph's other operators mean the same in it


class _FusedAttention(torch.autograd.Function):
    """`attend`, traced as ONNX's one operator, which spares the runtime four transposes."""

    @staticmethod
    def forward(context: Any, *parts: Tensor) -> Tensor:
        return attend(torch.cat(parts, 2))

    @staticmethod
    def symbolic(graph: Any, *parts: Any) -> Any:
        heads = {"q_num_heads_i": ATTENTION_HEADS, "kv_num_heads_i": ATTENTION_HEADS}
        return graph.op("Attention", *parts, **heads).setType(parts[0].type())


@torch.no_grad()
def fuse(backbone: Backbone) -> None:
    """Leave the runtime fewer steps between the products. The function is unchanged."""
    for block in _blocks(backbone):
        block.attend = lambda qkv: _FusedAttention.apply(*qkv.split(WIDTH, 2))
        for layer, scale in ((block.project, block.scale1), (block.contract, block.scale2)):
            layer.weight.mul_(scale[:, None])
            layer.bias.mul_(scale)
            scale.data = torch.ones(())  # the runtime drops a product with a plain 1


@torch.no_grad()
def balance(backbone: Backbone) -> None:
    """Centre each channel and share its range between activations and weights (SmoothQuant); round the weights.

    A few channels are ten times the rest, and would take most of the 256 levels. They are the same on any picture.
    """
    stored = load_file(RANGES)
    ranges = {layer: stored[name].float() for name, layer in products(backbone).items()}
    for block in _blocks(backbone):
        # Each layer, with the weight and bias that make its input.
        for layer, weight, bias in (
            (block.qkv, block.norm1.weight, block.norm1.bias),
            (block.project, block.qkv.weight[2 * WIDTH :].T, block.qkv.bias[2 * WIDTH :]),
            (block.expand, block.norm2.weight, block.norm2.bias),
        ):
            centre = ranges[layer][1:].mean(0)
            layer.bias.add_(layer.weight @ centre)
            factor = _take_over_range(layer, ranges[layer] - centre)
            weight.mul_(factor)
            bias.sub_(centre).mul_(factor)
        factor = _take_over_range(block.contract, ranges[block.contract])
        block.contract.register_forward_pre_hook(lambda _, x, factor=factor: x[0] * factor)


def products(backbone: Backbone) -> dict[str, nn.Linear]:
    return {name: layer for name, layer in backbone.named_modules() if isinstance(layer, nn.Linear)}


def _blocks(backbone: Backbone) -> list[Block]:
    return [each for each in backbone.modules() if isinstance(each, Block)]


def _take_over_range(layer: nn.Linear, ranges: Tensor) -> Tensor:
    """Rescale and round the layer's weights, and return the factor that its inputs now need."""
    reach = ranges.abs().amax(0)
    # The floor is for a channel that was silent when it was measured, and may still fire.
    factor = layer.weight.norm(dim=0).clamp(min=1e-6) ** 0.35 / (reach + 0.2 * reach.mean()) ** 0.7
    exact = layer.weight / factor
    layer.weight.copy_(_rounded(exact))
    layer.bias.add_((exact - layer.weight) @ (ranges[0] * factor))  # what rounding loses on the mean input
    return factor


def _rounded(weight: Tensor) -> Tensor:
    """As ONNX Runtime will store it."""
    step = weight.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
    return (weight / step).round() * step


def quantise(graph: bytes) -> bytes:
    quantization = import_module(".quantization", onnxruntime.__name__)  # only after `sessions` has silenced it
    model = onnx.load_from_string(graph)
    model.opset_import[0].version = ATTENTION_OPSET
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "graph.onnx")
        quantization.quantize_dynamic(model, path, ["MatMul"], True)
        return path.read_bytes()
