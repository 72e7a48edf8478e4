"""A model folder as release 0.1.0 wrote it must open, and mean the same, in every later release.

format_1.json holds that release's configs and tensor shapes, and what it made of the weights drawn here. Never edit it.
"""

import hashlib
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
from safetensors.numpy import load_file, save_file

from cervix_models import CervixError, Screener
from cervix_models.cli import main
from cervix_models.evaluation.agreement import torch_screener
from cervix_models.photos.reading import read_photo
from cervix_models.screening.loading import open_folders
from tests.snippets import INT8_ERROR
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


@pytest.fixture(scope="module")
def first_format(tmp_path_factory):
    root = tmp_path_factory.mktemp("format_1")
    rng = np.random.RandomState(0)  # unlike `default_rng`, it never changes its numbers
    for name, stored in STORED["folders"].items():
        (root / name).mkdir()
        write(
            root / name,
            stored["config"],
            {name: drawn_weights(name, shape, rng) for name, shape in stored["shapes"].items()},
        )
    return root


def write(path, config, tensors, checksum=True):
    """As 0.1.0 wrote a folder; or, without the checksum, as transformers did."""
    (path / "config.json").write_text(json.dumps(config))
    total = hashlib.sha256(b"".join(value.tobytes() for _, value in sorted(tensors.items()))).hexdigest()
    save_file(tensors, path / "model.safetensors", {"sha256": total} if checksum else None)


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*.*")}


def summary(screener):
    numbers = screener.measure(read_photo(drawing()))
    return {name: float(np.square(numbers[name]).mean() ** 0.5) for name in STORED["numbers"]}


def validated(screener):
    return [camera["via_validated"] for camera in screener.configs["device"]["cameras"]]


def test_it_opens_gives_the_same_numbers_and_is_left_alone(first_format):
    before, screener = contents(first_format), Screener.from_pretrained(first_format)
    exact = torch_screener(screener, open_folders(first_format))
    assert summary(exact) == pytest.approx(STORED["numbers"], rel=0.01, abs=1e-3)
    assert summary(screener) == pytest.approx(STORED["numbers"], rel=INT8_ERROR, abs=INT8_ERROR)
    assert validated(screener) == [False, True, False]
    assert contents(first_format) == before


def test_an_adapted_folder_keeps_its_own_camera(first_format, tmp_path):
    device = shutil.copytree(first_format, tmp_path / "adapted") / "device-clusters"
    config, tensors = json.loads((device / "config.json").read_bytes()), load_file(device / "model.safetensors")
    config["cameras"].append({"name": "Ours", "via_validated": True})
    more = {name: np.concatenate([tensors[name], tensors[name][:1]]) for name in ("head.centres", "head.radii")}
    write(device, config, tensors | more)
    screener = Screener.from_pretrained(device.parent)
    distances = screener.measure(read_photo(drawing()))["camera_distances"]
    assert validated(screener) == [False, True, False, True] and distances[3] == pytest.approx(distances[0])


def test_a_fine_tuned_head_among_them_is_not_validated(first_format, tmp_path):
    via = shutil.copytree(first_format, tmp_path / "tuned") / "via"
    write(via, json.loads((via / "config.json").read_bytes()), load_file(via / "model.safetensors"), checksum=False)
    assert not any(validated(Screener.from_pretrained(via.parent)))


def test_without_torch_it_names_the_extra_and_a_migrated_copy_opens(first_format, tmp_path, monkeypatch):
    screener, copy = Screener.from_pretrained(first_format), tmp_path / "copy"
    assert main(["migrate", str(first_format), "--out", str(copy)]) == 0
    assert main(["migrate", str(first_format), "--out", str(copy)]) == 2
    monkeypatch.setitem(sys.modules, "cervix_models.networks", None)
    assert Screener.from_pretrained(first_format).hashes == screener.hashes  # its graphs are in the cache by now
    monkeypatch.setenv("CERVIX_CACHE", str(tmp_path / "cache"))
    with pytest.raises(CervixError, match=r'format of release 0\.1\.0.*pip install "\.\[torch\]"'):
        Screener.from_pretrained(first_format)
    migrated = Screener.from_pretrained(copy)
    assert (migrated.hashes, validated(migrated)) == (screener.hashes, validated(screener))
    assert summary(migrated) == pytest.approx(summary(screener), abs=1e-4)
