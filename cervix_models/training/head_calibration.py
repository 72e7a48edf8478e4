"""Calibrate the type, VIA and mask heads, and choose their thresholds, on validation rows."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import expit

from cervix_models.base.stages import MASKS
from cervix_models.data.rows import read_mask
from cervix_models.data.targets import finding_codes, via_class
from cervix_models.metrics.calibration import fit_platt, fit_temperature, via_thresholds, woman_weights
from cervix_models.metrics.scores import dice, iou
from cervix_models.networks.heads import MaskHead, TypeHead, ViaHead
from cervix_models.preprocessing import crop, crop_region
from cervix_models.training.workbench import Workbench, collect

CLEAR_WIN = 0.03  # accuracy above always giving the commonest answer, for a finding to be shown


def calibrate_type(bench: Workbench, head: TypeHead) -> dict[str, Any]:
    rows = bench.validation[bench.validation.cervix_type.notna()]
    logits = collect(lambda features: head.pool(features).sum(1), bench.features(rows))
    head.calibration.slope.fill_(
        fit_temperature(logits, rows.cervix_type.to_numpy(int) - 1, woman_weights(rows.patient))
    )
    return {}


def calibrate_via(bench: Workbench, head: ViaHead) -> dict[str, Any]:
    rows = bench.validation[via_class(bench.validation) >= 0]
    truth, weights = via_class(rows).to_numpy(), woman_weights(rows.patient)
    logits = collect(lambda features: head.pool(features).sum(1), bench.features(rows))
    slopes, offsets = np.transpose([fit_platt(logits[:, level], truth > level, weights) for level in (0, 1)])
    head.calibration.load_state_dict({"slope": torch.tensor(slopes), "offset": torch.tensor(offsets)})
    scores, suspicion = expit(logits * slopes + offsets).T

    def found_cancers(threshold: float) -> float:
        """F2: a missed cancer weighs more than a needless referral."""
        called, actual = suspicion >= threshold, truth == 2
        return 5 * weights[called & actual].sum() / (4 * weights[actual].sum() + weights[called].sum())

    suspicious = max((0.5, 0.4, 0.3, 0.25), key=found_cancers)
    thresholds = via_thresholds(scores, truth > 0, weights) | {"suspicious": suspicious}
    return {"thresholds": thresholds, "trusted_findings": _trusted_findings(bench, head)}


def _trusted_findings(bench: Workbench, head: ViaHead) -> list[str]:
    trusted = []
    for name, codes in finding_codes(bench.validation).items():
        rows, truth = bench.validation[codes >= 0], codes[codes >= 0].to_numpy()
        if len(rows):
            weights = woman_weights(rows.patient)
            said = collect(lambda features, name=name: head(features)[name], bench.features(rows)).argmax(1)  # type: ignore[misc]
            if (
                np.average(said == truth, weights=weights)
                > np.bincount(truth, weights).max() / weights.sum() + CLEAR_WIN
            ):
                trusted.append(str(name))
    return trusted


def calibrate_masks(bench: Workbench, head: MaskHead) -> dict[str, Any]:
    thresholds = dict.fromkeys(MASKS, 0.5) | {"os": 0.15}
    for name in ("scj", "lesion"):
        rows = bench.validation[bench.validation[f"{name}_mask"].notna()]
        if len(rows):
            thresholds[name] = _best_dice_threshold(bench, head, rows, name)
    return {"thresholds": thresholds}


def _best_dice_threshold(bench: Workbench, head: MaskHead, rows: pd.DataFrame, name: str) -> float:
    predicted = collect(lambda features: head(features)["masks"][:, MASKS.index(name)], bench.features(rows))
    drawn = zip(rows[f"{name}_mask"], bench.boxes(rows), strict=True)
    truth = np.stack(
        [crop(read_mask(path), crop_region(box, bench.encoder.config), predicted.shape[1]) > 127 for path, box in drawn]
    )

    def mean_dice(threshold: float) -> float:
        return dice(iou(predicted > threshold, truth, (1, 2))).mean()

    return max((0.5, 0.4, 0.6, 0.3, 0.2, 0.15), key=mean_dice)
