"""The ranges that the encoder's 8-bit products are balanced for."""

import numpy as np
import torch
from torch import Tensor, nn

from cervix_models.networks.backbone import Backbone, Block
from cervix_models.runtime.quantising import PRODUCTS

PHOTOGRAPHS = 96  # enough for the ranges to settle


@torch.no_grad()
def measure_ranges(backbone: Backbone, crops: np.ndarray) -> np.ndarray:
    """As `quantise` takes them, from photographs x size x size x 3 pixels."""
    blocks = [[getattr(each, name) for name in PRODUCTS] for each in backbone.modules() if isinstance(each, Block)]
    seen: dict[nn.Module, list[Tensor]] = {layer: [] for layers in blocks for layer in layers}

    def note(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        values = inputs[0].flatten(0, 1).float().cpu()
        seen[layer].append(torch.stack([values.mean(0), *values.aminmax(dim=0)]))

    def overall(layer: nn.Module) -> Tensor:
        means, least, most = torch.stack(seen[layer], 1)
        return torch.stack([means.mean(0), least.amin(0), most.amax(0)])

    hooks = [layer.register_forward_pre_hook(note) for layer in seen]
    for crop in crops:
        backbone(torch.tensor(crop[None], device=backbone.positions.device))
    for hook in hooks:
        hook.remove()
    return torch.stack([torch.cat([*map(overall, layers)], 1) for layers in blocks]).half().numpy()
