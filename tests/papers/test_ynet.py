from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, jaccard_score

from cervix_models.base.errors import CervixError
from cervix_models.base.stages import MASKS
from cervix_models.papers.ynet import experiment, severity, stage, training
from cervix_models.papers.ynet.baselines import BASELINES, Baseline
from cervix_models.papers.ynet.lesions import Lesions
from cervix_models.papers.ynet.network import YNet
from cervix_models.papers.ynet.overlap import choose_threshold, placed_iou, score
from cervix_models.papers.ynet.settings import Settings
from cervix_models.preprocessing import WHOLE_FRAME

SMALL = Settings(image_size=32, width=4, skin_epochs=20, cervix_epochs=10, clustering_epochs=3, batch_size=4)
SMALL = replace(SMALL, learning_rate=4e-3, clustering_rate=1e-4, augment=True)


@pytest.fixture
def model():
    torch.manual_seed(0)
    return YNet(32, 4, 4, 0.5).eval()


@pytest.fixture
def pixels():
    """Four groups of colour that touch."""
    rng = np.random.default_rng(0)
    colours = np.repeat(rng.uniform(70, 180, (4, 3)), 8, 0) + rng.normal(0, 12, (32, 3))
    return np.tile(colours[:, None, None], (1, 32, 32, 1)).astype(np.uint8)


def test_the_decoder_sees_the_deepest_level_only_through_four_numbers(model, pixels):
    code, skips = model.encoder(torch.tensor(pixels[:1]))
    assert code.shape == (1, 4)
    assert [skip.shape[1:] for skip in skips] == [(4, 32, 32), (8, 16, 16), (16, 8, 8), (32, 4, 4)]
    assert not torch.allclose(model.decoder(code, skips), model.decoder(code + 1, skips))


def test_clusters_start_as_k_means_and_leave_the_masks_alone(model, pixels):
    labels = KMeans(4, n_init=20, random_state=0).fit_predict(training.codes(model, pixels))
    before = model(torch.tensor(pixels))["lesion"]
    training.start_clusters(model, pixels, 0)
    assert adjusted_rand_score(labels, training.assignments(model, pixels).argmax(1)) == 1
    distances = model.clustering.squared_distances(torch.tensor(training.codes(model, pixels)))
    assert distances.amin(1).mean().item() == pytest.approx(1, rel=1e-3)
    assert torch.allclose(model(torch.tensor(pixels))["lesion"], before, atol=1e-5)


def test_tuning_sharpens_the_clusters_and_spares_the_decoder(model, pixels, tmp_path):
    training.start_clusters(model, pixels, 0)
    before, decoder = training.assignments(model, pixels), model.decoder.expand.weight.clone()
    training.tune_clusters(model, pixels, replace(SMALL, clustering_epochs=6, batch_size=16), tmp_path / "run", 0)
    assert training.assignments(model, pixels).max(1).mean() > before.max(1).mean() + 0.005
    assert torch.equal(model.decoder.expand.weight.cpu(), decoder)


def test_a_mask_turns_with_its_picture():
    mask = np.zeros((8, 8), np.uint8)
    mask[:2, :5] = 255
    views = [training.augmented(np.dstack([mask] * 3), mask, np.random.default_rng(seed)) for seed in range(60)]
    assert all(np.array_equal(picture[..., 1] > 127, turned > 127) for picture, turned in views)
    assert len({turned.tobytes() for _, turned in views}) == 8


def test_overlap_is_scikit_learns_jaccard_score():
    rng = np.random.default_rng(0)
    probabilities, truth = rng.random((12, 20), np.float32), rng.random((12, 20)) > 0.6
    overlap = placed_iou(probabilities, WHOLE_FRAME, Image.fromarray(truth).convert("L"), 0.3)
    assert overlap == pytest.approx(jaccard_score(truth.ravel(), probabilities.ravel() > 0.3))


def test_a_lesion_outside_the_crop_counts_as_missed(tmp_path):
    mask = Image.new("1", (40, 20))
    mask.paste(1, (10, 0, 30, 20))
    mask.save(tmp_path / "mask.png")
    rows = pd.DataFrame({"split": ["validation", "test"], "patient": ["a", "b"], "region": [(0.5, 0, 1, 1)] * 2})
    rows = rows.assign(lesion_mask=str(tmp_path / "mask.png"), source="one", via_class=1)
    lesions = Lesions(rows, np.zeros((2, 4, 4, 3), np.uint8), np.full((2, 4, 4), 255, np.uint8))
    row, _ = score(lambda pixels: np.ones(pixels.shape[:3], np.float32), lesions)
    assert (row["IoU"]["value"], row["Dice"]["value"]) == (0.3333, 0.5)  # columns 10-30 against 20-40


def test_false_outlines_raise_the_threshold():
    masks = np.array([[[255, 0]], [[0, 0]]], np.uint8)
    drawn = np.array([[[0.9, 0.0]], [[0.55, 0.55]]])
    assert choose_threshold(lambda _: drawn, Lesions(pd.DataFrame(), masks, masks)) == (0.6, 1.0)


def test_only_negatives_from_a_source_with_masks_teach_an_empty_mask():
    rows = pd.DataFrame({"source": list("aaab"), "lesion_mask": ["m", None, None, None], "via_class": [1, 0, 1, 0]})
    assert Lesions(rows, np.zeros(4), np.zeros(4)).teachable.rows.index.tolist() == [0, 1]


@pytest.mark.parametrize(("in_test", "expected"), [([7, 7, 2, 2], 1), ([7, 2, 7, 2], 0.5), ([2, 2, 7, 7], 0)])
def test_clusters_are_ranked_on_training_rows_alone(in_test, expected):
    rows = pd.DataFrame({"split": ["train"] * 4 + ["test"] * 4, "patient": range(8)})
    known = pd.DataFrame({"severe": [0.0, 0, 1, 1] * 2, "unlabelled": np.nan})
    (row,) = severity.trait_table(rows, known, np.array([7, 7, 2, 2, *in_test]))
    assert row["AUC of the cluster"]["value"] == expected


@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_trains_on_the_papers_batch_of_one(name):
    with torch.device("meta"):
        logits = BASELINES[name]().train().logits(torch.zeros(1, 512, 512, 3, dtype=torch.uint8))
    assert logits.shape == (1, 1, 512, 512)


def test_only_the_lesion_is_assessed():
    outputs = {"lesion": np.full((1, 8, 8), 0.75), "cluster_probabilities": np.eye(4)[:1]}
    masks = dict(zip(MASKS, stage.interpret(outputs, None, WHOLE_FRAME, {})["masks"], strict=True))
    assert (masks.pop("lesion") == 0.75).all()
    assert np.isnan(list(masks.values())).all()


@pytest.mark.parametrize("wrong", [{"image_size": 100}, {"clusters": 1}, {"dropout": 1}, {"learning_rate": np.nan}])
def test_a_senseless_option_is_named(wrong):
    with pytest.raises(CervixError, match="--" + next(iter(wrong)).replace("_", "-")):
        Settings(**wrong)


def test_missing_masks_stop_the_run_before_training(drawn_study, tmp_path):
    with pytest.raises(CervixError, match="lesion_mask in the test split"):
        experiment.run(replace(drawn_study, test_rows=drawn_study.test_rows.assign(lesion_mask=None)), SMALL)
    drawn_study.bench.data = tmp_path
    with pytest.raises(CervixError, match="--skin-epochs 0"):
        experiment.run(drawn_study, SMALL)
    assert not any(drawn_study.checkpoints.iterdir())


def test_it_learns_both_sets_of_lesions(drawn_study, monkeypatch):
    monkeypatch.setattr(experiment, "BASELINES", {"Pixel by pixel": lambda: Baseline(torch.nn.Conv2d(3, 1, 1))})
    outcome = experiment.run(drawn_study, SMALL)
    for name in ("skin", "cervix"):
        ious = {row["Model"]: row["IoU"]["value"] for row in outcome.tables[f"Segmentation: {name}"]}
        assert ious["Y-Net autoencoder"] > max(0.6, ious["The average mask, whatever the picture"] + 0.1)
        assert "Pixel by pixel" in ious
    assert "VIA abnormal" in {row["Trait"] for row in outcome.tables["Do the clusters follow severity: cervix"]}
    assert outcome.config["thresholds"].keys() == {"lesion"}
