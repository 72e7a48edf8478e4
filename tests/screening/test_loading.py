import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from cervix_models import CervixError, Screener
from cervix_models.base.stages import FOLDERS
from cervix_models.screening.loading import open_folders
from cervix_models.storage.model_folder import ModelFolder, bundled_models, fingerprint, write_model
from cervix_models.storage.validation import stamp_validation
from tests.support import drawing, scripted_screener


@pytest.fixture
def models(tmp_path):
    return shutil.copytree(bundled_models(), tmp_path / "models")


def rewrite(path, stage, change):
    folder = ModelFolder(path, stage)
    change(folder)
    write_model(path, folder.config, folder.tensors)


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[-100] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda via: shutil.rmtree(via), "missing"),
        (lambda via: (via / "model.safetensors").write_bytes(b"version https://git-lfs"), "damaged"),
        (lambda via: flip_a_byte(via / "model.safetensors"), "checksum"),
        (lambda via: flip_a_byte(via / "runtime.safetensors"), "checksum"),
        (lambda via: (via / "runtime.safetensors").unlink(), "runtime.safetensors is missing"),
        (lambda via: rewrite(via, "via", lambda folder: folder.config.update(base_model="stranger/base")), "its base"),
        (
            lambda via: rewrite(via, "via", lambda folder: folder.tensors["head.calibration.slope"].fill(np.nan)),
            "not numbers",
        ),
        (lambda via: (via / "config.json").write_text("{"), "damaged"),
        (lambda via: rewrite(via, "via", lambda folder: folder.tensors.pop("head.calibration.slope")), "lacks weights"),
        (lambda via: rewrite(via, "via", lambda folder: folder.config.pop("thresholds")), "thresholds"),
        (lambda via: rewrite(via, "via", lambda folder: folder.config.update(encoder_hash="0")), "another encoder"),
    ],
)
def test_missing_or_damaged_weights_stop_the_start_with_the_fix(models, damage, cause):
    damage(models / "via")
    with pytest.raises(CervixError, match=f"{cause}.*Copy the folder again"):
        Screener.from_pretrained(models)


def test_a_detector_must_say_how_its_signs_of_blur_are_weighed(models):
    rewrite(models / "blur-detector", "detector", lambda folder: folder.config.pop("softness_offset"))
    with pytest.raises(CervixError, match="lacks softness_offset"):
        Screener.from_pretrained(models)


def test_a_later_format_asks_for_an_upgrade(models):
    rewrite(models / "via", "via", lambda folder: folder.config.update(format_version=3))
    with pytest.raises(CervixError, match="Upgrade"):
        Screener.from_pretrained(models)


def test_a_strangers_folder_cannot_run_code(models, tmp_path, monkeypatch):
    marker = tmp_path / "ran"
    for name in ("modeling.py", "json.py", "torch.py"):
        (models / "via" / name).write_text(f"open({str(marker)!r}, 'w')")

    def bait(folder):
        folder.config.update(auto_map={"AutoConfig": "modeling.Config", "AutoModel": "modeling.Model"})
        folder.tensors["head.calibration.offset"] = np.float16([0.5, 0.5])

    folder = ModelFolder(models / "via", "via")
    bait(folder)
    write_model(tmp_path / "baited", folder.config, folder.tensors)
    shutil.copytree(tmp_path / "baited", models / "via", dirs_exist_ok=True)
    monkeypatch.chdir(models / "via")
    assert Screener.from_pretrained(models)(drawing()).status == "not_cervix"
    assert not marker.exists()


def test_any_stage_can_be_replaced_by_a_function():
    screener = Screener.from_pretrained(
        detector=lambda photo, box: {"box": (0.2, 0.2, 0.8, 0.8), "confidence": 1, "blur_probability": 0},
        encoder=lambda photo, box: {"cervix_probability": 1, "stain_probabilities": [1, 0, 0]},
        via=lambda photo, box: {"via_score": 0.999},
    )
    report = screener(drawing())
    assert (report.via.reading, report.models["via"]) == ("positive", "custom")
    with pytest.raises(TypeError, match="No stage is called"):
        Screener.from_pretrained(viaa=print)


def test_a_warm_start_imports_no_heavy_library(screener):
    program = (
        "import json, sys, numpy; from cervix_models import Screener;"
        "Screener.from_pretrained()(numpy.random.default_rng(0).integers(0, 255, (480, 640, 3), 'uint8'));"
        "print(json.dumps(list(sys.modules)))"
    )
    imported = json.loads(subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout)
    assert not {"torch", "transformers", "ultralytics", "pandas", "gradio", "huggingface_hub"} & set(imported)


def validated(screener):
    return any(camera["via_validated"] for camera in screener.configs["device"]["cameras"])


def retune(folder):
    folder.tensors["head.calibration.offset"] -= 3


@pytest.mark.parametrize(
    ("stage", "change", "lapses"),
    [
        ("via", retune, True),
        ("via", lambda folder: folder.config["thresholds"].update(negative=0.5), True),
        ("detector", lambda folder: folder.config.update(crop_margin=0.2), True),
        ("device", lambda folder: folder.tensors["head.radii"].fill(1000), True),
        ("cervix_type", retune, False),
    ],
)
def test_a_change_shows_in_the_hash_and_ends_the_validation_that_rested_on_it(models, screener, stage, change, lapses):
    rewrite(models / FOLDERS[stage], stage, change)
    changed = Screener.from_pretrained(models)
    assert {name for name in FOLDERS if changed.hashes[name] != screener.hashes[name]} == {stage}
    assert validated(screener) and validated(changed) != lapses
    stamp_validation(open_folders(models))
    assert validated(Screener.from_pretrained(models))


def test_the_ranges_and_the_graphs_count_in_the_hash(screener):
    for stage, name in (("encoder", "runtime.ranges"), ("encoder", "runtime.trunk"), ("via", "runtime.head")):
        folders = open_folders()
        folders[stage].tensors[name] = folders[stage].tensors[name] + 1
        assert fingerprint(folders.values())["via"] != screener.hashes["via"], name


def test_a_constant_in_place_of_via_gives_no_negative_result(screener, caplog):
    distances = [0.5 if camera["via_validated"] else 9 for camera in screener.configs["device"]["cameras"]]
    replaced = Screener.from_pretrained(via=lambda photo, box: {"via_score": 0.0})
    assert "validated with another via model" in caplog.text
    stages = scripted_screener(camera_distances=distances, via_score=0.0).stages
    original, constant = (Screener(stages, each.configs, {})(drawing(), acetic=True) for each in (screener, replaced))
    assert original.device.via_validated and not constant.device.via_validated
    assert (constant.via.reading, constant.via.result) == ("negative", "indeterminate")
