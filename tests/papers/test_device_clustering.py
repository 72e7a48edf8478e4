import itertools
import shutil
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch import nn

from cervix_models import CervixError
from cervix_models.data.rows import photographs
from cervix_models.metrics.clusters import clustering_accuracy, matched_counts
from cervix_models.papers.device_clustering import experiment, network, stage
from cervix_models.papers.device_clustering.autoencoders import dcec_autoencoder, dec_autoencoder, feature_autoencoder
from cervix_models.papers.device_clustering.cameras import name_cameras
from cervix_models.papers.device_clustering.devices import device_rows, row_weights
from cervix_models.papers.device_clustering.features import resnet50
from cervix_models.papers.device_clustering.fitting import Trainer, encode
from cervix_models.papers.device_clustering.scores import dunn_index, inertia
from cervix_models.papers.device_clustering.settings import Settings
from cervix_models.papers.running import open_study

CASTS = {"mobileodt": "red", "iarc_via": "blue", "jhpiego": "white"}
SHORT = Settings(
    image_size=32,
    pretrained=False,
    resnet_epochs=150,
    vgg_epochs=5,
    batch_size=32,
    starts=3,
    iterations=40,
    update_interval=20,
    baseline_size=8,
    baseline_epochs=15,
    baseline_iterations=10,
)


@pytest.mark.parametrize("clusters", [1, 2, 3, 4])
def test_accuracy_is_the_best_of_all_one_to_one_mappings(clusters):
    rng = np.random.default_rng(clusters)
    devices, found = rng.integers(3, size=40), rng.integers(clusters, size=40)
    best = max(np.mean(np.array(mapping)[found] == devices) for mapping in itertools.permutations(range(4)))
    assert clustering_accuracy(devices, found) == pytest.approx(best)


def test_confusion_puts_each_cluster_under_its_device():
    counts = matched_counts(list("aaabbc"), [2, 2, 0, 0, 0, 1])
    assert counts.to_numpy().tolist() == [[2, 1, 0], [0, 2, 0], [0, 0, 1]]
    assert list(counts.columns) == list(counts.index) == list("abc")


def test_inertia_and_dunn_index_match_a_hand_worked_example():
    points, clusters = np.array([[0.0, 0], [0, 2], [3, 6], [3, 10]]), np.array([0, 0, 1, 1])
    assert inertia(points, np.array([[0, 1], [3, 8]]), clusters) == 1 + 1 + 4 + 4
    assert dunn_index(points, clusters) == pytest.approx(5 / 4)
    assert dunn_index(points, np.zeros(4, int)) is None


def test_the_autoencoders_have_the_published_shapes():
    def widths(model):
        return [len(weight) for weight in model.encoder.parameters() if weight.ndim > 1]

    assert widths(feature_autoencoder(2048, Settings().code_width)) == [100]
    assert widths(dec_autoencoder(8)) == [500, 500, 2000, 10]
    assert widths(dcec_autoencoder(8)) == [32, 64, 128, 10]


def test_balance_lets_k_means_find_a_rare_device(tmp_path):
    devices = pd.Series(["common"] * 400 + ["rare"] * 4)
    points = np.r_[np.linspace(-1, 1, 400), [3] * 4][:, None]
    balanced, plain = (
        Trainer(row_weights(devices, balance), 2, Settings(), tmp_path).k_means(points) for balance in (True, False)
    )
    assert balanced.max() == pytest.approx(3) and plain.max() < 1


def test_joint_tuning_sharpens_the_clusters_and_stops_when_they_settle(tmp_path):
    truth = np.arange(60) % 3
    points = (np.eye(3)[truth] + np.random.default_rng(0).normal(0, 0.05, (60, 3))).astype(np.float32)
    trainer = Trainer(np.full(60, 1 / 60), 3, Settings(learning_rate=0.02), tmp_path)
    encoder = trainer.pretrain("first", lambda: feature_autoencoder(3, 4), points, 100, 60).encoder
    layer = trainer.layer(encode(encoder, points))
    before = encode(nn.Sequential(encoder, layer), points)
    assert trainer.refine("second", encoder, layer, points, 1000) == 100
    after = encode(nn.Sequential(encoder, layer), points)
    assert after.max(1).mean() > before.max(1).mean() + 0.05
    assert clustering_accuracy(truth, after.argmax(1)) == 1


def test_cameras_get_distinct_names():
    cameras = name_cameras(pd.Series(list("aaab")), np.array([0, 1, 2, 2]), np.array([1, 1, 1, 3]), 4)
    assert [camera["name"] for camera in cameras] == ["a, group 1", "a, group 2", "b", "Empty cluster"]


def _with_rows(study, change):
    study.bench.rows = change(study.bench.rows)
    return replace(study, test_rows=change(study.test_rows))


def test_the_iarc_banks_are_one_device_and_only_one_is_scored(drawn_study):
    rows = device_rows(_with_rows(drawn_study, lambda rows: rows.replace({"source": {"jhpiego": "iarc_colposcopy"}})))
    assert rows.train.source.nunique() == 3 and rows.train.device.nunique() == 2
    assert set(rows.test.source) == {"mobileodt", "iarc_via"}


def test_one_device_is_refused_before_training(drawn_study):
    with pytest.raises(CervixError, match="`source` column"):
        experiment.run(_with_rows(drawn_study, lambda rows: rows.assign(source="clinic")), SHORT)


@pytest.mark.parametrize(
    "name, value", [("starts", 0), ("image_size", 16), ("baseline_size", 30), ("tolerance", 1), ("tolerance", np.nan)]
)
def test_senseless_options_are_refused(name, value):
    with pytest.raises(CervixError, match=name.replace("_", "-")):
        Settings(**{name: value})


def _louder_resnet(pretrained):
    """Random weights give features a tenth the size of ImageNet's, too faint for a short training to encode."""
    backbone = resnet50(pretrained)
    backbone.bn1.weight.mul_(10)
    return backbone


@pytest.fixture(scope="module")
def trained(drawn_data, tmp_path_factory):
    """The drawn sources differ mostly outside the crop, so each gets a colour cast, as from a camera of its own."""
    data = shutil.copytree(drawn_data / "cervix", tmp_path_factory.mktemp("cameras") / "cervix")
    for row in pd.read_csv(data / "metadata.csv").itertuples():
        with Image.open(data / row.file_name) as image:
            cast = Image.blend(image, Image.new("RGB", image.size, CASTS[row.source]), 0.8)
        cast.save(data / row.file_name)
    study = open_study(data.parent, data.parent / "checkpoints")
    torch.manual_seed(0)
    with patch.object(experiment, "resnet50", _louder_resnet):
        return study, experiment.run(study, SHORT)


def test_a_short_training_finds_the_drawn_cameras(trained):
    rows = [row for table in trained[1].tables.values() for row in table if "Method" in row]
    accuracy = {row["Method"]: row["Hold-out ACC"] for row in rows}
    for method in ("ResNet50 + encoder + k-means", "Encoder and clustering layer jointly (k-means start)", "DEC"):
        assert accuracy[method] >= 0.9, method


def test_the_stage_holds_nearly_all_validation_photographs_within_its_radii(trained):
    study, outcome = trained
    rebuilt, rows, distances = network.build(outcome.config), study.bench.validation, []
    rebuilt.load_state_dict(outcome.model.state_dict())
    for photo, box in zip(photographs(rows), study.bench.boxes(rows), strict=True):
        with torch.no_grad():
            outputs = rebuilt(torch.tensor(stage.prepare(photo, box, outcome.config)["pixels"]))
        numbers = stage.interpret({name: value.numpy() for name, value in outputs.items()}, photo, box, outcome.config)
        distances.append(numbers["camera_distances"])
    assert numbers["camera_features"].shape == (100,)
    assert 0.85 <= np.mean(np.min(distances, 1) <= 1) < 1
    assert clustering_accuracy(rows.source, np.argmin(distances, 1)) >= 0.9
    assert [camera["via_validated"] for camera in outcome.config["cameras"]] == [False] * 3
