"""A published method as a stage of `Screener`. It runs through ONNX Runtime, and this process imports no torch."""

from collections.abc import Callable, Mapping
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
from PIL import Image

from cervix_models.base.errors import CervixError
from cervix_models.base.extras import needs_extra
from cervix_models.photos.photo import Photo
from cervix_models.preprocessing import WHOLE_FRAME, Box
from cervix_models.runtime.contract import Numbers
from cervix_models.runtime.sessions import Graph
from cervix_models.runtime.stored_graphs import open_graph
from cervix_models.storage.model_folder import ModelError, ModelFolder

GRAPH, NETWORK = "graph", "network."  # a folder holds one ONNX file, or the tensors of a torch module


def part(method: str, module: str) -> ModuleType:
    """A module of one of `METHODS`. They are plug-ins, so nothing below `papers` imports one by name."""
    with needs_extra("papers"):
        return import_module(f"cervix_models.papers.{method.replace('-', '_')}.{module}")


class StandIn:
    def __init__(self, config: Mapping[str, Any], network: Callable[..., Mapping[str, np.ndarray]]) -> None:
        self.config, self.network, self.stage = config, network, part(config["method"], "stage")

    def __call__(self, photo: Photo, box: Box | None = None) -> Numbers:
        outputs = self.network(**self.stage.prepare(photo, box, self.config))
        return self.stage.interpret(outputs, photo, box, self.config)


def trial_photo() -> Photo:
    return Photo(Image.fromarray(np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)), (320, 240))


def open_stand_in(folder: ModelFolder) -> StandIn:
    """Tried once, so that a folder which cannot work stops the start and not the first photograph."""
    graph = Graph(folder.tensors[GRAPH].tobytes()) if GRAPH in folder.tensors else open_graph(folder, "network")
    stand_in = StandIn(folder.config, graph)
    try:
        stand_in(trial_photo(), WHOLE_FRAME)
    except CervixError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no narrower class
        raise ModelError(folder.path, f"its config.json and weights do not work together ({error!r})") from error
    return stand_in
