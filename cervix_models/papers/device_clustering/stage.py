"""The method as `Screener`'s device stage."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cervix_models.photos.photo import Photo
from cervix_models.preprocessing import Box, crop_for
from cervix_models.runtime.contract import Numbers


def prepare(photo: Photo, box: Box, config: Mapping[str, Any]) -> dict[str, np.ndarray]:
    return {"pixels": crop_for(photo.image, box, config)[None]}


def interpret(outputs: Mapping[str, np.ndarray], photo: Photo, box: Box, config: Mapping[str, Any]) -> Numbers:
    return {name: outputs[name][0] for name in ("camera_distances", "camera_features")}
