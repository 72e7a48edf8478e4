"""Rows as arrays of crops, held in memory only, and passes over them in batches."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pandas as pd
import torch

from cervix_models.data.rows import photographs
from cervix_models.preprocessing import WHOLE_FRAME, Box, crop


def crops(rows: pd.DataFrame, size: int, boxes: Iterable[Box] | None = None, margin: float = 0.0) -> np.ndarray:
    """rows x size x size x 3, uint8, cut as `preprocessing.crop` cuts them in use. Without boxes, whole frames."""
    pixels = np.empty((len(rows), size, size, 3), np.uint8)
    each = zip(photographs(rows), [WHOLE_FRAME] * len(rows) if boxes is None else boxes, strict=True)
    for index, (photo, box) in enumerate(each):
        pixels[index] = crop(photo.image, box, size, margin)
    return pixels


def batches(array: np.ndarray, size: int, device: torch.device | str = "cpu") -> Iterator[torch.Tensor]:
    """In order; the last may be short."""
    for start in range(0, len(array), size):
        yield torch.tensor(array[start : start + size], device=device)


@torch.no_grad()
def in_batches(
    read: Callable[[torch.Tensor], torch.Tensor], array: np.ndarray, size: int = 32, device: torch.device | str = "cpu"
) -> np.ndarray:
    """What `read` gives for every row of `array`, as float32."""
    return torch.cat([read(batch).float().cpu() for batch in batches(array, size, device)]).numpy()
