"""The nine classifiers, each behind the correlation filter and z-scores, and their cross-validation."""

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from cervix_models.metrics.calibration import woman_weights

PAPERS_CHOICE = "Gradient boosting"


def candidates(seed: int) -> dict[str, BaseEstimator]:
    """In the paper's order, with their libraries' defaults."""
    return {
        PAPERS_CHOICE: GradientBoostingClassifier(random_state=seed),
        "Logistic regression": LogisticRegression(max_iter=1000),
        "Random forest": RandomForestClassifier(random_state=seed),
        "Extra trees": ExtraTreesClassifier(random_state=seed),
        "Naive Bayes": GaussianNB(),
        "AdaBoost": AdaBoostClassifier(random_state=seed),
        "LightGBM": LGBMClassifier(random_state=seed, n_jobs=1, verbose=-1),
        "K neighbours": KNeighborsClassifier(),
        "Decision tree": DecisionTreeClassifier(random_state=seed),
    }


def uncorrelated(features: np.ndarray, limit: float) -> list[int]:
    """Each column that varies, unless it correlates beyond `limit` with an earlier one that was kept."""
    correlations = pd.DataFrame(features).corr().abs().to_numpy()
    kept: list[int] = []
    for column in np.flatnonzero(np.ptp(features, axis=0)).tolist():
        if (correlations[column, kept] <= limit).all():
            kept.append(column)
    return kept


def fit(classifier: BaseEstimator, features: np.ndarray, abnormal: np.ndarray, limit: float) -> Pipeline:
    z_scores = make_column_transformer((StandardScaler(), uncorrelated(features, limit)))
    return make_pipeline(z_scores, clone(classifier)).fit(features, abnormal.astype(int))


def patient_folds(rows: pd.DataFrame, count: int, seed: int) -> np.ndarray:
    """Each row's fold. Women are dealt out by class, so that every fold has a precision and a recall."""
    women = rows.groupby("patient").abnormal.any()
    folds = pd.Series(0, women.index)
    for fold, (_, held_out) in enumerate(StratifiedKFold(count, shuffle=True, random_state=seed).split(women, women)):
        folds.iloc[held_out] = fold
    return rows.patient.map(folds).to_numpy(int)


def held_out_scores(
    classifier: BaseEstimator, features: np.ndarray, abnormal: np.ndarray, folds: np.ndarray, limit: float
) -> np.ndarray:
    """Each row's probability, from a filter, z-scores and classifier that were fitted without its fold."""
    scores = np.empty(len(features))
    for fold in np.unique(folds):
        held_out = folds == fold
        model = fit(classifier, features[~held_out], abnormal[~held_out], limit)
        scores[held_out] = model.predict_proba(features[held_out])[:, 1]
    return scores


def precision_at_recall(rows: pd.DataFrame, recall: float) -> tuple[float, float]:
    """The best precision of `score` among thresholds that reach `recall`, and that threshold."""
    weights = woman_weights(rows.patient)
    precisions, recalls, thresholds = precision_recall_curve(rows.abnormal, rows.score, sample_weight=weights)
    best = (precisions * (recalls >= recall - 1e-9))[:-1].argmax()
    return float(precisions[best]), float(thresholds[best])
