"""Torch modules as the tensors of a model folder: their weights, and the graphs that run them without torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from torch import nn

from cervix_models.base.encoders import base_of
from cervix_models.base.stages import STAGES
from cervix_models.networks.backbone import Backbone
from cervix_models.networks.graphs import encoder_graphs, head_graph
from cervix_models.networks.ranges import measure_ranges
from cervix_models.storage.model_folder import BACKBONE, RANGES, TUNED, frozen_hash


def stored(module: nn.Module, prefix: str) -> dict[str, np.ndarray]:
    return {prefix + name: value.detach().cpu().half().numpy() for name, value in module.state_dict().items()}


def stored_head(stage: str, head: nn.Module, config: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """`config` holds its encoder's `base_model` and `image_size`."""
    return stored(head, f"{STAGES[stage].part}.") | head_graph(stage, head, config)


def stored_encoder(
    backbone: Backbone, config: Mapping[str, Any], crops: np.ndarray
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The completed config, and the tensors. The 8-bit ranges are measured on `crops`, made by `crop_for`."""
    whole = {BACKBONE + name: value.cpu().numpy() for name, value in backbone.state_dict().items()}
    base = {"base_revision": base_of(config).revision, "base_hash": frozen_hash(whole)}
    tensors = stored(backbone.tuned, TUNED) | encoder_graphs(config) | {RANGES: measure_ranges(backbone, crops)}
    return {**config, **base}, tensors
