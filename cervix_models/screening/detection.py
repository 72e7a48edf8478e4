"""Find the cervix in the whole frame, then judge its focus on a crop of fixed size."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cervix_models.imaging.lighting import measure_lighting
from cervix_models.imaging.orientation import usual_turns
from cervix_models.imaging.panels import count_panels, photograph_within
from cervix_models.imaging.sharpness import focus_score
from cervix_models.photos.photo import Photo
from cervix_models.preprocessing import WHOLE_FRAME, Box, crop, crop_for, placed
from cervix_models.runtime.contract import Numbers, Stage
from cervix_models.runtime.cores import beside
from cervix_models.runtime.sessions import Graph
from cervix_models.screening.decisions import locate

FAINTEST = 0.02  # below this the detector has found nothing, and the gate is shown the whole frame


class Detector:
    """Runs the YOLO graph, whose rows are anchors and whose columns are x0, y0, x1, y1, clear and blurry."""

    def __init__(self, graph: bytes, config: Mapping[str, Any]) -> None:
        self.graph, self.config = Graph(graph), config

    def __call__(self, photo: Photo, box: Box | None = None) -> Numbers:
        box, confidence = self.find(photo) if box is None else (box, 1.0)
        slope, offset = self.config["blur_calibration"]
        evidence = blur_evidence(np.array(self.blur_signs(photo, box)), self.config["softness_offset"])
        blur = 1 / (1 + np.exp(-(slope * evidence + offset)))
        return {"box": box, "confidence": confidence, "blur_probability": float(blur)}

    def frame(self, photo: Photo) -> Box:
        return photograph_within(photo.image) if self.config.get("within_borders") else WHOLE_FRAME

    def find(self, photo: Photo, frame: Box | None = None) -> tuple[Box, float]:
        frame = frame or self.frame(photo)
        anchors = self._anchors(crop(photo.image, frame, self.config["image_size"]))
        boxes, scores = anchors[:, :4].clip(0, 1), anchors[:, 4:].sum(1)
        best = scores.argmax()
        if scores[best] < FAINTEST or (boxes[best, 2:] - boxes[best, :2]).min() < 0.02:
            return frame, float(scores[best])
        # A vote among the overlapping anchors moves smoothly with the pixels; the best anchor alone jumps.
        votes = scores**2 * (overlap(boxes, boxes[best]) > 0.5)
        return placed(tuple(np.average(boxes, 0, votes)), frame), min(float(scores[best]), 1.0)

    def blur_signs(self, photo: Photo, box: Box) -> tuple[float, float]:
        """The network's logit, which knows shake, and the focus score's softness, which is surer of a soft lens."""
        pixels = crop_for(photo.image, box, self.config)
        scores = self._anchors(pixels)[:, 4:]
        clear, blurry = scores.sum(1) ** 2 @ scores + 1e-20
        return float(np.log(blurry / clear)), -2 * focus_score(pixels)

    def _anchors(self, pixels: np.ndarray) -> np.ndarray:
        rows, columns, transposed = usual_turns(pixels.astype(np.float32)) if self.config.get("one_way_up") else [0] * 3
        pixels = pixels[:: -1 if rows else 1, :: -1 if columns else 1].swapaxes(0, int(transposed))
        anchors = self.graph(pixels=np.ascontiguousarray(pixels[None]))["anchors"][0].astype(float)
        if transposed:
            anchors[:, :4] = anchors[:, [1, 0, 3, 2]]
        for axis in np.flatnonzero([columns, rows]):
            anchors[:, [axis, axis + 2]] = 1 - anchors[:, [axis + 2, axis]]
        return anchors


def blur_evidence(signs: np.ndarray, softness_offset: float) -> np.ndarray:
    """The larger, smoothly, of the two signs, once the offset has made them count alike."""
    return np.logaddexp(signs[..., 0], signs[..., 1] + softness_offset)


def overlap(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Intersection over union."""
    shared = (
        (np.minimum(boxes[..., 2:], others[..., 2:]) - np.maximum(boxes[..., :2], others[..., :2])).clip(0).prod(-1)
    )
    areas = (boxes[..., 2:] - boxes[..., :2]).prod(-1) + (others[..., 2:] - others[..., :2]).prod(-1)
    return shared / (areas - shared + 1e-12)


def inspect(detector: Stage, photo: Photo, box: Box | None) -> Numbers:
    """The detector's numbers, with the cervix's size and lighting. A user's own box may pick one from a collage."""
    return _with_surroundings(detector(photo, box), photo, chosen=box is not None)


def _with_surroundings(numbers: Mapping[str, Any], photo: Photo, chosen: bool) -> Numbers:
    x0, y0, x1, y1 = map(float, numbers["box"])
    pixels = ((x1 - x0) * photo.size[0] * (y1 - y0) * photo.size[1]) ** 0.5
    panels = 1 if chosen else count_panels(photo.image)
    return {**numbers, **measure_lighting(photo.image, (x0, y0, x1, y1)), "cervix_pixels": pixels, "panels": panels}


def start_inspecting(
    detector: Stage, photo: Photo, box: Box | None, frame: Box | None = None
) -> tuple[Box, Callable[[], Numbers]]:
    """The box, which is all that the other stages wait for, and a way to collect `inspect`'s numbers later."""
    if box is None and isinstance(detector, Detector):
        found, confidence = detector.find(photo, frame)
        return found, beside(
            lambda: _with_surroundings(detector(photo, found) | {"confidence": confidence}, photo, False)
        )
    numbers = inspect(detector, photo, box)
    return locate(numbers).box, lambda: numbers
