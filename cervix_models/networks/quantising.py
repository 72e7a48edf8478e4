"""The encoder with 8-bit matrix products, which a processor runs in half the time.

Each photograph is run alone and sets its own scales, so its result cannot depend on any other.
"""

import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np
import onnx
import torch
from PIL import Image
from torch import Tensor, nn

from cervix_models.networks.backbone import WIDTH, Backbone, Block
from cervix_models.screening.sessions import onnxruntime

KEPT_EXACT = 3  # blocks whose last product stays float32: it is the noisiest, and later blocks amplify its error


@torch.no_grad()
def balance(backbone: Backbone, size: int) -> None:
    """Centre each channel and share its range between activations and weights (SmoothQuant). The function is unchanged.

    A few channels are ten times the rest, and would take most of the 256 levels. They are the same on any picture.
    """
    seen: dict[nn.Module, Tensor] = {}
    layers = [layer for layer in backbone.modules() if isinstance(layer, nn.Linear)]
    hooks = [layer.register_forward_pre_hook(lambda layer, x: seen.update({layer: x[0]})) for layer in layers]
    backbone(_probes(size))
    for hook in hooks:
        hook.remove()
    for block in (each for each in backbone.modules() if isinstance(each, Block)):
        # Each layer, with the weight and bias that make its input.
        for layer, weight, bias in (
            (block.qkv, block.norm1.weight, block.norm1.bias),
            (block.project, block.qkv.weight[2 * WIDTH :].T, block.qkv.bias[2 * WIDTH :]),
            (block.expand, block.norm2.weight, block.norm2.bias),
        ):
            centre = seen[layer].mean((0, 1))
            layer.bias.add_(layer.weight @ centre)
            factor = _take_over_range(layer, seen[layer] - centre)
            weight.mul_(factor)
            bias.sub_(centre).mul_(factor)
        factor = _take_over_range(block.contract, seen[block.contract])
        block.contract.register_forward_pre_hook(lambda _, x, factor=factor: x[0] * factor)


def _take_over_range(layer: nn.Linear, inputs: Tensor) -> Tensor:
    """Rescale the layer's weights, and return the factor that its inputs now need."""
    reach = inputs.abs().amax((0, 1))
    # The mean is added because a channel that the probes leave silent may still fire on a photograph.
    factor = (layer.weight.norm(dim=0).clamp(min=1e-6) / (reach + reach.mean())).sqrt()
    layer.weight /= factor
    return factor


def _probes(size: int) -> Tensor:
    """Cloudy pictures, with detail at every scale as photographs have."""
    rng = np.random.default_rng(0)

    def noise(grain: int) -> np.ndarray:
        cells = rng.integers(0, 128, (grain, grain, 1), np.uint8) + rng.integers(0, 64, (grain, grain, 3), np.uint8)
        return np.asarray(Image.fromarray(cells).resize((size, size), Image.Resampling.BICUBIC))

    grains = np.array([3, 6, 12, 24, 48, 96])
    clouds = [np.average([noise(grain) for grain in grains], 0, grains**-slope) for slope in (0.0, 0.5, 1.0, 1.5)]
    return torch.tensor(np.array(clouds, np.uint8))


def quantise(graph: bytes) -> bytes:
    quantization = import_module(".quantization", onnxruntime.__name__)  # only after `sessions` has silenced it
    model = onnx.load_from_string(graph)
    contracting = [node.name for node in model.graph.node if node.name.endswith("contract/MatMul")]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "graph.onnx")
        quantization.quantize_dynamic(model, path, ["MatMul"], True, nodes_to_exclude=contracting[:KEPT_EXACT])
        return path.read_bytes()
