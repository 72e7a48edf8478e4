"""The torch modules of a model folder, built from its tensors alone: nothing in a config chooses what code runs."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn

from cervix_models.base.errors import CervixError
from cervix_models.networks.backbone import Backbone, rename_base
from cervix_models.networks.heads import MaskHead, TypeHead, ViaHead
from cervix_models.networks.probes import DeviceHead, Gate
from cervix_models.storage.model_folder import ModelError, ModelFolder

BASE = "facebook/dinov2-small"
BASE_REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"

HEADS: dict[str, Callable[[Mapping[str, Any]], nn.Module]] = {
    "encoder": lambda config: Gate(),
    "device": lambda config: DeviceHead(len(config["cameras"])),
    "cervix_type": lambda config: TypeHead(),
    "via": lambda config: ViaHead(),
    "segmenter": lambda config: MaskHead(),
}


def head_prefix(stage: str) -> str:
    return "gate." if stage == "encoder" else "head."


def base_state() -> dict[str, torch.Tensor]:
    try:
        path = hf_hub_download(BASE, "model.safetensors", revision=BASE_REVISION)
    except OSError as error:
        raise CervixError(
            f"The first start downloads {BASE} (88 MB) from huggingface.co, which could not be reached. Connect once, "
            "or pass --models with a folder that `cervix hub export` wrote on another machine."
        ) from error
    return rename_base(load_file(path))


def load_backbone(folder: ModelFolder) -> Backbone:
    state = _part(folder, "backbone.")
    if "class_token" not in state:
        state = {name: value for name, value in base_state().items() if not name.startswith("tuned.")} | state
    return _filled(Backbone(), state, folder)


def load_head(folder: ModelFolder) -> Any:
    return _filled(HEADS[folder.stage](folder.config), _part(folder, head_prefix(folder.stage)), folder)


def stored(module: nn.Module, prefix: str) -> dict[str, np.ndarray]:
    """A module's tensors as a folder holds them."""
    return {prefix + name: value.detach().cpu().half().numpy() for name, value in module.state_dict().items()}


def _part(folder: ModelFolder, prefix: str) -> dict[str, torch.Tensor]:
    tensors = folder.select(lambda name: name.startswith(prefix))
    return {name.removeprefix(prefix): torch.from_numpy(value) for name, value in tensors.items()}


def _filled(module: Any, state: Mapping[str, torch.Tensor], folder: ModelFolder) -> Any:
    try:
        module.load_state_dict(state)
    except RuntimeError as error:
        raise ModelError(folder.path, "model.safetensors lacks weights, or holds those of another network") from error
    if not all(value.isfinite().all() for value in state.values()):
        raise ModelError(folder.path, "model.safetensors holds weights that are not numbers")
    return module.eval()
