"""Choose and fit a classifier on training women, calibrate and export it, then score the test women.

Validation women only join in the calibration and thresholds: the comparison with the default model is decided on them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler
from tqdm import tqdm

from cervix_models.base.errors import CervixError
from cervix_models.base.files import atomic_write
from cervix_models.data.rows import photographs
from cervix_models.data.targets import via_class
from cervix_models.metrics.calibration import fit_platt, via_thresholds, woman_weights
from cervix_models.papers.contract import Outcome, Study
from cervix_models.papers.ivanet import classifiers, results
from cervix_models.papers.ivanet.explaining import shap_values
from cervix_models.papers.ivanet.export import export, log_odds
from cervix_models.papers.ivanet.settings import Settings
from cervix_models.papers.ivanet.stage import measure
from cervix_models.runtime.sessions import Graph

CROP_MARGIN = 0.04
BACKGROUND_ROWS = 10
FEWEST_WOMEN = 5  # of each class, so that every training fold holds five neighbours


@dataclass(frozen=True)
class Trial:
    """One classifier, cross-validated and then fitted on every training row."""

    graph: bytes
    held_out: pd.DataFrame  # training and validation rows, each with a calibrated `score` from a fit without it
    precisions: np.ndarray  # at the wanted recall, in each fold

    def scored(self, rows: pd.DataFrame, features: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(score=Graph(self.graph)(features=features.to_numpy())["via_score"])


def run(study: Study, settings: Settings) -> Outcome:
    rows, test_rows = _labelled(study.bench.rows), _labelled(study.test_rows)
    training = (rows.split == "train").to_numpy()
    _require_women(rows[training], max(settings.folds, FEWEST_WOMEN), "training", "Add some, or lower --folds.")
    _require_women(test_rows, 1, "test", "Move some there, in the `split` column.")
    config: dict[str, Any] = {"image_size": settings.image_size, "crop_margin": CROP_MARGIN}
    features = _features(study, rows, config, "development")
    rows.loc[training, "fold"] = classifiers.patient_folds(rows[training], settings.folds, study.seed)
    trials = {
        name: _trial(classifier, rows, features.to_numpy(), settings)
        for name, classifier in tqdm(classifiers.candidates(study.seed).items(), "cross-validating", leave=False)
    }
    chosen = max(trials, key=lambda name: trials[name].precisions.mean())
    held_out = trials[chosen].held_out
    thresholds = via_thresholds(held_out.score.to_numpy(), held_out.abnormal.to_numpy(), woman_weights(rows.patient))
    kept = features.iloc[training, classifiers.uncorrelated(features[training].to_numpy(), settings.correlation_limit)]
    config |= {
        "classifier": chosen,
        "features": list(features),
        "kept_features": list(kept),
        "thresholds": thresholds | {"suspicious": 1.0},  # two classes, so no reading is ever "suspicious"
        "trusted_findings": [],
        **_background(kept, study.seed),
    }
    return _outcome(trials, test_rows, _features(study, test_rows, config, "test"), config, settings.recall)


def _labelled(rows: pd.DataFrame) -> pd.DataFrame:
    classes = via_class(rows)
    return rows.assign(abnormal=classes > 0, fold=np.nan)[classes >= 0]


def _require_women(rows: pd.DataFrame, count: int, split: str, fix: str) -> None:
    women = rows.groupby("patient").abnormal.any()
    abnormal = int(women.sum())
    if min(abnormal, len(women) - abnormal) < count:
        raise CervixError(
            f"ivanet needs acetic views with a `via` label from at least {count} negative and {count} abnormal women "
            f"in the {split} rows, and found {len(women) - abnormal} and {abnormal}. {fix}"
        )


def _features(study: Study, rows: pd.DataFrame, config: dict[str, Any], name: str) -> pd.DataFrame:
    path = study.checkpoints / f"{name}-features.csv"
    if not path.exists():
        each = zip(photographs(rows, "measuring"), study.bench.boxes(rows), strict=True)
        with atomic_write(path) as partial:
            pd.DataFrame([measure(photo, box, config) for photo, box in each]).to_csv(partial, index=False)
    return pd.read_csv(path, dtype=np.float32)


def _trial(classifier: BaseEstimator, rows: pd.DataFrame, features: np.ndarray, settings: Settings) -> Trial:
    abnormal, training, limit = rows.abnormal.to_numpy(), rows.fold.notna().to_numpy(), settings.correlation_limit
    taught = classifier, features[training], abnormal[training]
    model = classifiers.fit(*taught, limit)
    raw = model.predict_proba(features)[:, 1].astype(float)
    raw[training] = classifiers.held_out_scores(*taught, rows.fold[training].to_numpy(), limit)
    folds = rows.assign(score=raw).groupby("fold")
    slope, offset = fit_platt(log_odds(raw), abnormal, woman_weights(rows.patient))
    return Trial(
        export(model, slope, offset),
        rows.assign(score=expit(slope * log_odds(raw) + offset)),
        np.array([classifiers.precision_at_recall(fold, settings.recall)[0] for _, fold in folds]),
    )


def _background(features: pd.DataFrame, seed: int) -> dict[str, Any]:
    """A few weighted averages stand for the training photographs when a score is explained."""
    clusters = KMeans(BACKGROUND_ROWS, random_state=seed).fit_predict(StandardScaler().fit_transform(features))
    groups = features.groupby(clusters)
    return {"shap_background": groups.mean().to_numpy().tolist(), "shap_weights": groups.size().tolist()}


def _outcome(
    trials: dict[str, Trial], rows: pd.DataFrame, features: pd.DataFrame, config: dict[str, Any], recall: float
) -> Outcome:
    chosen = config["classifier"]
    tested = {name: trial.scored(rows, features) for name, trial in trials.items()}
    comparison = [
        {
            "Classifier": name,
            f"Precision at recall {recall}": round(trial.precisions.mean(), 3),
            "Standard error": round(trial.precisions.std(ddof=1) / len(trial.precisions) ** 0.5, 3),
            "Held-out AUC": results.auc_interval(trial.held_out),
            "Test AUC": results.auc_interval(tested[name]),
        }
        for name, trial in sorted(trials.items(), key=lambda item: -item[1].precisions.mean())
    ]
    performance = [{"Model": "Published", "Threshold": 0.29, **results.PUBLISHED}]
    for name in dict.fromkeys([chosen, classifiers.PAPERS_CHOICE]):
        threshold = classifiers.precision_at_recall(trials[name].held_out, recall)[1]
        figures = results.performance(tested[name], threshold)
        performance.append({"Model": name, "Threshold": round(threshold, 2), **figures})
    graph = Graph(trials[chosen].graph)
    shap = pd.DataFrame([shap_values(graph, row, config) for row in features.to_numpy()], None, config["kept_features"])
    tables = {
        "The nine classifiers, best first": comparison,
        "Test women, at the threshold with the best held-out precision": performance,
        "Test women by source": results.by_source(tested[chosen]),
        "SHAP importance on test photographs": results.importance(shap, features),
    }
    curves = {"Folds and validation": trials[chosen].held_out, "Test": tested[chosen]}
    plots = {"roc": results.roc_plot(curves), "shap": results.shap_plot(shap, features)}
    return Outcome(trials[chosen].graph, config, tables, plots)
