"""Y-Net as the `segmenter` stage. It knows the lesion only, so the other masks are NaN: not assessed."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cervix_models.base.stages import MASKS
from cervix_models.photos.photo import Photo
from cervix_models.preprocessing import Box, crop_for
from cervix_models.runtime.contract import Numbers


def prepare(photo: Photo, box: Box, config: Mapping[str, Any]) -> dict[str, np.ndarray]:
    return {"pixels": crop_for(photo.image, box, config)[None]}


def interpret(outputs: Mapping[str, np.ndarray], photo: Photo, box: Box, config: Mapping[str, Any]) -> Numbers:
    lesion = outputs["lesion"][0]
    masks = np.full((len(MASKS), *lesion.shape), np.nan, np.float32)
    masks[MASKS.index("lesion")] = lesion
    return {"masks": masks, "cluster_probabilities": outputs["cluster_probabilities"][0]}
