"""Label by the Fourier score, train on each large device and on all of them, and test each model on each device."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from cervix_models.base.errors import CervixError
from cervix_models.data.sources import is_repeat
from cervix_models.metrics.calibration import fit_platt
from cervix_models.papers.contract import Outcome, Study
from cervix_models.papers.yolo_blur.fitting import fit
from cervix_models.papers.yolo_blur.labels import balanced, pseudo_labelled, shown
from cervix_models.papers.yolo_blur.plots import plot_losses, plot_sweeps
from cervix_models.papers.yolo_blur.samples import Example
from cervix_models.papers.yolo_blur.scoring import ALL, by_device, detect, detection_table, label_table, usable_table
from cervix_models.papers.yolo_blur.settings import Settings
from cervix_models.papers.yolo_blur.sweep import run_sweeps, sweep_table
from cervix_models.training.detector import FIXED_LIMITS

SPLITS = ("train", "validation", "test")


def run(study: Study, settings: Settings) -> Outcome:
    rows = pd.concat([study.bench.rows, study.test_rows])
    # Repeat shots are stored too small to stand for what users send, but they carry most of the `usable` tags.
    captured = pseudo_labelled(rows[_full_size(rows) | rows.usable.notna()], study.bench, settings.threshold)
    rng, full_size = np.random.default_rng(study.seed), captured[_full_size(captured)]
    evened = {split: balanced(full_size[full_size.split == split], settings.balancing_sigma, rng) for split in SPLITS}
    _check_classes(evened, settings)
    sweeps = run_sweeps(captured[captured.split == "train"], settings, study.seed)

    training, graphs, histories = _with_examples(evened["train"]), {}, {}
    for index, (name, own) in enumerate(by_device(training).items()):
        if name == ALL or settings.fewest_photographs <= len(own) < len(training):
            checkpoint = study.checkpoints / f"yolo-{index}.safetensors"
            graphs[name], histories[name] = fit(list(own.example), settings, checkpoint, study.seed)

    test, as_captured, as_balanced = captured[captured.split == "test"], {}, {}
    for name, graph in graphs.items():
        seen = as_captured[name] = detect(graph, settings.image_size, test)
        blurred = detect(graph, settings.image_size, evened["test"].query("sigma > 0"))
        as_balanced[name] = pd.concat([seen[_full_size(seen)].drop(blurred.index), blurred])

    fourier = captured.assign(called=captured.blurry, evidence=-captured.score)
    judged = {f"Fourier pseudo-labels, {split} rows": fourier[fourier.split == split] for split in SPLITS}
    judged |= {f"YOLO trained on {name}, test rows": seen for name, seen in as_captured.items()}
    tables = {
        "Threshold sweep, on training rows": sweep_table(sweeps, settings.threshold),
        "Pseudo-labels": label_table(pd.concat(evened.values())),
        "Test rows, balanced with added blur": detection_table(as_balanced),
        "Test rows, as captured": detection_table({name: seen[_full_size(seen)] for name, seen in as_captured.items()}),
        "Against the usable tag": usable_table(judged),
    }
    plots = {"losses": plot_losses(histories)} | ({"sweep": plot_sweeps(sweeps, settings.threshold)} if sweeps else {})
    config = _config(detect(graphs[ALL], settings.image_size, evened["validation"]), settings)
    return Outcome(graphs[ALL], config, {title: table for title, table in tables.items() if table}, plots)


def _full_size(rows: pd.DataFrame) -> pd.Series:
    return ~is_repeat(rows)


def _check_classes(evened: dict[str, pd.DataFrame], settings: Settings) -> None:
    for split, rows in evened.items():
        if len(rows) < 2:
            raise CervixError(f"yolo-blur needs two or more {split} rows outside the `additional` subset. Add some.")
        if split != "test" and rows.blurry.nunique() < 2:
            raise CervixError(
                f"At --threshold {settings.threshold:g}, the {split} rows are not both clear and blurry. Their Fourier "
                f"scores run from {rows.score.min():.1f} to {rows.score.max():.1f}: choose a threshold between those."
            )


def _with_examples(rows: pd.DataFrame) -> pd.DataFrame:
    each = zip(shown(rows, "reading"), rows.box, rows.blurry, strict=True)
    return rows.assign(example=[Example(photo.image, box, blurry) for photo, box, blurry in each])


def _config(validation: pd.DataFrame, settings: Settings) -> dict[str, Any]:
    """The probability is calibrated, and the limit on it lies where the two classes tie, so verdicts stay the same."""
    logits = logit(validation.evidence.to_numpy().clip(1e-12, 1 - 1e-12))
    slope, offset = fit_platt(logits, validation.blurry.to_numpy())
    return {
        "image_size": settings.image_size,
        "crop_margin": 0.0,
        "blur_calibration": [slope, offset],
        "thresholds": {"blur": float(expit(offset)), **FIXED_LIMITS},
    }
