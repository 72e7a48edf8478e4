"""Training pictures for the detector: whole frames teach it where the cervix is, close crops whether it is sharp."""

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from cervix_models.data.augment import Rng, blur_surroundings, log_uniform, recolour, resense
from cervix_models.data.blur import BLURRY_BELOW, CLEAR_ABOVE, TRAINING_KERNELS, blur, label_score
from cervix_models.data.rows import boxes, photographs

Sample = tuple[np.ndarray, np.ndarray, bool]  # pixels, box as fractions, blurry

FEWEST_PIXELS = 110  # a cervix stored smaller than this looks blurred whatever the focus was


class DetectorSamples:
    def __init__(self, rows: pd.DataFrame, size: int, margin: float) -> None:
        self.size, self.margin = size, margin
        self.boxes = boxes(rows, "cervix").clip(0, 1)
        self.images = [photo.image for photo in photographs(rows)]
        pairs = list(zip(self.images, self.boxes, strict=True))
        self.scores = np.array([label_score(image, tuple(box)) for image, box in pairs])
        widths = np.array([np.sqrt(np.prod((box[2:] - box[:2]) * image.size)) for image, box in pairs])
        # Small sources are drawn more often than their share, or one camera would be all that is learnt.
        weight = rows.groupby("source").source.transform("size").to_numpy() ** -0.4
        decisive = (widths >= FEWEST_PIXELS) & ((self.scores < BLURRY_BELOW) | (self.scores > CLEAR_ABOVE))
        self.frame_odds = weight / weight.sum()
        self.crop_odds = weight * decisive / (weight * decisive).sum()

    def draw(self, rng: Rng) -> Sample:
        close = rng.random() < 0.42
        index = rng.choice(len(self.images), p=self.crop_odds if close else self.frame_odds)
        window = self._close_window(self.boxes[index], rng) if close else self._wide_window(self.boxes[index], rng)
        pixels, box = self._view(self.images[index], self.boxes[index], window, rng)
        blurry = bool(self.scores[index] < BLURRY_BELOW)
        if not blurry and rng.random() < (0.45 if close else 0.25):
            width = self.size * np.sqrt(np.prod(box[2:] - box[:2]))
            pixels, blurry = blur(pixels, width, rng, TRAINING_KERNELS), True
        elif not blurry and rng.random() < 0.15:
            pixels = blur_surroundings(pixels, box, self.size * log_uniform(rng, 0.009, 0.027))
        pixels = recolour(pixels, rng, 1.2)
        if rng.random() < 0.08:  # as through a green filter
            pixels = (pixels * np.array([rng.uniform(0.4, 0.8), 1, rng.uniform(0.6, 1)])).astype(np.uint8)
        # A small cervix is enlarged with its noise and JPEG blocks, which must not pass for detail.
        side = int(rng.integers(FEWEST_PIXELS, self.size)) if close and rng.random() < 0.4 else self.size
        pixels = resense(cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA), rng)
        pixels = cv2.resize(pixels, (self.size, self.size))
        if rng.random() < 0.5:
            pixels, box = pixels.transpose(1, 0, 2), box[[1, 0, 3, 2]]
        if rng.random() < 0.5:
            pixels, box = pixels[:, ::-1], np.array([1 - box[2], box[1], 1 - box[0], box[3]])
        if rng.random() < 0.5:
            pixels, box = pixels[::-1], np.array([box[0], 1 - box[3], box[2], 1 - box[1]])
        return pixels, box, blurry

    def _close_window(self, box: np.ndarray, rng: Rng) -> np.ndarray:
        sides = np.tile(box[2:] - box[:2], 2) * [-1, -1, 1, 1]
        return (box + sides * (self.margin + rng.normal(0, 0.06, 4).clip(-0.2, 0.2))).clip(0, 1)

    @staticmethod
    def _wide_window(box: np.ndarray, rng: Rng) -> np.ndarray:
        frame = np.array([0.0, 0.0, 1.0, 1.0])
        kind = rng.random()
        if kind < 0.15:  # a screenshot: borders on two or four sides
            reach = rng.uniform(0, 0.45, 2) * rng.permutation([1, rng.random() < 0.5])
            return frame + np.r_[-reach, reach] * rng.uniform(0.5, 1.3, 4)
        window = frame + (box - frame) * (rng.uniform(0, 0.95) if kind < 0.5 else 0)
        return (window + np.tile(window[2:] - window[:2], 2) * rng.uniform(-0.07, 0.07, 4)).clip(0, 1)

    def _view(self, image: Image.Image, box: np.ndarray, window: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        """The window at network size, with flat borders where it passes the frame, and the box within it."""
        origin, extent = np.tile(window[:2], 2), np.tile(window[2:] - window[:2], 2)
        inside = window.clip(0, 1)
        left, top, right, bottom = ((inside - origin) / extent * self.size).round().astype(int)
        view = Image.new("RGB", (self.size, self.size), (int(rng.choice([0, 255, int(rng.integers(256))])),) * 3)
        region = tuple(inside * np.tile(image.size, 2))
        view.paste(image.resize((right - left, bottom - top), Image.Resampling.BILINEAR, region), (left, top))
        return np.asarray(view), ((box - origin) / extent).clip(0, 1)
