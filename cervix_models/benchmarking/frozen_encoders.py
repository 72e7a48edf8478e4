"""The baseline to beat: logistic regression on a frozen image encoder's features of the cervix."""

import time
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import StandardScaler
from transformers import AutoImageProcessor, AutoModel

from cervix_models.base.errors import CervixError
from cervix_models.benchmarking.entries import Entry
from cervix_models.benchmarking.tasks import TASKS, abnormal, typed
from cervix_models.data.rows import photographs
from cervix_models.data.sources import OUTSIDE_SITES
from cervix_models.metrics.calibration import woman_weights
from cervix_models.metrics.scores import log_losses
from cervix_models.preprocessing import crop
from cervix_models.screening.loading import open_detector, open_folders
from cervix_models.training.loop import mixed_precision

SIZE, MARGIN = 224, 0.04
STRENGTHS = (1e-4, 1e-3, 1e-2, 1e-1, 1.0)  # scikit-learn's C
FOLDS = 4
LABELS = {"via": abnormal, "cervix_type": lambda rows: typed(rows).cervix_type}


def encoder_entry(rows: pd.DataFrame, name: str, tasks: Collection[str]) -> Entry:
    """Fitted and chosen on the experts' labels of the training and validation rows. Test rows are only read."""
    learning = rows[(rows.split != "test") & ~rows.source.isin(OUTSIDE_SITES)]
    labels = {task: LABELS[task](learning).dropna() for task in tasks if task in LABELS}
    if not labels:
        raise CervixError(f"A frozen encoder enters only these tasks: {', '.join(LABELS)}.")
    for task, known in labels.items():
        women = rows.patient[known.index].groupby(known).nunique()
        if len(women) < 2 or women.min() < FOLDS:
            raise CervixError(f"Too few training women have a label for {task}. Leave it out of --tasks.")
    scored = {task: TASKS[task].rows(rows[rows.split == "test"]).index for task in labels}
    needed = sorted({file for task in labels for file in (*labels[task].index, *scored[task])})
    features, seconds = _features(rows.loc[needed], name)
    results = []
    for task, known in labels.items():
        scaled = pd.DataFrame(StandardScaler().fit(features.loc[known.index]).transform(features), features.index)
        probe = _best_probe(scaled.loc[known.index].to_numpy(), known.to_numpy(), rows.patient[known.index])
        unseen = scaled.loc[scored[task]].to_numpy()
        said = (
            {"via_score": probe.predict_proba(unseen)[:, 1]} if task == "via" else {"said_type": probe.predict(unseen)}
        )
        results.append(pd.DataFrame(said, scored[task]))
    return Entry(pd.concat(results, axis=1), dict.fromkeys(labels, round(1000 * seconds, 1)), [])


def _features(rows: pd.DataFrame, name: str) -> tuple[pd.DataFrame, float]:
    """The first token beside the mean of the rest, and the median time of one photograph in CPU time."""
    try:
        processor = AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        model = AutoModel.from_pretrained(name, trust_remote_code=False, use_safetensors=True)
    except (OSError, ValueError) as error:
        raise CervixError(f"{name} is not an image encoder that transformers can load here: {error}") from error
    encoder, detector = getattr(model, "vision_model", model), open_detector(open_folders()["detector"])
    features, seconds = [], []
    with torch.no_grad(), mixed_precision(torch.device("cpu")):
        for photo in photographs(rows, "encoding"):
            box, started = detector.find(photo)[0], time.process_time()
            pixels = crop(photo.image, box, SIZE, MARGIN).copy()
            try:
                inputs = processor(pixels, do_resize=False, do_center_crop=False, return_tensors="pt")
                tokens = encoder(pixel_values=inputs["pixel_values"]).last_hidden_state[0].float()
            except (ValueError, TypeError, RuntimeError) as error:
                raise CervixError(
                    f"{name} cannot encode a picture of {SIZE} px ({error}). Enter its scores with --predictions."
                ) from error
            tokens = tokens.flatten(1).T if tokens.ndim == 3 else tokens  # a convolutional network's map
            features.append(torch.cat([tokens[0], tokens[1:].mean(0)]).numpy())
            seconds.append(time.process_time() - started)
    return pd.DataFrame(features, rows.index), float(np.median(seconds))


def _best_probe(features: np.ndarray, labels: np.ndarray, patients: pd.Series) -> Any:
    """With the strength whose log loss is least in folds by patient. Women count equally."""
    weights, codes = woman_weights(patients), np.unique(labels, return_inverse=True)[1]

    def fit(strength: float, chosen: Any) -> Any:
        return LogisticRegression(C=strength, max_iter=1000).fit(features[chosen], labels[chosen], weights[chosen])

    def loss(strength: float) -> float:
        return sum(
            weights[held] @ log_losses(fit(strength, taught).predict_proba(features[held]), codes[held])
            for taught, held in StratifiedGroupKFold(FOLDS).split(features, codes, patients)
        )

    return fit(min(STRENGTHS, key=loss), slice(None))
