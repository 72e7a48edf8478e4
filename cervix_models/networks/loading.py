"""The torch modules of a model folder."""

from collections.abc import Mapping
from typing import Any

import torch

from cervix_models.base.stages import STAGES
from cervix_models.networks.backbone import Backbone
from cervix_models.networks.registry import HEADS
from cervix_models.runtime.stored_graphs import require_numbers
from cervix_models.storage.base_weights import backbone_tensors, base_tensors
from cervix_models.storage.hashes import Tensors
from cervix_models.storage.model_folder import BACKBONE, WEIGHTS, ModelError, ModelFolder


def untuned_backbone(config: Mapping[str, Any]) -> Backbone:
    """The base as it was published. `config` holds `base_model` and `tuned_blocks`."""
    backbone = Backbone(config)
    backbone.load_state_dict(_state(base_tensors(config), BACKBONE))
    return backbone


def load_backbone(folder: ModelFolder) -> Backbone:
    return _filled(Backbone(folder.config), _state(backbone_tensors(folder), BACKBONE), folder)


def load_head(folder: ModelFolder) -> Any:
    return _filled(HEADS[folder.stage](folder.config), _state(folder.tensors, f"{STAGES[folder.stage].part}."), folder)


def _state(tensors: Tensors, prefix: str) -> dict[str, torch.Tensor]:
    return {name.removeprefix(prefix): torch.from_numpy(tensors[name]) for name in tensors if name.startswith(prefix)}


def _filled(module: Any, state: Mapping[str, torch.Tensor], folder: ModelFolder) -> Any:
    require_numbers(folder, folder.tensors)
    try:
        module.load_state_dict(state)
    except RuntimeError as error:
        raise ModelError(folder.path, f"{WEIGHTS} lacks weights, or holds those of another network") from error
    return module.eval()
