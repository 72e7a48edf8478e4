"""IoU and Dice against masks over the whole photograph, so that a lesion outside the crop counts as missed."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from cervix_models.data.rows import read_mask
from cervix_models.metrics.intervals import estimate
from cervix_models.metrics.scores import dice, iou, mean
from cervix_models.papers.ynet.lesions import Lesions
from cervix_models.preprocessing import Box
from cervix_models.screening.outlines import SMALLEST_RING

THRESHOLDS = tuple(tenth / 10 for tenth in range(1, 10))

Segment = Callable[[np.ndarray], np.ndarray]  # crops to lesion probabilities


def placed_iou(probabilities: np.ndarray, region: Box, mask: Image.Image, threshold: float) -> float:
    x0, y0, x1, y1 = np.round(np.multiply(region, mask.size * 2)).astype(int).tolist()
    placed = Image.new("F", mask.size)
    placed.paste(Image.fromarray(probabilities).resize((x1 - x0, y1 - y0), Image.Resampling.BILINEAR), (x0, y0))
    truth, drawn = np.asarray(mask) > 127, np.asarray(placed) > threshold
    return iou(drawn, truth)


def choose_threshold(segment: Segment, lesions: Lesions) -> tuple[float, float]:
    """The threshold with the best IoU over all crops' pixels together, so that false outlines count; and that IoU."""
    drawn, truth = segment(lesions.pixels), lesions.masks > 127
    pooled = {limit: iou(drawn > limit, truth) for limit in THRESHOLDS}
    best = max(pooled, key=pooled.__getitem__)
    return best, float(pooled[best])


def interval(rows: pd.DataFrame, statistic: Callable[[np.ndarray], np.ndarray]) -> dict[str, Any] | None:
    return estimate(rows, lambda _, weights: statistic(weights))


def score(segment: Segment, lesions: Lesions) -> tuple[dict[str, Any], np.ndarray]:
    """A table's row for the test split, at a threshold from the validation split; and each test mask's IoU."""
    threshold, validation_iou = choose_threshold(segment, lesions.split("validation").teachable)
    test = lesions.split("test")
    outlined, negatives = test.outlined, test[test.rows.via_class == 0]
    each = zip(segment(outlined.pixels), outlined.rows.region, map(read_mask, outlined.rows.lesion_mask), strict=True)
    ious = np.array([placed_iou(*one, threshold) for one in each])
    row = {
        "IoU": interval(outlined.rows, lambda weights: mean(ious, weights)),
        "Dice": interval(outlined.rows, lambda weights: mean(dice(ious), weights)),
        "Threshold": threshold,
        "Pooled validation IoU": round(validation_iou, 3),
    }
    if not negatives.rows.empty:
        marked = (segment(negatives.pixels) > threshold).mean((1, 2)) >= SMALLEST_RING
        row["Negatives outlined"] = interval(negatives.rows, lambda weights: mean(marked, weights))
    return row, ious
