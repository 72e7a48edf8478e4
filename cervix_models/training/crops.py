"""Augmented cervix crops with their masks, for training the encoder and its heads."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
import pandas as pd
import torch
from PIL import Image

from cervix_models.base.stages import MASKS
from cervix_models.data.augment import Rng, blur_surroundings, log_uniform, resave, restyle
from cervix_models.data.rows import photographs, read_mask
from cervix_models.data.targets import training_targets
from cervix_models.preprocessing import Box, crop, widen

CONTEXT = 0.2  # kept round the box, so that a turned crop has real pixels in its corners
STORED_SIDE = 320
OS_SPREAD = 0.035  # of the stored crop
BOX_SHIFT = 0.007  # likewise


@dataclass(frozen=True)
class StoredCrop:
    pixels: np.ndarray
    inner: np.ndarray  # the crop that the app would take, as fractions of `pixels`
    masks: dict[str, np.ndarray]


class Crops:
    def __init__(self, rows: pd.DataFrame, boxes: list[Box], margin: float) -> None:
        self.targets = training_targets(rows)
        each = zip(rows.itertuples(), photographs(rows), boxes, self.targets.no_lesion, strict=True)
        self.stored = [_store(row, photo.image, box, margin, no_lesion) for row, photo, box, no_lesion in each]

    def batch(
        self, indices: np.ndarray, size: int, rng: Rng, twins: bool = False, smeared: float = 0.0
    ) -> dict[str, torch.Tensor]:
        """With `twins`, the second half of the batch repeats the first as if each file had been saved again.

        A share of those twins also has its surroundings `smeared`, so that the speculum cannot decide.
        """
        stored, seeds = [self.stored[index] for index in indices], rng.integers(2**63, size=len(indices))
        if twins:
            stored += [_twin(each, smeared, rng) for each in stored]
            indices, seeds = np.tile(indices, 2), np.tile(seeds, 2)
        views = [_view(each, size, np.random.default_rng(seed)) for each, seed in zip(stored, seeds, strict=True)]
        pixels, masks = (np.stack(column) for column in zip(*views, strict=True))
        labels = {name: column.to_numpy() for name, column in self.targets.iloc[indices].items()}
        return {name: torch.tensor(value) for name, value in {"pixels": pixels, "masks": masks, **labels}.items()}


def _store(row: Any, image: Image.Image, box: Box, margin: float, no_lesion: bool) -> StoredCrop:
    outer = np.array(widen(box, CONTEXT))
    origin, extent = outer[:2], outer[2:] - outer[:2]
    side = int(np.clip((extent * image.size).max(), 160, STORED_SIDE))
    paths = {name: getattr(row, f"{name}_mask") for name in ("cervix", "scj", "lesion")}
    masks = {name: crop(read_mask(path), box, side // 2, CONTEXT) for name, path in paths.items() if pd.notna(path)}
    if no_lesion:
        masks["lesion"] = np.zeros((side // 2, side // 2), np.uint8)
    if pd.notna(row.os_x0):
        x, y = (np.array([row.os_x0 + row.os_x1, row.os_y0 + row.os_y1]) / 2 - origin) / extent
        across = (np.arange(side // 2) + 0.5) / (side // 2)
        masks["os"] = (255 * np.exp(-(np.hypot(across - x, across[:, None] - y) ** 2) / (2 * OS_SPREAD**2))).astype(
            np.uint8
        )
    inner = (np.array(widen(box, margin)) - np.tile(origin, 2)) / np.tile(extent, 2)
    return StoredCrop(crop(image, box, side, CONTEXT), inner, masks)


def _twin(stored: StoredCrop, smeared: float, rng: Rng) -> StoredCrop:
    """Slightly other pixels, on which the detector would also place a slightly other box."""
    pixels = resave(stored.pixels, rng)
    if smeared and rng.random() < smeared:
        pixels = blur_surroundings(pixels, stored.inner, log_uniform(rng, 4, 14))
    return replace(stored, pixels=pixels, inner=stored.inner + rng.normal(0, BOX_SHIFT, 4))


def _view(stored: StoredCrop, size: int, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """Pixels, and masks in which -1 marks one that was never drawn."""
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.6 else rng.integers(4) * np.pi / 2
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * [rng.choice([-1, 1]), 1]
    sides = (stored.inner[2:] - stored.inner[:2]) * log_uniform(rng, 0.75, 1.15) * np.exp(rng.normal(0, 0.07, 2))
    linear = sides[:, None] * turn
    centre = (stored.inner[:2] + stored.inner[2:]) / 2 + sides * rng.normal(0, 0.04, 2)

    def warp(source: np.ndarray, side: int) -> np.ndarray:
        scaled = linear * len(source) / side
        matrix = np.c_[scaled, centre * len(source) - 0.5 - scaled @ np.full(2, (side - 1) / 2)]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(source, matrix, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT)

    unknown = np.full((size // 4, size // 4), -1, np.float32)
    masks = [
        warp(stored.masks[name], size // 4) / np.float32(255) if name in stored.masks else unknown for name in MASKS
    ]
    return restyle(warp(stored.pixels, size), len(stored.pixels) == STORED_SIDE, rng), np.stack(masks)
