"""Figures from model folders that were trained without one source, or without one kind of other picture."""

from pathlib import Path

import pandas as pd

from cervix_models.base.errors import CervixError
from cervix_models.data.cleaning import readable
from cervix_models.data.sources import screening_views
from cervix_models.evaluation.before_reading import with_cameras
from cervix_models.evaluation.predictions import observe
from cervix_models.evaluation.readings import reading_figures, via_rows
from cervix_models.metrics.intervals import Figures, average
from cervix_models.screening.screener import Screener


def left_out_figures(folders: list[Path], rows: pd.DataFrame, others: pd.DataFrame, split: str) -> dict[str, Figures]:
    """By stage. A left-out source's training rows are scored too, since they were not trained on."""
    rows = rows if split == "test" else rows[rows.split != "test"]
    kinds, lost, cameras, readings = [], [], [], []
    for folder in folders:
        screener = Screener.from_pretrained(folder)
        gate, device, via = (screener.configs[stage].get("left_out") for stage in ("encoder", "device", "via"))
        if gate in set(others.kind):
            unseen = others[(others.kind == gate) & (others.split == split)]
            kinds.append(observe(screener, readable(unseen), f"without {gate}"))
        elif source := via or device or gate:
            seen = observe(screener, readable(screening_views(rows[rows.source == source])), f"without {source}")
            lost += [seen] if gate else []
            cameras += [with_cameras(screener, seen)] if device else []
            readings += [via_rows(seen)] if via else []
        else:
            raise CervixError(f"Nothing was left out of {folder}. Train it with --leave-out.")
    figures: dict[str, Figures] = {"encoder": {}}
    if kinds:
        seen = pd.concat(kinds)
        title = "Refused when its kind is left out of training"
        figures["encoder"] = {"left_out_refused": average(title, seen, seen.status == "not_cervix", "kind")}
    if lost:
        seen = pd.concat(lost)
        title = "Screening views refused as not a cervix when their source is left out"
        figures["encoder"]["left_out_lost"] = average(title, seen, seen.status == "not_cervix")
    if cameras:
        seen = pd.concat(cameras)
        figures["device"] = {"left_out_new": average("Seen as new when its source is left out", seen, ~seen.familiar)}
        title = "Taken for a validated camera when its source is left out"
        figures["device"]["left_out_validated"] = average(title, seen, seen.validated)
    if readings:
        seen = pd.concat(readings)
        figures["via"] = reading_figures(seen, "_left_out", "source left out of training, refused included")
        title = "Abnormal given a negative result (source left out of training)"
        figures["via"]["abnormal_result_negative_left_out"] = average(
            title, seen[seen.abnormal], seen.result == "negative"
        )
    return figures
