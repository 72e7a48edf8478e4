from collections.abc import Mapping
from typing import Any

import numpy as np

from cervix_models.papers.adversarial_typing.cropping import classical_box
from cervix_models.photos.photo import Photo
from cervix_models.preprocessing import Box, crop_for
from cervix_models.runtime.contract import Numbers


def prepare(photo: Photo, box: Box, config: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """The network has only seen the paper's own crops, so the detector's `box` goes unused."""
    return {"pixels": np.stack([crop_for(photo.image, classical_box(photo.image), config)])}


def interpret(outputs: Mapping[str, np.ndarray], photo: Photo, box: Box, config: Mapping[str, Any]) -> Numbers:
    return {"type_probabilities": outputs["type_probabilities"][0]}
