"""From photographs to model inputs, and from boxes and masks back to the photograph. The models do their own crop."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional
from transformers import BaseImageProcessor, BatchFeature

from cervix_models.base.errors import CervixError
from cervix_models.base.stages import MASKS
from cervix_models.models.canvas import from_canvas, to_canvas
from cervix_models.photos.photo import Photo
from cervix_models.photos.reading import read_photo
from cervix_models.photos.refusals import PhotoError

MASK_SIDE = 256
NOT_ASSESSED = "not_assessed"
REGION_LABELS = (NOT_ASSESSED, "background", *MASKS)


class CervixImageProcessor(BaseImageProcessor):
    model_input_names = ["pixel_values", "original_sizes"]  # noqa: RUF012

    def preprocess(self, images: Any, masks: Any = None, return_tensors: str | None = "pt") -> BatchFeature:
        """`images` is a path, bytes, a PIL image or an RGB uint8 array, or a list of them.

        `masks` gives the segmenter its `labels`: for each photograph, a dict from any of `MASKS` to a PIL image or an
        array that covers the upright photograph and is above zero inside the region.
        """
        photos = [_read(image) for image in _listed(images)]
        inputs = {
            "pixel_values": np.stack([to_canvas(photo.image) for photo in photos]),
            "original_sizes": np.array([photo.size[::-1] for photo in photos]),
        }
        if masks is not None:
            inputs["labels"] = np.stack([_mask_labels(each) for each, _ in zip(_listed(masks), photos, strict=True)])
        return BatchFeature(inputs, return_tensors)

    def post_process_object_detection(
        self, outputs: Mapping[str, Tensor], threshold: float = 0.0, target_sizes: Any = None
    ) -> list[dict[str, Tensor]]:
        """One box for each photograph: in fractions, or in pixels if given each photograph's height and width."""
        boxes, scores, labels = outputs["box"], outputs["confidence"], outputs["logits"].argmax(1)
        if target_sizes is not None:
            boxes = boxes * torch.as_tensor(target_sizes, device=boxes.device).flip(1).repeat(1, 2)
        return [
            {"scores": score[score >= threshold], "labels": label[score >= threshold], "boxes": box[score >= threshold]}
            for score, label, box in zip(scores[:, None], labels[:, None], boxes[:, None], strict=True)
        ]

    def post_process_semantic_segmentation(self, outputs: Mapping[str, Tensor], target_sizes: Any) -> list[Tensor]:
        """For each photograph, a height x width map of indices into `REGION_LABELS`. Later regions cover earlier."""
        sizes = torch.as_tensor(target_sizes).tolist()
        return [_paint(*each) for each in zip(outputs["logits"], outputs["region"], sizes, strict=True)]


def _listed(items: Any) -> Sequence[Any]:
    return items if isinstance(items, list | tuple) else [items]


def _read(source: Any) -> Photo:
    try:
        return read_photo(from_canvas(source.cpu().numpy()) if isinstance(source, Tensor) else source)
    except PhotoError as error:
        if error.code not in ("greyscale", "not_a_photograph"):
            raise
        # The file is sound but cannot show a cervix. Every model refuses a black frame.
        warnings.warn(f"A picture will be {NOT_ASSESSED}. {error}", stacklevel=2)
        return Photo(Image.new("RGB", (64, 64)), (64, 64))


def _mask_labels(masks: Mapping[str, Any]) -> np.ndarray:
    if not isinstance(masks, Mapping) or masks.keys() - set(MASKS):
        raise CervixError(f"A photograph's masks are a dict with any of the keys {', '.join(MASKS)}.")
    labels = np.full((len(MASKS), MASK_SIDE, MASK_SIDE), -1, np.float32)
    for name, mask in masks.items():
        inside = np.asarray(mask.convert("L") if isinstance(mask, Image.Image) else mask) > 0
        small = Image.fromarray(inside.astype(np.float32)).resize((MASK_SIDE, MASK_SIDE), Image.Resampling.BOX)
        labels[MASKS.index(name)] = np.asarray(small)
    return labels


def _paint(logits: Tensor, region: Tensor, size: list[int]) -> Tensor:
    labels = torch.zeros(size, dtype=torch.uint8)
    if region.isnan().any():
        return labels
    labels += REGION_LABELS.index("background")
    left, top, right, bottom = (region.cpu() * torch.tensor(size[::-1] * 2)).round().int().tolist()
    for name, plane in zip(MASKS, logits.detach().cpu(), strict=True):
        inside = functional.interpolate(plane[None, None], (bottom - top, right - left), mode="bilinear")[0, 0] > 0
        labels[top:bottom, left:right][inside] = REGION_LABELS.index(name)
    return labels
