"""Figures for what happens before a reading: the box, blur, the gate, the stain and the camera."""

from typing import Any

import numpy as np
import pandas as pd

from cervix_models.data.blur import BLURRY_BELOW, UNSEEN_KERNELS, blurred_photo
from cervix_models.data.model_labels import READABLE, UNREADABLE
from cervix_models.data.rows import boxes, photographs
from cervix_models.data.sources import is_repeat, one_source_per_device, screening_views
from cervix_models.evaluation.predictions import Chain, number, observe
from cervix_models.imaging.sharpness import SCALE, fft_score
from cervix_models.metrics.clusters import matched_accuracy
from cervix_models.metrics.intervals import Figures, average, figure
from cervix_models.metrics.scores import average_precision
from cervix_models.photos.photo import Photo
from cervix_models.preprocessing import crop
from cervix_models.screening.decisions import identify_camera, rate_quality
from cervix_models.screening.detection import overlap
from cervix_models.screening.screener import Screener


def focus_figures(seen: pd.DataFrame) -> Figures:
    views, accepted = screening_views(seen), seen.status == "ok"
    unreadable, readable = seen[seen.model_focus == UNREADABLE], seen[seen.model_focus <= READABLE]
    return {
        "accepted": average("Screening views accepted", views, accepted),
        "unreadable_stopped": average("Model-labelled unreadable photographs stopped", unreadable, ~accepted),
        "readable_accepted": average("Model-labelled readable photographs accepted", readable, accepted),
    }


def detector_figures(chain: Chain, seen: pd.DataFrame) -> Figures:
    figures = focus_figures(seen)
    boxed = with_overlap(seen[seen.cervix_x0.notna()])
    figures["box_found"] = average("Cervix box with IoU of 0.5 or more", boxed, boxed.iou >= 0.5)
    figures["box_iou"] = average("Mean IoU of the box", boxed, boxed.iou)

    def blurred(photo: Photo, row: Any) -> Photo:
        box = (row.cervix_x0, row.cervix_y0, row.cervix_x1, row.cervix_y1)
        return blurred_photo(photo, box, np.random.default_rng(row.Index), UNSEEN_KERNELS)

    full_size = boxed[~is_repeat(boxed)]
    copies = with_overlap(observe(chain, full_size, "blurring", blurred)).assign(blurry=True)
    labelled = zip(photographs(full_size), boxes(full_size, "cervix").clip(0, 1), strict=True)
    soft = [fft_score(crop(photo.image, tuple(box), SCALE)) < BLURRY_BELOW for photo, box in labelled]
    both = pd.concat([full_size.assign(blurry=soft), copies], ignore_index=True)
    return figures | {
        "unseen_blur_retake": average("Sent for a retake under unseen blur kernels", copies, copies.status == "retake"),
        "map50": figure("Clear and blurry mAP50, on photographs and their blurred copies", both, map50),
    }


def with_overlap(seen: pd.DataFrame) -> pd.DataFrame:
    return seen.assign(iou=overlap(number(seen, "box").reshape(-1, 4), boxes(seen, "cervix")))


def map50(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    blur, confidence = number(rows, "blur_probability"), number(rows, "confidence")
    classes = ((blur, rows.blurry), (1 - blur, ~rows.blurry))
    return np.mean(
        [average_precision(confidence * odds, truth & (rows.iou >= 0.5), truth, weights) for odds, truth in classes], 0
    )


def gate_figures(seen: pd.DataFrame, others: pd.DataFrame) -> Figures:
    views, staged = screening_views(seen), seen[seen.stage.notna()]
    stain = staged.numbers.map(lambda numbers: rate_quality(numbers).stage)
    staged = staged.assign(stain=staged.stage.replace(["native", "acetic"], "unstained"))
    return {
        "others_refused": average(
            "Other pictures refused as not a cervix", others, others.status == "not_cervix", "kind"
        ),
        "cervices_lost": average("Screening views refused as not a cervix", views, views.status == "not_cervix"),
        "stain_accuracy": average("Stain named correctly", staged, stain == staged.stain, "stain"),
    }


def with_cameras(screener: Screener, seen: pd.DataFrame) -> pd.DataFrame:
    full_size = seen[~is_repeat(seen)]
    devices = [identify_camera(numbers, screener.configs["device"]) for numbers in full_size.numbers]
    return full_size.assign(
        camera=[device.name for device in devices],
        familiar=[device.familiar for device in devices],
        validated=[device.via_validated for device in devices],
    )


def outside_figures(screener: Screener, sites: list[pd.DataFrame]) -> Figures:
    if not sites:
        return {}
    seen = with_cameras(screener, pd.concat(sites, ignore_index=True))
    return {
        "outside_new": average("The outside site seen as new", seen, ~seen.familiar),
        "outside_validated": average("The outside site taken for a validated camera", seen, seen.validated),
    }


def device_figures(seen: pd.DataFrame) -> Figures:
    """`seen` has been through `with_cameras`."""
    views = screening_views(seen)
    distinct = one_source_per_device(seen)
    return {
        "clustering_accuracy": figure(
            "Clustering accuracy, with sources weighted equally", distinct, matched_accuracy, None
        ),
        "familiar": average("Screening views from a familiar camera", views, views.familiar),
        "via_validated": average("Screening views from a camera validated for VIA", views, views.validated),
    }
