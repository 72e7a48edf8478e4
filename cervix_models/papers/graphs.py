"""A method's torch module as the ONNX graph that `Screener` runs. `Screener` calls `main` in another process."""

import json
import sys
from pathlib import Path

import torch
from torch import Tensor, nn

from cervix_models.base.errors import CervixError
from cervix_models.base.files import atomic_write
from cervix_models.networks.tracing import trace
from cervix_models.preprocessing import WHOLE_FRAME
from cervix_models.runtime.published_method import NETWORK, part, trial_photo
from cervix_models.storage.model_folder import ModelError, ModelFolder


class _InOrder(nn.Module):
    def __init__(self, network: nn.Module, inputs: list[str]) -> None:
        super().__init__()
        self.network, self.inputs = network, inputs

    def forward(self, *arrays: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network(**dict(zip(self.inputs, arrays, strict=True))).values())


@torch.no_grad()
def method_graph(folder: ModelFolder) -> bytes:
    method = folder.config["method"]
    state = {name.removeprefix(NETWORK): torch.from_numpy(value) for name, value in folder.own_tensors.items()}
    if not all(value.isfinite().all() for value in state.values()):
        raise ModelError(folder.path, "model.safetensors holds weights that are not numbers")
    try:
        network = part(method, "network").build(folder.config).eval()
        network.load_state_dict(state)
        arrays = part(method, "stage").prepare(trial_photo(), WHOLE_FRAME, folder.config)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ModelError(folder.path, f"its config.json and weights are not those of {method}") from error
    inputs = {name: torch.tensor(array) for name, array in arrays.items()}
    return trace(_InOrder(network, list(inputs)), inputs, list(network(**inputs)))


def main() -> None:
    try:
        for folder, stage, target in json.load(sys.stdin):
            graph = method_graph(ModelFolder(Path(folder), stage, or_method=True))
            with atomic_write(target) as partial:
                partial.write_bytes(graph)
    except CervixError as error:
        sys.exit(str(error))
