import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.metrics import accuracy_score, f1_score, recall_score, roc_auc_score

from cervix_models.base.errors import CervixError
from cervix_models.papers.running import open_study
from cervix_models.papers.yolo_blur import experiment
from cervix_models.papers.yolo_blur.labels import balanced, gaussian_blurred, pseudo_labelled
from cervix_models.papers.yolo_blur.samples import Example, draw
from cervix_models.papers.yolo_blur.scoring import detection_table, verdict_figures
from cervix_models.papers.yolo_blur.settings import Settings
from cervix_models.papers.yolo_blur.stage import interpret, prepare
from cervix_models.papers.yolo_blur.sweep import Sweep
from cervix_models.photos.photo import Photo
from cervix_models.photos.reading import read_photo
from cervix_models.runtime.sessions import Graph
from cervix_models.training.yolo import untrained_yolo

RAW = {"blur_calibration": [1, 0]}


def value(cell):
    return float(cell.split()[0])


def test_the_default_network_is_yolov5s6():
    model = untrained_yolo(f"yolov5{Settings().scale}-p6.yaml")
    assert model.stride.tolist() == [8, 16, 32, 64]
    # ultralytics lists 15.3 million for the anchor-free YOLOv5s6.
    assert sum(weight.numel() for weight in model.parameters()) == pytest.approx(15.3e6, rel=0.01)


def test_sigma_is_measured_in_a_1280_px_frame():
    pixels = np.random.default_rng(0).integers(2, size=(15, 20, 3)).repeat(16, 0).repeat(16, 1).astype(np.uint8) * 255
    blurred = gaussian_blurred(Photo(Image.fromarray(pixels), (320, 240)), 20).image
    assert np.abs(blurred - gaussian_filter(pixels.astype(float), (5, 5, 0), mode="mirror")).mean() < 1


def test_a_sweep_worked_by_hand():
    sweep = Sweep(np.array([-1.0, 2, 3, 4]), {"soft": np.array([-3.0, 1]), "far": np.array([-19.0, -18])})
    assert sweep.rates("soft", 0) == {"Accuracy": 0.625, "Sensitivity": 0.5, "Specificity": 0.75}
    assert sweep.peak("soft") == (1.6, 0.875)  # every threshold from 1.1 to 2.0 is as good
    assert sweep.alike() == {"clear": ["soft"], "soft": ["clear"], "far": []}


def test_pseudo_labels_find_the_blurred_drawings(drawn_study):
    rows = pseudo_labelled(drawn_study.test_rows, drawn_study.bench, threshold=-3)
    assert rows.blurry.any()
    assert rows.blurry.equals(rows.usable.eq("no").astype(bool))


def test_balancing_blurs_only_as_many_clear_photographs_as_each_device_lacks():
    rows = pd.DataFrame({"device": ["a"] * 10 + ["b"] * 4, "blurry": [True] * 2 + [False] * 9 + [True] * 3})
    evened = balanced(rows, 21, np.random.default_rng(0))
    assert evened.groupby("device").blurry.sum().to_dict() == {"a": 5, "b": 3}
    assert evened.sigma[rows.blurry].eq(0).all()
    assert evened.sigma.sum() == 3 * 21


@pytest.mark.parametrize("mosaic", [0, 1])
def test_labels_follow_the_cervix_through_augmentation(mosaic):
    image = Image.new("RGB", (200, 100))
    image.paste((255, 0, 0), (20, 30, 100, 90))
    examples, counts = [Example(image, (0.1, 0.3, 0.5, 0.9), True)], []
    for seed in range(20):
        pixels, labels = draw(examples, Settings(image_size=128, mosaic=mosaic), np.random.default_rng(seed))
        red, boxed = pixels[..., 0] > pixels[..., 1] + 40.0, np.zeros((128, 128), bool)
        for blurry, *box in labels:
            centre, sides = 128 * np.reshape(box, (2, 2))
            x0, y0, x1, y1 = np.r_[centre - sides / 2, centre + sides / 2].round().astype(int)
            assert blurry and red[y0:y1, x0:x1].mean() > 0.85
            boxed[y0:y1, x0:x1] = True
        assert (red & ~boxed).mean() < 0.1
        counts.append(len(labels))
    assert max(counts) == (4 if mosaic else 1)


def test_the_stage_reads_the_surest_anchor_or_the_users_box():
    anchors = np.array([[[0.1, 0.1, 0.4, 0.4, 0.6, 0.2], [0.5, 0.5, 0.9, 0.9, 0.05, 0.45]]])
    found = interpret({"anchors": anchors}, None, None, RAW)
    assert found["box"] == (0.1, 0.1, 0.4, 0.4)
    assert (found["confidence"], found["blur_probability"]) == pytest.approx((0.8, 0.25))
    given = interpret({"anchors": anchors}, None, (0.5, 0.5, 1, 1), RAW)
    assert given == {"box": (0.5, 0.5, 1, 1), "confidence": 1, "blur_probability": pytest.approx(0.9)}
    assert interpret({"anchors": anchors * [1, 1, 1, 1, 0.01, 0.01]}, None, None, RAW)["box"] == (0, 0, 1, 1)


def test_the_stage_imports_no_training_library():
    code = "import sys, cervix_models.papers.yolo_blur.stage; print({'torch', 'ultralytics'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_verdict_figures_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    blurry = rng.random(60) < 0.4
    evidence = blurry + rng.normal(0, 0.7, 60)
    called = evidence > 0.5
    figures = verdict_figures(
        pd.DataFrame({"patient": range(60), "blurry": blurry, "evidence": evidence, "called": called})
    )
    expected = {
        "Accuracy": accuracy_score(blurry, called),
        "Sensitivity": recall_score(blurry, called),
        "Specificity": recall_score(~blurry, ~called),
        "F1": f1_score(blurry, called),
        "AUC": roc_auc_score(blurry, evidence),
    }
    assert {name: value(figures[name]) for name in expected} == pytest.approx(expected, abs=0.0051)


def test_map_worked_by_hand_leaves_out_model_labelled_boxes():
    right, wrong, blur = (0, 0, 0.5, 0.5), (0.5, 0.5, 1, 1), [0.9, 0.8, 0.1, 0.99]
    numbers = [
        {"box": box, "confidence": 1, "blur_probability": chance}
        for box, chance in zip([wrong, right, right, wrong], blur, strict=True)
    ]
    rows = pd.DataFrame([right] * 3 + [(np.nan,) * 4], columns=["cervix_x0", "cervix_y0", "cervix_x1", "cervix_y1"])
    rows = rows.assign(patient=range(4), device="a", numbers=numbers, evidence=blur, called=np.greater(blur, 0.5))
    figures = detection_table({"a": rows.assign(blurry=[True, True, False, False])})[0]
    # Blurry: one of two found, at precision 1/2. Clear: the only one found first.
    assert (figures["Labelled boxes"], value(figures["mAP50"])) == (3, pytest.approx((0.25 + 1) / 2, abs=0.0051))


@pytest.mark.parametrize("wrong", [{"image_size": 200}, {"epochs": 0}, {"mosaic": 2}, {"balancing_sigma": 0}])
def test_senseless_settings_are_named(wrong):
    with pytest.raises(CervixError, match=next(iter(wrong)).replace("_", "-")):
        Settings(**wrong)


def test_a_threshold_that_leaves_nothing_clear_stops_before_training(drawn_study):
    with pytest.raises(CervixError, match="scores run from"):
        experiment.run(drawn_study, Settings(threshold=50))
    assert not list(drawn_study.checkpoints.iterdir())


SHORT = {"scale": "n", "image_size": 64, "epochs": 26, "batch_size": 12, "optimiser": "adamw", "learning_rate": 0.003}
EASY = {"threshold": -3, "balancing_sigma": 80, "sweep_sigmas": (21,), "sweep_photographs": 4, "mosaic": 0, "zoom": 0}


@pytest.fixture(scope="module")
def outcome(drawn_data, tmp_path_factory):
    return experiment.run(open_study(drawn_data, tmp_path_factory.mktemp("yolo")), Settings(**SHORT, **EASY))


def test_a_short_run_learns_box_and_blur(outcome):
    figures = outcome.tables["Test rows, balanced with added blur"][-1]
    assert value(figures["Box found"]) > 0.9
    assert value(figures["AUC"]) > 0.8


def test_the_calibrated_stage_ranks_blurred_drawings_above_sharp_ones(outcome, drawn_study):
    graph, chances = Graph(outcome.model), {"yes": [], "no": []}
    for row in drawn_study.test_rows.itertuples():
        photo = read_photo(row.path)
        outputs = graph(**prepare(photo, None, outcome.config))
        chances[row.usable].append(interpret(outputs, photo, None, outcome.config)["blur_probability"])
    assert np.median(chances["yes"]) < np.median(chances["no"])


def test_each_device_is_trained_on_its_own_training_rows_and_tested_on_all(outcome, drawn_study, monkeypatch):
    sizes = []

    def fit(examples, *_):
        sizes.append(len(examples))
        return outcome.model, {"box": [1.0]}

    monkeypatch.setattr(experiment, "fit", fit)
    tables = experiment.run(drawn_study, Settings(**SHORT, **EASY, fewest_photographs=10)).tables
    counts = drawn_study.bench.rows.query("split == 'train'").groupby("source").size()
    assert sizes == [*counts, counts.sum()]
    pairs = [(row["Trained on"], row["Tested on"]) for row in tables["Test rows, as captured"]]
    assert pairs == list(product(["iarc", "jhpiego", "mobileodt", "all devices"], repeat=2))
