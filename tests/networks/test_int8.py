import numpy as np
import torch
from torch.nn import functional

from cervix_models.base.encoders import BASES, Base
from cervix_models.networks.backbone import Backbone, attend
from cervix_models.networks.ranges import measure_ranges
from cervix_models.runtime.quantising import quantise
from tests.support import drawing


@torch.no_grad()
def test_balancing_leaves_a_block_as_it_was_but_for_rounding(monkeypatch):
    monkeypatch.setitem(BASES, "tiny", Base("", 16, 2))
    torch.manual_seed(0)
    config = {"base_model": "tiny", "tuned_blocks": 0}
    backbone, tokens = Backbone(config), torch.randn(1, 5, 16)
    for value in backbone.parameters():
        value.add_(0.2 * torch.randn_like(value))
    tensors = {f"backbone.{name}": value.numpy() for name, value in backbone.state_dict().items()}
    weights = quantise(tensors, measure_ranges(backbone, np.asarray(drawing((56, 56)))[None]), config)

    def tensor(name):
        return torch.tensor(weights[f"backbone.frozen.0.{name}"]).float()

    def layer(name, values):
        return values @ tensor(f"{name}.levels") * tensor(f"{name}.step") + tensor(f"{name}.bias")

    def norm(name, values):
        return functional.layer_norm(values, [16], tensor(f"{name}.weight"), tensor(f"{name}.bias"), 1e-6)

    half = tokens + layer("project", attend(layer("qkv", norm("norm1", tokens)), 2))
    whole = half + layer("contract", functional.gelu(layer("expand", norm("norm2", half))) * tensor("factor"))
    exact = backbone.frozen[0](tokens)
    assert (whole - exact).norm() < 0.03 * (exact - tokens).norm()
