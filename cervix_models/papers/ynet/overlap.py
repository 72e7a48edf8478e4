"""IoU and Dice against masks over the whole photograph, so that a lesion outside the crop counts as missed."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from cervix_models.evaluation.statistics import estimate, mean
from cervix_models.papers.ynet.lesions import Lesions
from cervix_models.preprocessing import Box
from cervix_models.screening.outlines import SMALLEST_RING
from cervix_models.training.data import read_mask

THRESHOLDS = tuple(tenth / 10 for tenth in range(1, 10))

Segment = Callable[[np.ndarray], np.ndarray]  # crops to lesion probabilities


def overlaps(probabilities: np.ndarray, region: Box, mask: Image.Image, threshold: float) -> tuple[int, int]:
    """The pixels in the intersection, and in the union."""
    x0, y0, x1, y1 = np.round(np.multiply(region, mask.size * 2)).astype(int).tolist()
    placed = Image.new("F", mask.size)
    placed.paste(Image.fromarray(probabilities).resize((x1 - x0, y1 - y0), Image.Resampling.BILINEAR), (x0, y0))
    truth, drawn = np.asarray(mask) > 127, np.asarray(placed) > threshold
    return (drawn & truth).sum(), (drawn | truth).sum()


def choose_threshold(segment: Segment, lesions: Lesions) -> tuple[float, float]:
    """The threshold with the best IoU over all crops' pixels together, so that false outlines count; and that IoU."""
    drawn, truth = segment(lesions.pixels), lesions.masks > 127
    pooled = {limit: ((drawn > limit) & truth).sum() / max(((drawn > limit) | truth).sum(), 1) for limit in THRESHOLDS}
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
    shared, union = np.transpose([overlaps(*one, threshold) for one in each])
    iou = shared / np.maximum(union, 1)
    row = {
        "IoU": interval(outlined.rows, lambda weights: mean(iou, weights)),
        "Dice": interval(outlined.rows, lambda weights: mean(2 * iou / (1 + iou), weights)),
        "Threshold": threshold,
        "Pooled validation IoU": round(validation_iou, 3),
    }
    if not negatives.rows.empty:
        marked = (segment(negatives.pixels) > threshold).mean((1, 2)) >= SMALLEST_RING
        row["Negatives outlined"] = interval(negatives.rows, lambda weights: mean(marked, weights))
    return row, iou
