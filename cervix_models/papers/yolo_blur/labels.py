"""Pseudo-labels from the Fourier score, and the Gaussian blur that evens out the two classes."""

from collections.abc import Iterator

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from cervix_models.data.rows import boxes, photographs
from cervix_models.data.sources import described
from cervix_models.imaging.sharpness import SCALE, fft_score
from cervix_models.papers.yolo_blur.settings import FRAME
from cervix_models.photos.photo import Photo
from cervix_models.preprocessing import crop
from cervix_models.training.workbench import Workbench


def gaussian_blurred(photo: Photo, sigma: float) -> Photo:
    """`sigma` scales with the frame, so that it does the same damage however many pixels the file has."""
    pixels = cv2.GaussianBlur(np.asarray(photo.image), (0, 0), sigma * max(photo.image.size) / FRAME)
    return Photo(Image.fromarray(pixels), photo.size)


def shown(rows: pd.DataFrame, doing: str) -> Iterator[Photo]:
    """Each row's photograph, under the row's `sigma` of added blur."""
    for photo, sigma in zip(photographs(rows, doing), rows.sigma, strict=True):
        yield gaussian_blurred(photo, sigma) if sigma else photo


def fourier_scores(rows: pd.DataFrame) -> np.ndarray:
    pairs = zip(shown(rows, "Fourier scores"), rows.box, strict=True)
    return np.array([fft_score(crop(photo.image, box, SCALE)) for photo, box in pairs])


def pseudo_labelled(rows: pd.DataFrame, bench: Workbench, threshold: float) -> pd.DataFrame:
    """With `device`, `box` (the default detector's where the sheet has none), `sigma`, `score` and `blurry`."""
    corners, unboxed = boxes(rows, "cervix").clip(0, 1), rows.cervix_x0.isna().to_numpy()
    corners[unboxed] = np.reshape(bench.boxes(rows[unboxed]), (-1, 4))
    rows = rows.assign(device=described(rows, "device"), box=[*map(tuple, corners.tolist())], sigma=0.0)
    scores = fourier_scores(rows)
    return rows.assign(score=scores, blurry=scores < threshold)


def balanced(rows: pd.DataFrame, sigma: float, rng: np.random.Generator) -> pd.DataFrame:
    """Within each device, clear photographs are blurred at random until half are blurry."""
    chosen: list[int] = []
    for _, own in rows.groupby("device"):
        lacking = max(len(own) // 2 - own.blurry.sum(), 0)
        chosen.extend(rng.choice(own.index[~own.blurry], lacking, replace=False))
    blurred = rows.index.isin(chosen)
    return rows.assign(sigma=sigma * blurred, blurry=rows.blurry | blurred)
