"""A graph as a folder stores it: a line of JSON with the shape of each weight, then the ONNX file without them."""

import json
from collections.abc import Mapping, Sequence

import numpy as np

from cervix_models.runtime.sessions import Graph
from cervix_models.storage.hashes import Tensors
from cervix_models.storage.model_folder import GRAPHS, RUNTIME, WEIGHTS, ModelError, ModelFolder


def pack(model: bytes, shapes: Mapping[str, Sequence[int]]) -> np.ndarray:
    return np.frombuffer(json.dumps(shapes).encode() + b"\n" + model, np.uint8)


def unpack(folder: ModelFolder, part: str, tensors: Tensors) -> tuple[bytes, dict[str, np.ndarray]]:
    """The ONNX file of one part, and those of `tensors` that it needs."""
    if RUNTIME + part not in folder.tensors:
        raise ModelError(folder.path, f"{GRAPHS} is missing, or holds no graph of the {part}")
    header, _, model = folder.tensors[RUNTIME + part].tobytes().partition(b"\n")
    weights = {}
    for name, shape in json.loads(header).items():
        if name not in tensors or list(tensors[name].shape) != shape:
            raise ModelError(folder.path, f"{WEIGHTS} lacks weights, or holds those of another network")
        weights[name] = tensors[name].astype(np.float32) if tensors[name].dtype == np.float16 else tensors[name]
    require_numbers(folder, weights)
    return model, weights


def require_numbers(folder: ModelFolder, tensors: Tensors) -> None:
    if not all(np.isfinite(value).all() for value in tensors.values() if value.dtype.kind == "f"):
        raise ModelError(folder.path, f"{WEIGHTS} holds weights that are not numbers")


def open_graph(folder: ModelFolder, part: str, tensors: Tensors | None = None, parallel: bool = True) -> Graph:
    """With the folder's own weights, unless `tensors` are given."""
    return Graph(*unpack(folder, part, folder.tensors if tensors is None else tensors), parallel)
