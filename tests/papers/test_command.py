"""`cervix paper` round a method that needs no training: a VIA score from how pale the crop is."""

import json
import sys
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Literal

import numpy as np
import pytest
import torch
from matplotlib.figure import Figure

from cervix_models import CervixError, Screener
from cervix_models.cli import main
from cervix_models.networks.tracing import trace
from cervix_models.papers import running
from cervix_models.papers.contract import Outcome, option
from cervix_models.papers.ivanet import settings
from cervix_models.preprocessing import WHOLE_FRAME, crop
from cervix_models.storage.model_folder import ModelFolder, write_model
from tests.support import BOX, drawing


@dataclass(frozen=True)
class Settings:
    level: int = option(195, "grey level from which a pixel is 100% pale")
    sizes: tuple[int, ...] = option((1,), "")
    kind: Literal["a", "b"] = option("a", "")
    loud: bool = option(True, "")
    limit: float | None = option(None, "")


class Paleness(torch.nn.Module):
    def forward(self, pixels):
        return (pixels[..., 1].float() > 195).float().mean((1, 2))


def run(study, chosen):
    graph = trace(Paleness(), {"pixels": torch.zeros(1, 64, 64, 3, dtype=torch.uint8)}, ["via_score"])
    config = {"image_size": 64, "crop_margin": 0, "trusted_findings": []}
    config["thresholds"] = {"negative": 0.5, "positive": 0.6, "suspicious": 1}
    return Outcome(graph, config, {"A | B": [{"Share": np.float32(0.5), "Unknown": np.nan}]}, {"blank": Figure()})


STAGE = SimpleNamespace(
    prepare=lambda photo, box, config: {"pixels": crop(photo.image, WHOLE_FRAME, config["image_size"])[None]},
    interpret=lambda outputs, photo, box, config: {"via_score": outputs["via_score"].item()},
)


@pytest.fixture
def paper(drawn_data, tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "Settings", Settings)
    monkeypatch.setitem(sys.modules, "cervix_models.papers.ivanet.experiment", SimpleNamespace(run=run))
    monkeypatch.setitem(sys.modules, "cervix_models.papers.ivanet.stage", STAGE)
    return lambda *more: main(["paper", "ivanet", "--data", str(drawn_data), "--out", str(tmp_path / "out"), *more])


@pytest.fixture
def uncompared(paper, monkeypatch):
    """Runs the command with a comparison that is interrupted."""

    def interrupt(*_):
        raise KeyboardInterrupt

    def interrupted(*more):
        with monkeypatch.context() as patch:
            patch.setattr(running, "compare", interrupt)
            assert paper(*more) == 130

    return interrupted


def test_a_failed_comparison_keeps_the_model_and_can_be_redone(paper, uncompared, tmp_path, capsys):
    out = tmp_path / "out"
    assert paper("--compare-only") == 2 and "Train it first" in capsys.readouterr().err
    uncompared("--sizes", "2", "3", "--kind", "b", "--no-loud", "--limit", "0.5", "--seed", "7")
    assert "Not yet measured" in (out / "README.md").read_text()
    weights = (out / "model.safetensors").read_bytes()

    assert paper("--compare-only") == 0
    record = json.loads((out / "metrics.json").read_bytes())
    assert record["settings"] == {"level": 195, "sizes": [2, 3], "kind": "b", "loud": False, "limit": 0.5}
    assert (record["seed"], record["tables"]["A | B"]) == (7, [{"Share": 0.5, "Unknown": None}])
    assert record["comparison"]["test"]["VIA AUC"]["method"]["value"] > 0.95  # the pale patch is the label
    assert record["comparison"]["test"]["VIA AUC"]["default"]["women"] == 15
    assert "Not yet measured" not in (out / "README.md").read_text()
    assert (out / "model.safetensors").read_bytes() == weights


@pytest.mark.parametrize("name", ["notes.txt", "config.json", "mine.svg"])
def test_a_folder_with_other_files_is_never_replaced(paper, tmp_path, capsys, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("mine")
    assert paper() == 2 and "Give --out a new folder" in capsys.readouterr().err
    assert (tmp_path / "out" / name).read_text() == "mine"


def test_a_rerun_replaces_the_folder_whole_or_not_at_all(paper, uncompared, tmp_path, monkeypatch):
    uncompared()
    uncompared("--seed", "1")
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    def full_disk(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(Figure, "savefig", full_disk)
    assert paper("--seed", "2") == 2
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_a_missing_extra_is_named(paper, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "cervix_models.papers.ivanet.experiment", None)
    assert paper() == 2 and 'pip install ".[papers]"' in capsys.readouterr().err


def test_a_papers_via_model_never_gives_a_negative_result(uncompared, tmp_path):
    uncompared()
    report = Screener.from_pretrained(
        detector=lambda photo, box: {"box": BOX, "confidence": 1, "blur_probability": 0},
        encoder=lambda photo, box: {"cervix_probability": 1, "stain_probabilities": [1, 0, 0]},
        device=lambda photo, box: {"camera_distances": [0.5, 9, 9]},  # the bundled models' validated camera
        cervix_type=lambda photo, box: {"type_probabilities": [1, 0, 0]},
        via=tmp_path / "out",
    )(drawing(), acetic=True)
    assert (report.via.reading, report.via.result) == ("negative", "indeterminate")
    assert [reason.code for reason in report.reasons] == ["camera_not_validated"]
    assert report.via.findings.acetowhite is None and report.evidence.via_map is None


def test_a_config_that_does_not_fit_the_graph_stops_the_start(uncompared, tmp_path):
    uncompared()
    saved = ModelFolder(tmp_path / "out", "via", or_method=True)
    write_model(saved.path, saved.config | {"image_size": 32}, saved.tensors)
    with pytest.raises(CervixError, match="do not work together"):
        Screener.from_pretrained(via=saved.path)
