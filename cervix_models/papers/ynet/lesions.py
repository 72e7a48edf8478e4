"""The two sets of lesions, as crops with their masks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cervix_models.base.errors import CervixError
from cervix_models.data.cleaning import readable, without_leaks
from cervix_models.data.rows import SPLIT_SHARES, other_rows, read_mask
from cervix_models.data.targets import via_class
from cervix_models.papers.contract import Study
from cervix_models.papers.images import crops
from cervix_models.papers.ynet.settings import Settings
from cervix_models.preprocessing import WHOLE_FRAME, Box, crop, widen

CROP_MARGIN = 0.04


@dataclass(frozen=True)
class Lesions:
    """`rows` have `region`, the part of the photograph in the crop, and `via_class`, which is -1 where unknown."""

    rows: pd.DataFrame
    pixels: np.ndarray
    masks: np.ndarray  # uint8, and blank where none was drawn

    def __getitem__(self, chosen: pd.Series) -> "Lesions":
        kept = chosen.to_numpy(bool)
        return Lesions(self.rows[kept], self.pixels[kept], self.masks[kept])

    def split(self, name: str) -> "Lesions":
        return self[self.rows.split == name]

    @property
    def outlined(self) -> "Lesions":
        return self[self.rows.lesion_mask.notna()]

    @property
    def teachable(self) -> "Lesions":
        """With a mask, or read as negative. A source without masks would only teach that its camera means no lesion."""
        drawn, sources = self.rows.lesion_mask.notna(), self.rows.source.astype(str).fillna("")
        return self[drawn | ((self.rows.via_class == 0) & sources.isin(sources[drawn]))]


def cervix_lesions(study: Study, settings: Settings) -> Lesions:
    """Every photograph with a lesion mask or a VIA class, cropped to the default detector's box."""
    rows = pd.concat([study.bench.rows, study.test_rows])
    rows = rows.assign(via_class=via_class(rows))
    rows = rows[rows.lesion_mask.notna() | (rows.via_class >= 0)]
    _require_masks(rows, settings, "cervix photographs", "Add masks to the sheet")
    return _cropped(rows, study.bench.boxes(rows), settings.image_size)


def skin_lesions(study: Study, settings: Settings) -> Lesions:
    rows = other_rows(study.bench.data)
    rows = rows[rows.kind == "skin"].dropna(subset=rows.columns.intersection(["lesion_mask"]))
    if not rows.empty:
        rows = without_leaks(readable(rows))
    _require_masks(rows, settings, "pictures in skin/", "Add them, or leave skin/ out with --skin-epochs 0")
    return _cropped(rows.assign(via_class=-1), [WHOLE_FRAME] * len(rows), settings.image_size)


def _require_masks(rows: pd.DataFrame, settings: Settings, what: str, fix: str) -> None:
    splits = rows.split[rows.reindex(columns=["lesion_mask"]).lesion_mask.notna()]
    for split, least in (dict.fromkeys(SPLIT_SHARES, 1) | {"train": settings.clusters}).items():
        if (found := (splits == split).sum()) < least:
            raise CervixError(
                f"Y-Net needs {least} or more {what} with a lesion_mask in the {split} split, and found {found}. {fix}."
            )


def _cropped(rows: pd.DataFrame, boxes: list[Box], size: int) -> Lesions:
    masks = np.zeros((len(rows), size, size), np.uint8)
    for index in np.flatnonzero(rows.lesion_mask.notna()):
        masks[index] = crop(read_mask(rows.lesion_mask.iloc[index]), boxes[index], size, CROP_MARGIN)
    regions = [widen(box, CROP_MARGIN) for box in boxes]
    return Lesions(rows.assign(region=regions), crops(rows, size, boxes, CROP_MARGIN), masks)
