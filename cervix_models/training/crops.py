"""Randomly turned and zoomed cervix crops, with their masks."""

from typing import Any

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from cervix_models.base.stages import MASKS
from cervix_models.data.augment import Rng, log_uniform
from cervix_models.data.rows import read_mask
from cervix_models.preprocessing import Box, crop, widen

CONTEXT = 0.2  # kept round the box, so that a turned crop has real pixels in its corners
SIDE = 320
OS_SPREAD = 0.035  # of that wider crop
UNKNOWN = -1


def turned_crop(image: Image.Image, box: Box, row: Any, size: int, margin: float, rng: Rng) -> tuple[np.ndarray, ...]:
    """Pixels, and `MASKS` at a quarter of their size, in which -1 marks what was never drawn."""
    outer = np.array(widen(box, CONTEXT))
    origin, extent = outer[:2], outer[2:] - outer[:2]
    inner = (np.array(widen(box, margin)) - np.tile(origin, 2)) / np.tile(extent, 2)
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.6 else rng.integers(4) * np.pi / 2
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * [rng.choice([-1, 1]), 1]
    sides = (inner[2:] - inner[:2]) * log_uniform(rng, 0.75, 1.15) * np.exp(rng.normal(0, 0.07, 2))
    centre = (inner[:2] + inner[2:]) / 2 + sides * rng.normal(0, 0.04, 2)

    def warp(source: np.ndarray, side: int) -> np.ndarray:
        scaled = sides[:, None] * turn * len(source) / side
        matrix = np.c_[scaled, centre * len(source) - 0.5 - scaled @ np.full(2, (side - 1) / 2)]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(source, matrix, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT)

    masks = unknown_masks(size)
    for name, mask in _drawn_masks(row, box, origin, extent).items():
        masks[MASKS.index(name)] = warp(mask, size // 4) / 255
    side = int(np.clip((extent * image.size).max(), SIDE // 2, SIDE))
    return warp(crop(image, box, side, CONTEXT), size), masks


def unknown_masks(size: int) -> np.ndarray:
    return np.full((len(MASKS), size // 4, size // 4), UNKNOWN, np.float16)


def _drawn_masks(row: Any, box: Box, origin: np.ndarray, extent: np.ndarray) -> dict[str, np.ndarray]:
    paths: dict[str, Any] = {name: getattr(row, f"{name}_mask", None) for name in ("cervix", "scj", "lesion")}
    if pd.isna(paths["lesion"]):
        paths["lesion"] = getattr(row, "biopsy_mask", None)
    masks = {name: crop(read_mask(path), box, SIDE // 2, CONTEXT) for name, path in paths.items() if pd.notna(path)}
    if pd.notna(getattr(row, "os_x0", None)):
        x, y = (np.array([row.os_x0 + row.os_x1, row.os_y0 + row.os_y1]) / 2 - origin) / extent
        across = (np.arange(SIDE // 2) + 0.5) / (SIDE // 2)
        spot = np.exp(-(np.hypot(across - x, across[:, None] - y) ** 2) / (2 * OS_SPREAD**2))
        masks["os"] = (255 * spot).astype(np.uint8)
    return masks
