"""The torch modules as the graphs that a model folder stores. These depend on a config, and on no weight."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from cervix_models.base.stages import STAGES
from cervix_models.networks import int8
from cervix_models.networks.backbone import Backbone, Block, Features
from cervix_models.networks.tracing import trace
from cervix_models.preprocessing import WHOLE_FRAME
from cervix_models.runtime.published_method import part, trial_photo
from cervix_models.runtime.stored_graphs import pack
from cervix_models.storage.hashes import Tensors
from cervix_models.storage.model_folder import RUNTIME

Config = Mapping[str, Any]


class _Named(nn.Module):
    """Puts a module's tensors under the name that a folder gives them."""

    def __init__(self, name: str, module: nn.Module, run: Callable[..., Any]) -> None:
        super().__init__()
        self.add_module(name, module)
        self.forward = run


def _stored(module: _Named, inputs: Mapping[str, Tensor], outputs: Sequence[str], opset: int = 0) -> np.ndarray:
    model = onnx.load_from_string(trace(module, inputs, outputs, weights=False))
    graph, shapes = model.graph, {}
    for weight in [each for each in graph.input if each.name not in inputs]:
        graph.input.remove(weight)
        kind = weight.type.tensor_type
        shapes[weight.name] = [side.dim_value for side in kind.shape.dim]
        left_out = graph.initializer.add(name=weight.name, data_type=kind.elem_type, dims=shapes[weight.name])
        left_out.data_location = onnx.TensorProto.EXTERNAL
        left_out.external_data.add(key="location", value="weights")
    for node in graph.node:
        node.ClearField("name")
    model.ClearField("producer_version")  # so that a model's hash does not change with every release of torch
    model.opset_import[0].version = opset or model.opset_import[0].version
    return pack(model.SerializeToString(), shapes)


@cache
def _blank_features(base_model: str, size: int) -> Features:
    """Only their shapes matter."""
    backbone = _blank_backbone({"base_model": base_model, "tuned_blocks": 0}, int8.Int8Block)
    with torch.no_grad():
        return Features(*map(torch.zeros_like, backbone(torch.zeros(1, size, size, 3, dtype=torch.uint8))))


def _blank_backbone(config: Config, block: Any) -> Backbone:
    with torch.device("meta"):
        backbone = Backbone(config, block)
    blank = {name: torch.zeros(value.shape, dtype=value.dtype) for name, value in backbone.state_dict().items()}
    backbone.load_state_dict(blank, assign=True)
    return backbone


def encoder_graphs(config: Config) -> dict[str, np.ndarray]:
    """The whole backbone in float32, and its stem and trunk in 8 bits."""
    exact, rounded = _blank_backbone(config, Block), _blank_backbone(config, int8.Int8Block)
    crop = {
        "pixels": _blank_features(config["base_model"], config["image_size"]).pixels,
        "natural": torch.tensor([False]),
    }
    offered, tokens = crop | {"stem": rounded.stem(**crop)}, Features._fields[1:]
    for_trunk = {name: offered[name] for name in inspect.signature(rounded.trunk).parameters}
    return {
        f"{RUNTIME}backbone": _stored(_Named("backbone", exact, lambda *given: exact(*given)[1:]), crop, tokens),
        f"{RUNTIME}stem": _stored(_Named("backbone", rounded, rounded.stem), crop, ["stem"], int8.OPSET),
        f"{RUNTIME}trunk": _stored(_Named("backbone", rounded, rounded.trunk), for_trunk, tokens, int8.OPSET),
    }


def head_graph(stage: str, head: nn.Module, config: Config) -> dict[str, np.ndarray]:
    """It takes whichever fields of `Features` the head reads, and gives whatever the head returns."""
    name, features = STAGES[stage].part, _blank_features(config["base_model"], config["image_size"])
    named = _Named(name, head.eval(), lambda *fields: tuple(head(Features(*fields)).values()))
    return {RUNTIME + name: _stored(named, features._asdict(), list(head(features)))}


@torch.no_grad()
def method_graph(config: Config) -> dict[str, np.ndarray]:
    """Of a published method that is a torch module."""
    network = part(config["method"], "network").build(config).eval()
    arrays = part(config["method"], "stage").prepare(trial_photo(), WHOLE_FRAME, config)
    inputs = {name: torch.tensor(array) for name, array in arrays.items()}
    named = _Named("network", network, lambda *given: tuple(network(**dict(zip(inputs, given, strict=True))).values()))
    return {f"{RUNTIME}network": _stored(named, inputs, list(network(**inputs)))}


def with_weights(model: bytes, weights: Tensors) -> bytes:
    """A stored graph as an ONNX file that stands alone, and needs no input but a crop or its features."""
    whole = onnx.load_from_string(model)
    for left_out in whole.graph.initializer:
        left_out.CopyFrom(onnx.numpy_helper.from_array(weights[left_out.name], left_out.name))
    if any(each.name == "natural" for each in whole.graph.input):
        whole.graph.initializer.append(onnx.numpy_helper.from_array(np.array([False]), "natural"))  # its default
    return whole.SerializeToString()
