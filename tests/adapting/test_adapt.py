import numpy as np
import pandas as pd
import pytest
import torch

from cervix_models import Screener
from cervix_models.adapting.refit import Examples, Layer, read_layer, write_layer
from cervix_models.adapting.trials import meets_the_bar, try_type, try_via, value
from cervix_models.cli import main
from cervix_models.data.targets import via_class
from cervix_models.networks.backbone import Features
from cervix_models.networks.heads import TypeHead, ViaHead
from cervix_models.photos.reading import read_photo
from cervix_models.sheets import read_labels
from tests.support import drawing

LIMITS = {"negative": 0.3, "positive": 0.6, "suspicious": 0.5}
OLD = Layer(np.eye(20)[:1] * 4, np.zeros(1))


def clinic(signal_in, shift=0.0, shots=1):
    """80 women whose label shows in one feature, or in none."""
    rng = np.random.default_rng(1)
    labels, features = np.arange(80) % 2, rng.normal(size=(80, 20))
    if signal_in is not None:
        features[:, signal_in] += 4 * labels - 2 + shift
    return Examples(features.repeat(shots, 0), labels.repeat(shots), pd.Series(np.arange(80).repeat(shots)))


def trial_of(examples):
    return try_via(OLD, LIMITS, examples, np.zeros(len(examples.labels)))


@pytest.mark.parametrize("examples", [clinic(0, shift=-2), clinic(5)])
def test_a_shifted_camera_is_refitted_and_validated(examples):
    trial = trial_of(examples)
    assert trial.layer is not None and not meets_the_bar(trial.before) and meets_the_bar(trial.after)


def test_the_old_head_stays_where_the_new_is_no_better():
    trial = trial_of(clinic(0))
    assert trial.layer is None and trial.thresholds == LIMITS and meets_the_bar(trial.chosen)


def test_meaningless_labels_are_not_validated_even_with_repeat_shots():
    trial = trial_of(clinic(None, shots=3))
    assert value(trial.after, "auc") < 0.65 and not meets_the_bar(trial.chosen)


def test_types_are_refitted():
    labels = np.arange(60) % 3
    features = np.random.default_rng(0).normal(size=(60, 6)) + 4 * np.eye(6)[labels + 3]
    trial = try_type(Layer(np.eye(6)[:3], np.zeros(3)), Examples(features, labels, pd.Series(range(60))))
    assert value(trial.before, "accuracy") < 0.5 < 0.9 < value(trial.after, "accuracy")


@pytest.mark.parametrize(("head", "outputs", "name"), [(ViaHead, 1, "via_score"), (TypeHead, 3, "type_probabilities")])
@pytest.mark.parametrize("members", [0, 4])
@torch.no_grad()
def test_a_layer_is_what_its_head_computes(head, outputs, name, members):
    head, tokens = head(32, members).eval(), torch.randn(2, 17, 32)
    head.calibration.slope.fill_(0.7)
    features = Features(tokens, tokens, tokens, tokens)
    pooled, layer = head.pool.pooled(features).flatten(1).numpy(), read_layer(head, outputs)
    for _ in range(2):
        expected = layer.probabilities(pooled)[:, -outputs:]
        np.testing.assert_allclose(head(features)[name].reshape(2, -1), expected, atol=1e-5)
        layer = Layer(-2 * layer.weight, layer.bias + 1)
        write_layer(head, layer)


@pytest.mark.parametrize(
    ("columns", "message"),
    [(["file_name", "via", "patient"], "needs 20: add 17 more"), (["file_name", "via"], "no patient")],
)
def test_a_sheet_that_cannot_validate_is_refused(tmp_path, capsys, columns, message):
    rows = pd.DataFrame({"file_name": [f"{index}.jpg" for index in range(30)], "patient": range(30)})
    for name in rows.file_name:
        drawing((64, 48)).save(tmp_path / name)
    rows.assign(via=["positive"] * 3 + ["negative"] * 27)[columns].to_csv(tmp_path / "labels.csv", index=False)
    assert main(["adapt", str(tmp_path), "--labels", str(tmp_path / "labels.csv"), "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_adapting_registers_the_camera_and_writes_a_card(data, screener, tmp_path):
    rows = read_labels(data / "cervix")
    rows = rows[(rows.split == "validation") & (via_class(rows) >= 0) & rows.source.str.startswith("iarc")].head(70)
    folder = tmp_path / "clinic"
    folder.mkdir()
    rows = rows.assign(file_name=[f"{index}.jpg" for index in rows.index])
    for row in rows.itertuples():  # a camera with a coarse sensor and heavy compression
        read_photo(row.path).image.resize((320, 240), 0).save(folder / row.file_name, quality=30)
    rows[["file_name", "patient", "via", "impression"]].to_csv(folder / "labels.csv", index=False)
    arguments = [
        "adapt",
        str(folder),
        "--labels",
        str(folder / "labels.csv"),
        "--out",
        str(tmp_path / "out"),
        "--camera",
        "<Ward>",
    ]
    assert main(arguments) == 0
    card = (tmp_path / "out/README.md").read_text()
    assert "| AUC |" in card and r"\<Ward\>" in card and rows.patient.iloc[0] not in card
    reports = Screener.from_pretrained(tmp_path / "out")(sorted(folder.glob("*.jpg"))[:20])
    cameras = [report.device for report in reports if report.device]
    assert np.mean([camera.name == "<Ward>" and camera.familiar for camera in cameras]) >= 0.8
    assert main(arguments) == 2  # the folder now holds a model
