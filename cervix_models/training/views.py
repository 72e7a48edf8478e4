"""Each photograph as the encoder sees it, plain or changed. The encoder is frozen, so a view is encoded only once."""

from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
import torch

from cervix_models.base.stages import MASKS
from cervix_models.data.augment import Rng, resense, restyle, soften
from cervix_models.data.blur import TRAINING_KERNELS, blur
from cervix_models.data.covering import cover
from cervix_models.networks.backbone import Features
from cervix_models.networks.pooling import unit_scale
from cervix_models.networks.probes import DeviceHead
from cervix_models.photos.reading import read_photo
from cervix_models.preprocessing import WHOLE_FRAME, Box
from cervix_models.runtime.cores import map_on_cores
from cervix_models.runtime.encoding import EncoderPass
from cervix_models.screening.detection import Detector
from cervix_models.training.crops import turned_crop, unknown_masks

# Unit-scaled tokens are kept in 8 bits. The rounding is half that of the encoder itself.
STEPS_PER_UNIT = 6.4
BLOCK = 512  # views

CHANGES: dict[str, Callable[[np.ndarray, Rng], np.ndarray]] = {
    "turned": lambda pixels, rng: pixels,
    "restyled": restyle,
    "elsewhere": restyle,
    "covered": restyle,
    "bordered": restyle,
    "softened": lambda pixels, rng: restyle(soften(pixels, rng), rng),
    "blurred": lambda pixels, rng: resense(blur(pixels, 1.3 * len(pixels), rng, TRAINING_KERNELS), rng),
    "swapped": lambda pixels, rng: resense(np.ascontiguousarray(pixels[..., ::-1]), rng),
}


@dataclass(frozen=True)
class View:
    pixels: np.ndarray
    tokens: np.ndarray  # (class token + patches) x depths x width
    style: np.ndarray  # what tells cameras apart, which unit scaling would change
    masks: np.ndarray  # all unknown for a plain or whole view


class Views:
    def __init__(self, detector: Detector, encoder: EncoderPass, seed: int) -> None:
        self.detector, self.encoder, self.seed = detector, encoder, seed
        self._boxes: dict[str, Box] = {}
        self._views: dict[tuple[str, str, int, bool], View] = {}
        self._places: list[tuple[np.ndarray, ...]] = []

    def __call__(self, rows: pd.DataFrame) -> list[View]:
        """A row's `change` is one of `CHANGES`, `plain` or `whole`, and `number` tells its random copies apart.

        A `natural` row keeps its colours, and its changes start from most of the frame.
        """
        keyed = [((row.path, row.change, row.number, row.natural), row) for row in rows.itertuples()]
        new = {key: row for key, row in keyed if key not in self._views}
        self._views |= zip(new, map(self._kept, map_on_cores(self._encode, new.values())), strict=True)
        return [self._views[key] for key, _ in keyed]

    def once(self, rows: pd.DataFrame) -> Iterable[View]:
        """For views that are not worth their memory."""
        return map_on_cores(self._encode, rows.itertuples())

    def _kept(self, view: View) -> View:
        """In blocks of their own: scattered among the encoder's temporaries, views hold three times their memory."""
        parts = astuple(view)
        if not self._places:
            self._places.extend(zip(*(np.empty((BLOCK, *part.shape), part.dtype) for part in parts), strict=True))
        places = self._places.pop()
        for place, part in zip(places, parts, strict=True):
            place[:] = part
        return View(*places)

    def _encode(self, row: Any) -> View:
        photo, config = read_photo(row.path), self.encoder.config
        if row.natural:  # as in use, or a caption would come to mean "no cervix"
            photo = photo.part(self.detector.frame(photo))
        elif row.path not in self._boxes:
            self._boxes[row.path] = self.detector.find(photo)[0]
        if row.change in ("plain", "whole"):
            box = self._boxes[row.path] if row.change == "plain" else WHOLE_FRAME
            pixels, masks = self.encoder.crop(photo, box), unknown_masks(config["image_size"])
        else:
            rng = np.random.default_rng([self.seed, crc32(f"{Path(row.path).name} {row.change}".encode()), row.number])
            crop = (self._box(row, rng), row, config["image_size"], config["crop_margin"])
            pixels, masks = turned_crop(photo.image, *crop, rng)
            if row.change in ("covered", "bordered"):
                pixels = cover(pixels, _os_in(masks), rng, hiding=row.change == "covered")
            pixels = CHANGES[row.change](pixels, rng)
        features = Features.from_arrays(self.encoder.features(pixels, row.natural))
        tokens = unit_scale(torch.cat(features[1:]))
        rounded = (tokens.transpose(0, 1) * STEPS_PER_UNIT).round().clamp(-127, 127).to(torch.int8)
        return View(pixels, rounded.contiguous().numpy(), DeviceHead.style(features)[0].numpy(), masks)

    def _box(self, row: Any, rng: Rng) -> Box:
        if row.natural:
            return _any_box(rng, 0.55, 1)
        return _any_box(rng, 0.35, 0.8) if row.change == "elsewhere" else self._boxes[row.path]


def _os_in(masks: np.ndarray) -> np.ndarray:
    """As x and y fractions. Of a heat map's mirror images, the real one is nearest the middle."""
    heat = masks[MASKS.index("os")].astype(float)
    across = (np.arange(len(heat)) + 0.5) / len(heat)
    row, column = np.unravel_index(np.argmax(heat - np.hypot(across - 0.5, across[:, None] - 0.5) / 4), heat.shape)
    return across[[column, row]]


def _any_box(rng: Rng, smallest: float, largest: float) -> Box:
    """A camera may be held at any distance, and on what is no cervix the detector may settle anywhere."""
    side = rng.uniform(smallest, largest)
    x, y = rng.uniform(0, 1 - side, 2)
    return x, y, x + side, y + side


def copies(rows: pd.DataFrame, weight: Any = 1.0, **counts: int) -> pd.DataFrame:
    """Rows for `Views`: so many copies with each change, which share their row's `weight`."""
    weighted = rows.assign(weight=weight / sum(counts.values()), natural=False)
    changed = [weighted.assign(change=name, number=number) for name, count in counts.items() for number in range(count)]
    return pd.concat(changed)


def stacked(views: list[View]) -> Features:
    """The tokens are unit-scaled, as every head but the camera's makes them anyway."""
    tokens = torch.from_numpy(np.stack([view.tokens for view in views])) / STEPS_PER_UNIT
    return Features(torch.from_numpy(np.stack([view.pixels for view in views])), *tokens.unbind(2))


def some_patches(views: list[View], rng: Rng) -> torch.Tensor:
    """A random half of what `Committee.patches` gives, so that no one spot can be learnt by heart."""
    patches = len(views[0].tokens) - 1
    kept = [view.tokens[1 + rng.permutation(patches)[: patches // 2], 1:] for view in views]
    return torch.from_numpy(np.stack(kept)).flatten(2) / STEPS_PER_UNIT
