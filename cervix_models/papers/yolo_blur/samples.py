"""Training pictures as YOLOv5 makes them: mosaics, scaling, shifts, mirroring and colour changes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from cervix_models.data.augment import Rng, recolour
from cervix_models.papers.yolo_blur.settings import Settings
from cervix_models.preprocessing import WHOLE_FRAME, Box, crop

GREY = (114, 114, 114)
SHIFT = 0.1
LEAST_VISIBLE = 0.1  # of a cervix's area, for it to keep its label
QUARTERS = np.array([[-1, -1], [0, -1], [-1, 0], [0, 0]])


@dataclass(frozen=True)
class Example:
    image: Image.Image
    box: Box
    blurry: bool


def draw(examples: Sequence[Example], settings: Settings, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """Pixels, and a row for each cervix in them: its class, then its centre and sides as fractions."""
    size = settings.image_size
    side = round(size * rng.uniform(1 - settings.zoom, 1 + settings.zoom))
    if rng.random() < settings.mosaic:
        origins = rng.integers(size, size=2) + side * QUARTERS
    else:
        origins = ((size - side) / 2 + size * rng.uniform(-SHIFT, SHIFT, (1, 2))).round().astype(int)
    canvas, labels = Image.new("RGB", (size, size), GREY), []
    for origin in origins:
        example = examples[int(rng.integers(len(examples)))]
        # Resampled once, as in use, and pasted on whole pixels: a warp would add blur of its own.
        tile, corners = crop(example.image, WHOLE_FRAME, side), np.reshape(example.box, (2, 2))
        if rng.random() < 0.5:
            tile, corners = tile[:, ::-1], np.c_[1 - corners[::-1, 0], corners[:, 1]]
        canvas.paste(Image.fromarray(tile), tuple(origin.tolist()))
        corners = (origin + side * corners) / size
        start, end = corners.clip(0, 1)
        if np.prod(end - start) > LEAST_VISIBLE * np.prod(corners[1] - corners[0]):
            labels.append([example.blurry, *(start + end) / 2, *(end - start)])
    return recolour(np.asarray(canvas), rng), np.array(labels, np.float32).reshape(-1, 5)
