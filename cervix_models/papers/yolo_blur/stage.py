"""One pass over the whole frame gives both the cervix's box and its focus."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cervix_models.photos.photo import Photo
from cervix_models.preprocessing import WHOLE_FRAME, Box, crop
from cervix_models.runtime.contract import Numbers
from cervix_models.screening.detection import FAINTEST, overlap

NARROWEST = 0.02  # a box with a shorter side is not a cervix


def prepare(photo: Photo, box: Box | None, config: Mapping[str, Any]) -> dict[str, np.ndarray]:
    return {"pixels": crop(photo.image, WHOLE_FRAME, config["image_size"])[None]}


def interpret(outputs: Mapping[str, np.ndarray], photo: Photo, box: Box | None, config: Mapping[str, Any]) -> Numbers:
    """The surest detection, or the user's box. The anchors that lie on it vote on whether it is blurry."""
    anchors = outputs["anchors"][0].astype(float)
    boxes, scores = anchors[:, :4].clip(0, 1), anchors[:, 4:]
    sureness, confidence = scores.sum(1), 1.0
    if box is None:
        best = sureness.argmax()
        confidence = min(float(sureness[best]), 1.0)
        found = confidence >= FAINTEST and (boxes[best, 2:] - boxes[best, :2]).min() >= NARROWEST
        box = tuple(boxes[best].tolist()) if found else WHOLE_FRAME
    clear, blurry = (sureness**2 * overlap(boxes, np.array(box))) @ scores + 1e-20
    slope, offset = config["blur_calibration"]
    blur = 1 / (1 + np.exp(-(slope * np.log(blurry / clear) + offset)))
    return {"box": box, "confidence": confidence, "blur_probability": float(blur)}
