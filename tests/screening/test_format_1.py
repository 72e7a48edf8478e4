"""A model folder as release 0.1.0 wrote it must open, and mean the same, in every later release.

format_1.json holds that release's configs and tensor shapes, and what it made of the weights drawn here. Never edit it.
"""

import json
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
from safetensors.numpy import save_file

from cervix_models import Screener
from cervix_models.evaluation.agreement import torch_screener
from cervix_models.photos.reading import read_photo
from cervix_models.storage.model_folder import ModelFolder
from tests.support import drawing

STORED = json.loads(Path(__file__).with_name("format_1.json").read_bytes())
DETECTOR = """<ir_version: 10, opset_import: ["": 20]>
detector (uint8[1, 128, 128, 3] pixels) => (float[1, 1, 6] anchors) {
    anchors = Constant<value = float[1, 1, 6] {0.2, 0.15, 0.8, 0.85, 0.8, 0.1}>()
}"""


def drawn_weights(name, shape, rng):
    if name == "detector.graph":
        return np.frombuffer(onnx.parser.parse_model(DETECTOR).SerializeToString(), np.uint8)
    return rng.normal(0, 0.7 if len(shape) == 1 else np.prod(shape[1:]) ** -0.5, shape).astype(np.float16)


def read_first_format(root):
    rng, folders = np.random.RandomState(0), {}  # unlike `default_rng`, it never changes its numbers
    for name, stored in STORED["folders"].items():
        (path := root / name).mkdir()
        (path / "config.json").write_text(json.dumps(stored["config"]))
        tensors = {name: drawn_weights(name, shape, rng) for name, shape in stored["shapes"].items()}
        save_file(tensors, path / "model.safetensors")
        folders[stored["config"]["stage"]] = ModelFolder(path, stored["config"]["stage"])
    numbers = torch_screener(Screener.from_pretrained(root), folders).measure(read_photo(drawing()))
    return {name: float(np.square(value).mean() ** 0.5) for name, value in numbers.items()}


def test_a_folder_of_the_first_format_opens_and_gives_the_same_numbers(tmp_path):
    numbers = read_first_format(tmp_path)
    assert {name: numbers[name] for name in STORED["numbers"]} == pytest.approx(STORED["numbers"], rel=0.01, abs=1e-3)
