"""Mask probabilities over the crop, as geometry on the photograph."""

from collections.abc import Mapping

import numpy as np
from contourpy import contour_generator

from cervix_models.base.stages import MASKS
from cervix_models.preprocessing import Box
from cervix_models.report.types import Point, Regions, Ring

SMALLEST_RING = 0.002  # of the crop's area
SMALLEST_HOUR = 0.04  # of the lesion's area, for an hour of the clock to be named


class Outlines:
    def __init__(self, masks: np.ndarray, region: Box, thresholds: Mapping[str, float]) -> None:
        self.masks = dict(zip(MASKS, masks, strict=True))
        self.thresholds = thresholds
        self.origin = np.array(region[:2])
        self.cell = (np.array(region[2:]) - self.origin) / masks.shape[:0:-1]

    def regions(self, with_lesion: bool) -> Regions:
        lesion = self._rings("lesion") if with_lesion else None
        return Regions(lesion, self._rings("scj"), self._rings("cervix"), self._os())

    def share_covered(self) -> float:
        lesion, cervix = self._inside("lesion"), self._inside("cervix")
        return float(lesion.sum() / max((cervix | lesion).sum(), 1))

    def clock_hours(self, os: Point, size: tuple[int, int]) -> list[int]:
        """Twelve is the top of the upright photograph."""
        cells = np.argwhere(self._inside("lesion"))[:, ::-1]
        right, down = ((self._place(cells) - os) * size).T
        hours = np.round(np.arctan2(right, -down) * 6 / np.pi).astype(int) % 12
        counts = np.bincount(hours, minlength=12)
        return [hour for hour in range(1, 13) if counts[hour % 12] > SMALLEST_HOUR * len(cells)]

    def _inside(self, name: str) -> np.ndarray:
        return self.masks[name] > self.thresholds[name]

    def _place(self, cells: np.ndarray) -> np.ndarray:
        return self.origin + (cells + 0.5) * self.cell

    def _rings(self, name: str) -> list[Ring]:
        mask = self.masks[name]
        rings = []
        # A border of zeros closes the rings that touch the crop's edge.
        for line in contour_generator(z=np.pad(mask, 1)).lines(self.thresholds[name]):
            cells = np.asarray(line) - 1
            x, y = cells.T
            if abs(x[:-1] @ y[1:] - y[:-1] @ x[1:]) / 2 >= SMALLEST_RING * mask.size:
                points = self._place(cells[: -1 : 2 if len(cells) > 24 else 1]).clip(0, 1).round(4)
                rings.append([(x, y) for x, y in points.tolist()])
        return rings

    def _os(self) -> Point | None:
        heat = self.masks["os"]
        if heat.max() < self.thresholds["os"]:
            return None
        peak = heat >= 0.8 * heat.max()
        x, y = self._place(np.average(np.argwhere(peak), 0, heat[peak])[::-1])
        return float(x), float(y)
