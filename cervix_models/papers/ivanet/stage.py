from collections.abc import Mapping
from typing import Any

import numpy as np

from cervix_models.papers.ivanet.features import describe
from cervix_models.papers.ivanet.textures import Features
from cervix_models.photos.photo import Photo
from cervix_models.preprocessing import Box, crop_for
from cervix_models.runtime.contract import Numbers


def measure(photo: Photo, box: Box, config: Mapping[str, Any]) -> Features:
    return describe(crop_for(photo.image, box, config))


def prepare(photo: Photo, box: Box, config: Mapping[str, Any]) -> dict[str, np.ndarray]:
    features = measure(photo, box, config)
    return {"features": np.array([[features[name] for name in config["features"]]], np.float32)}


def interpret(outputs: Mapping[str, np.ndarray], photo: Photo, box: Box, config: Mapping[str, Any]) -> Numbers:
    return {"via_score": float(outputs["via_score"].item())}
