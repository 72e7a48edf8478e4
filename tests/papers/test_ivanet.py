from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shap
from scipy.special import expit, logit

from cervix_models.base.errors import CervixError
from cervix_models.papers.ivanet import classifiers, stage
from cervix_models.papers.ivanet.experiment import run
from cervix_models.papers.ivanet.explaining import Explainer, shap_values
from cervix_models.papers.ivanet.export import export, log_odds
from cervix_models.papers.ivanet.settings import Settings
from cervix_models.papers.running import open_study
from cervix_models.papers.saving import save_outcome
from cervix_models.photos.reading import read_photo
from cervix_models.runtime.sessions import Graph
from cervix_models.storage.model_folder import bundled_models
from tests.support import BOX, drawing, scripted_screener

SMALL = Settings(image_size=48, folds=2)


@pytest.fixture(scope="module")
def samples():
    """Six columns on very different scales, of which the second repeats the first."""
    x = np.random.default_rng(0).normal(size=(160, 6))
    x[:, 1] = -x[:, 0]
    return ((x + 3) * 10.0 ** np.arange(-2, 4)).astype(np.float32), x[:, 0] + x[:, 2] * x[:, 3] > 0


@pytest.fixture(scope="module")
def study(drawn_data, tmp_path_factory):
    return open_study(drawn_data, tmp_path_factory.mktemp("ivanet"))


@pytest.fixture(scope="module")
def outcome(study):
    return run(study, SMALL)


@pytest.fixture(scope="module")
def folder(outcome, tmp_path_factory):
    save_outcome(path := tmp_path_factory.mktemp("saved") / "ivanet", "ivanet", outcome, SMALL, 0)
    return path


def test_the_filter_drops_constants_and_repeats_of_kept_columns_only():
    a, b = np.array([1, 1, -1, -1]), np.array([1, -1, 1, -1])
    turned = [a * np.cos(angle) + b * np.sin(angle) for angle in (0, 0.4, 0.8)]  # cos 0.4 = 0.92, cos 0.8 = 0.70
    assert classifiers.uncorrelated(np.transpose([np.ones(4), *turned, -a]), 0.9) == [1, 3]


def test_precision_at_recall_of_a_worked_example():
    rows = pd.DataFrame({"patient": range(9), "score": range(9, 0, -1), "abnormal": [1, 1, 1, 0, 0, 1, 1, 0, 0]})
    assert classifiers.precision_at_recall(rows, 0.8) == pytest.approx((5 / 7, 3))  # better than 4 of 6
    assert classifiers.precision_at_recall(rows, 0.6) == (1, 7)


def test_folds_keep_a_woman_together_and_hold_both_classes():
    women = np.random.default_rng(0).permutation(np.r_[:100, :30])
    rows = pd.DataFrame({"patient": women, "abnormal": women % 4 == 0})
    rows["fold"] = classifiers.patient_folds(rows, 25, 0)
    assert rows.groupby("patient").fold.nunique().max() == 1
    assert rows.groupby("fold").abnormal.nunique().tolist() == [2] * 25


def test_held_out_scores_never_saw_their_own_labels(samples):
    labels = np.random.default_rng(1).random(160) < 0.5
    tree = classifiers.candidates(0)["Decision tree"]
    scores = classifiers.held_out_scores(tree, samples[0], labels, np.arange(160) % 4, 0.9)
    assert np.mean((scores > 0.5) == labels) < 0.65


@pytest.mark.parametrize("name", classifiers.candidates(0))
def test_every_classifier_exports_with_its_filter_z_scores_and_calibration(samples, name):
    features, abnormal = samples
    model = classifiers.fit(classifiers.candidates(0)[name], features[:120], abnormal[:120], 0.9)
    expected = expit(0.7 * log_odds(model.predict_proba(features[120:])[:, 1]) - 0.2)
    assert Graph(export(model, 0.7, -0.2))(features=features[120:])["via_score"] == pytest.approx(expected, abs=1e-4)


def test_shap_values_match_the_shap_librarys_exact_ones(samples):
    features, abnormal = samples
    graph = Graph(export(classifiers.fit(classifiers.candidates(0)["Extra trees"], features, abnormal, 0.9), 1, 0))
    kept, weights = [0, 2, 3, 4, 5], [1, 2, 3, 4]
    config = {
        "features": list(range(6)),
        "kept_features": kept,
        "shap_background": features[:4, kept],
        "shap_weights": weights,
    }
    # With so few features, the kernel explainer goes through every coalition.
    reference = shap.KernelExplainer(
        lambda rows: graph(features=rows.astype(np.float32))["via_score"], features[:4].repeat(weights, 0)
    )
    for row in features[10:13]:
        ours, exact = shap_values(graph, row, config), reference.shap_values(row, l1_reg=0)
        assert ours == pytest.approx(exact[kept], abs=0.02)
        assert ours.sum() == pytest.approx(exact.sum(), abs=1e-5)


def test_it_learns_to_see_a_pale_patch(study, outcome):
    graph, rows = Graph(outcome.model), study.test_rows
    scores = []
    for path, box in zip(rows.path, study.bench.boxes(rows), strict=True):
        photo = read_photo(path)
        outputs = graph(**stage.prepare(photo, box, outcome.config))
        scores.append(stage.interpret(outputs, photo, box, outcome.config)["via_score"])
    assert np.mean((np.array(scores) > 0.5) == (rows.via != "negative")) > 0.85
    assert outcome.config["thresholds"]["negative"] <= outcome.config["thresholds"]["positive"]
    comparison = outcome.tables["The nine classifiers, best first"]
    assert (len(comparison), comparison[0]["Classifier"]) == (9, outcome.config["classifier"])


def test_test_labels_change_nothing_and_validation_labels_only_the_calibration(study, outcome, monkeypatch):
    def flipped(rows, which):
        return rows.assign(
            via=rows.via.astype(str).mask(which, np.where(rows.via == "negative", "positive", "negative"))
        )

    def scores(outcome):
        features = pd.read_csv(study.checkpoints / "test-features.csv").to_numpy(np.float32)
        return Graph(outcome.model)(features=features)["via_score"]

    chosen = outcome.config["classifier"]
    only = {chosen: classifiers.candidates(0)[chosen]}
    monkeypatch.setattr(classifiers, "PAPERS_CHOICE", chosen)
    monkeypatch.setattr(classifiers, "candidates", lambda seed: only)
    other = run(replace(study, test_rows=flipped(study.test_rows, study.test_rows.split == "test")), SMALL)
    assert other.config == outcome.config
    assert np.array_equal(scores(other), scores(outcome))

    monkeypatch.setattr(study.bench, "rows", flipped(study.bench.rows, study.bench.rows.split == "validation"))
    other = run(study, SMALL)
    assert other.config["thresholds"] != outcome.config["thresholds"]
    assert np.corrcoef(logit(scores(other)), logit(scores(outcome)))[0, 1] == pytest.approx(1, abs=1e-5)


def test_a_saved_model_explains_each_score_that_it_reports(folder, outcome):
    explainer = Explainer(folder)
    with pytest.raises(CervixError, match="no score to explain"):
        explainer(drawing())  # the real gate refuses a drawing
    via = explainer.screener.stages["via"]
    explainer.screener = scripted_screener(via_score=lambda photo: via(photo, BOX)["via_score"])
    first, second = explainer(drawing(seed=1)), explainer(drawing(seed=2))
    assert first.baseline == pytest.approx(second.baseline, abs=1e-5)
    assert first.shap != second.shap
    assert set(first.shap) == set(outcome.config["kept_features"])
    assert np.all(np.diff(np.abs(list(first.shap.values()))) <= 0)
    with pytest.raises(CervixError, match="holds another model"):
        Explainer(bundled_models() / "via")


def test_too_few_labelled_women_are_refused_before_any_work(drawn_study):
    with pytest.raises(CervixError, match="at least 40 negative and 40 abnormal women"):
        run(drawn_study, Settings(folds=40))
    with pytest.raises(CervixError, match="in the test rows, and found 0 and 0"):
        run(replace(drawn_study, test_rows=drawn_study.test_rows.assign(stage="iodine")), SMALL)
    assert not any(drawn_study.checkpoints.iterdir())


@pytest.mark.parametrize("option", [{"folds": 1}, {"recall": 0}, {"correlation_limit": 1.5}, {"image_size": 8}])
def test_senseless_options_are_refused(option):
    with pytest.raises(CervixError, match=f"--{next(iter(option)).replace('_', '-')} must be"):
        Settings(**option)
