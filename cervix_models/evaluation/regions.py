"""Figures for the outlines, as the report draws them, against masks over the whole photograph."""

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from cervix_models.data.model_labels import model_reading
from cervix_models.data.rows import boxes, read_mask
from cervix_models.data.targets import via_class
from cervix_models.metrics.intervals import Figures, average
from cervix_models.metrics.scores import dice, iou
from cervix_models.report.report import Report
from cervix_models.report.types import Ring

NAMES = {"lesion": "Lesion", "scj": "Junction", "cervix": "Cervix"}


def fill(rings: list[Ring], size: tuple[int, int]) -> np.ndarray:
    inside = np.zeros(size[::-1], bool)
    for ring in rings:
        layer = Image.new("1", size)
        ImageDraw.Draw(layer).polygon([(x * size[0], y * size[1]) for x, y in ring], 1)
        inside ^= np.asarray(layer)
    return inside


def _rings(report: Report, name: str) -> list[Ring]:
    return getattr(report.regions, name, None) or []


def _dice(report: Report, name: str, mask_path: str) -> float:
    mask = read_mask(mask_path)
    truth, drawn = np.asarray(mask) > 127, fill(_rings(report, name), mask.size)
    return dice(iou(drawn, truth))


def region_figures(seen: pd.DataFrame) -> Figures:
    figures = {}
    for name, word in NAMES.items():
        rows = seen[seen[f"{name}_mask"].notna()]
        scores = [_dice(report, name, path) for report, path in zip(rows.report, rows[f"{name}_mask"], strict=True)]
        figures[f"{name}_dice"] = average(f"{word} Dice, with a refusal as zero", rows, scores)
    negatives = seen[(via_class(seen) == 0) & seen.result.notna()]
    outlined = [bool(_rings(report, "lesion")) for report in negatives.report]
    figures["negatives_outlined"] = average("Negatives that get a lesion outline", negatives, outlined)
    clear = seen[(model_reading(seen) == "clear") & seen.result.notna()]
    outlined = [bool(_rings(report, "lesion")) for report in clear.report]
    figures["clear_outlined"] = average("Model-labelled clear photographs that get a lesion outline", clear, outlined)
    rows = seen[seen.os_x0.notna() & (seen.status == "ok")]
    points, marked = np.reshape([report.regions.os or (-1, -1) for report in rows.report], (-1, 2)), boxes(rows, "os")
    inside = ((marked[:, :2] <= points) & (points <= marked[:, 2:])).all(1)
    figures["os_found"] = average("Os placed inside its labelled box", rows, inside, None)
    return figures
