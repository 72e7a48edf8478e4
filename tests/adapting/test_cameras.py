"""Whole runs on drawn numbers, in place of what the networks make of photographs."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch

from cervix_models import CervixError
from cervix_models.adapting import run
from cervix_models.adapting.camera import register
from cervix_models.adapting.refit import read_layer
from cervix_models.adapting.trials import TypeTrial
from cervix_models.imaging.duplicates import fingerprint
from cervix_models.imaging.hashing import picture_hashes
from cervix_models.networks.loading import load_head
from cervix_models.networks.probes import DeviceHead
from cervix_models.screening.loading import open_folders
from cervix_models.storage.model_folder import bundled_models
from cervix_models.storage.model_folder import fingerprint as model_hashes
from cervix_models.storage.training_record import RECORD, read_record, write_record
from cervix_models.storage.validation import valid_cameras
from tests.support import mottled

ABNORMAL = np.arange(90) < 30


@pytest.fixture
def adapt(tmp_path, monkeypatch):
    shutil.copytree(bundled_models(), tmp_path / "bundled")
    write_record(tmp_path / "bundled/via", picture_hashes(fingerprint(mottled(9000))[None]))
    (tmp_path / "photos").mkdir()
    for index in range(90):
        (tmp_path / f"photos/{index}.jpg").touch()

    def adapt(
        name,
        start="bundled",
        camera=0,
        shift=0,
        gap=8,
        pictures=range(90),
        pixels="640 x 480",
        away=60,
        spread=0.7,
        **sheet,
    ):
        """`camera` picks the direction in which a photograph's style lies `away` from the bundled cameras'."""

        def examine(screener, heads, paths):
            rng, layer, width = np.random.default_rng(0), read_layer(heads["via"], 1), len(heads["device"].origin)
            logits = gap * (ABNORMAL - 0.5) + shift + rng.uniform(-1, 1, 90)
            places = rng.normal(0, spread, (90, width)) + away * np.eye(width)[np.broadcast_to(camera, 90)]
            seen = {
                "via_features": list(np.outer(logits - layer.bias, layer.weight / np.square(layer.weight).sum())),
                "place": list(places.astype(np.float32)),
                "fingerprint": [fingerprint(mottled(seed)) for seed in pictures],
            }
            return pd.DataFrame(seen).assign(unused=None, suspicion=0, pixels=pixels)

        monkeypatch.setattr(run, "examine", examine)
        rows = pd.DataFrame({"file_name": [f"{index}.jpg" for index in range(90)], "patient": range(90)})
        rows = rows.assign(**{"via": np.where(ABNORMAL, "positive", "negative")} | sheet)
        rows.to_csv(tmp_path / "photos/labels.csv", index=False)
        out = tmp_path / f"{start}+{name}"
        try:
            return run.adapt(tmp_path / "photos", None, out, name, tmp_path / start)
        except CervixError:
            assert not out.exists()
            raise

    return adapt


def validated(folder):
    folders = open_folders(folder)
    cameras = valid_cameras(folders["device"].config, model_hashes(folders.values()))
    return {camera["name"] for camera in cameras if camera["via_validated"]}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"camera": ABNORMAL * 1}, "camera alone predicts the label. By their camera's style"),
        ({"camera": (np.arange(90) >= 75) * 1}, "has 0 abnormal and 15 normal women"),
        ({"camera": ABNORMAL * 1, "away": 3}, "colour and grain tell"),
        ({"pixels": np.where(ABNORMAL, "1600 x 1200", "640 x 480")}, "1600 x 1200 has 30 abnormal and 0 normal"),
        ({"source": np.where(ABNORMAL, "Nikon", "Tecno")}, "By the sheet's source, Tecno has 0 abnormal"),
        ({"Camera": ["Nikon", "NIKON"] * 43 + ["Tecno"] * 4}, r"names 2 cameras \(Nikon, Tecno\)"),
        ({"camera": (np.arange(90) >= 82) * 1, "away": 7}, "8 women look like another camera's, and 0 .*: 82.jpg"),
        ({"pictures": [*range(89), 3]}, "two codes.*3.jpg and 89.jpg"),
        ({"pictures": [*range(89), 9000]}, r"learnt from 1 of these photographs \(89.jpg\)"),
        (
            {"histology": [""] * 40 + ["invasive"] + [""] * 49},
            "cancer is read as negative.*40.jpg",
        ),
        (
            {"via": ["positive"] * 30 + ["negative"] * 59 + [""], "histology": [""] * 89 + ["invasive"]},
            "cancer is read as negative.*89.jpg",
        ),
    ],
)
def test_what_would_fool_the_bar_is_refused(adapt, fault, message):
    with pytest.raises(CervixError, match=message):
        adapt("A", **fault)


def test_a_second_camera_keeps_the_first(adapt, tmp_path):
    assert "read with a refitted VIA head" in adapt("A", shift=-6)
    assert validated(tmp_path / "bundled+A") == {"A"}
    new = range(100, 190)
    assert "threshold of the camera's own" in adapt("B", "bundled+A", camera=1, shift=-6, pictures=new)
    assert validated(tmp_path / "bundled+A+B") == {"A", "B"}
    first, second = (tmp_path / name for name in ("bundled+A", "bundled+A+B"))
    for file in ("via/model.safetensors", "cervix-type/model.safetensors"):
        assert (first / file).read_bytes() == (second / file).read_bytes()
    before, after = (json.loads((each / "via/config.json").read_bytes())["thresholds"] for each in (first, second))
    assert after == before | {"negative on B": after["negative on B"]}
    assert "adapted to A" in (second / "README.md").read_text(encoding="utf-8")

    (first / "README.md").write_text("Private notes")  # a card is published
    assert "is not validated" in adapt("C", "bundled+A", camera=1, gap=0, pictures=new)
    assert "Private" not in (tmp_path / "bundled+A+C/README.md").read_text(encoding="utf-8")
    assert validated(tmp_path / "bundled+A+C") == {"A"}
    with pytest.raises(CervixError, match="could pass for 'A'"):
        adapt("D", "bundled+A", gap=0, pictures=new)
    with pytest.raises(CervixError, match="another name"):
        adapt("A", "bundled+A", camera=1, pictures=new)
    with pytest.raises(CervixError, match="already learnt from 90"):
        adapt("A", "bundled+A")


def test_a_wider_camera_that_would_take_the_firsts_photographs_is_its_neighbour(adapt, tmp_path):
    """None of its own photographs lies nearer to the first, yet all of the first's lie nearer to it."""
    wider = {"start": "bundled+A", "spread": 0.8, "pictures": range(100, 190)}
    adapt("A")
    adapt("B", shift=3, gap=14, **wider)
    limits = json.loads((tmp_path / "bundled+A+B/via/config.json").read_bytes())["thresholds"]
    assert limits["negative on B"] <= limits["negative on A"]
    with pytest.raises(CervixError, match="could pass for 'A'"):
        adapt("C", gap=0, **wider)
    adapt("A", **wider)
    assert "A" in validated(tmp_path / "bundled+A+A")


def test_a_camera_that_failed_gets_no_negative_results_from_one_like_it(adapt):
    assert "is not validated" in adapt("A", gap=0)
    with pytest.raises(CervixError, match="cannot be told from 'A', which is not validated"):
        adapt("B", "bundled+A", spread=0.8, pictures=range(100, 190))


def test_a_camera_is_not_replaced_for_want_of_a_name(adapt):
    assert "adapted to This clinic's camera" in adapt(None)
    with pytest.raises(CervixError, match="Name this one with --camera"):
        adapt(None, "bundled+None", pictures=range(100, 190))


def test_a_refit_is_not_checked_on_its_own_photographs_where_the_models_had_no_record(adapt, tmp_path):
    (tmp_path / "bundled/via" / RECORD).unlink()
    adapt("A", shift=-6)
    assert read_record(tmp_path / "bundled+A/via") is None
    with pytest.raises(CervixError, match="already learnt from 90"):
        adapt("A", "bundled+A")


def test_a_new_type_head_ends_the_bundled_cameras_validation(adapt, tmp_path, monkeypatch):
    monkeypatch.setattr(run, "choose", lambda trials: trials[0])
    adapt("A")
    assert validated(tmp_path / "bundled+A") == {"A", *validated(tmp_path / "bundled")}
    layer = read_layer(load_head(open_folders(tmp_path / "bundled")["cervix_type"]), 3)
    monkeypatch.setattr(run, "_try_type", lambda rows, head: TypeTrial({}, {}, layer, []))
    adapt("B")
    assert validated(tmp_path / "bundled+B") == {"B"}


def test_varied_photographs_do_not_take_in_a_known_cameras():
    rng, head = np.random.default_rng(0), DeviceHead(400, 1)
    head.radii.fill_(21)
    places, theirs = rng.normal(0, 1.4, (60, 400)) + 12 * np.eye(400)[0], rng.normal(size=(200, 400))
    register(head, [{"name": "Old", "via_validated": False}], "New", places.astype(np.float32), pd.Series(range(60)))
    distances = torch.cdist(torch.tensor(theirs).float(), head.centres) / head.radii
    assert (distances.argmin(1) == 1).float().mean() < 0.05
