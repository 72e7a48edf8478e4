"""The regions of `MASKS`, over the crop. A logit above zero is inside the region, at the app's threshold."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from transformers.models.auto.modeling_auto import MODEL_FOR_SEMANTIC_SEGMENTATION_MAPPING_NAMES

from cervix_models.base.errors import CervixError
from cervix_models.base.stages import MASKS
from cervix_models.models.base import RULED_OUT, CervixConfig, CervixModel, CervixOutput, unless
from cervix_models.models.processor import REGION_LABELS
from cervix_models.networks.losses import mask_loss
from cervix_models.preprocessing import Box, crop, crop_region

LESION = MASKS.index("lesion")


class CervixSegmenterConfig(CervixConfig):
    model_type = "cervix_segmenter"


@dataclass
class CervixSegmenterOutput(CervixOutput):
    masks: Tensor | None = None  # probabilities; the lesion's are NaN wherever VIA is not read
    region: Tensor | None = None  # the part of the photograph that they cover: x0, y0, x1, y1 as fractions


class CervixSegmenterModel(CervixModel):
    config_class = CervixSegmenterConfig
    output_class = CervixSegmenterOutput
    task = "image-segmentation"
    auto_classes = ("AutoModel", "AutoModelForSemanticSegmentation")

    @staticmethod
    def label_names(settings: Mapping[str, Any]) -> list[str]:
        return list(REGION_LABELS)

    def forward(
        self, pixel_values: Tensor, original_sizes: Tensor | None = None, labels: Tensor | None = None
    ) -> CervixSegmenterOutput:
        """`labels` cover the whole photograph, as the image processor makes them from `masks`."""
        encoded = self.encode(pixel_values, original_sizes)
        regions = [crop_region(each["box"], self.config.settings("segmenter")) for each in encoded.numbers]
        loss = None
        if labels is not None:
            taught = self.head.logits(encoded.features)
            loss = mask_loss(taught, _cropped(labels, regions, taught.shape[-1]).to(taught.device))
        masks = self.head(encoded.features)["masks"]
        masks[:, LESION] = unless(encoded.via_refusals, masks[:, LESION], torch.nan)
        thresholds = masks.new_tensor([self.config.thresholds[name] for name in MASKS])[:, None, None]
        logits = unless(encoded.refusals, (masks.logit(1e-6) - thresholds.logit()).nan_to_num(RULED_OUT), RULED_OUT)
        output = self.output(logits, {"masks": masks, "region": masks.new_tensor(regions)}, encoded.refusals, loss)
        if loss is None:
            output.reasons = encoded.via_refusals
        return output


def _cropped(labels: Tensor, regions: list[Box], side: int) -> Tensor:
    if labels.ndim != 4 or labels.shape[1] != len(MASKS):
        raise CervixError(f"labels are batch x {len(MASKS)} x height x width. Pass `masks` to the image processor.")
    crops = [
        [crop(Image.fromarray(mask), region, side) for mask in masks]
        for masks, region in zip(labels.float().cpu().numpy(), regions, strict=True)
    ]
    return torch.from_numpy(np.array(crops))


# Its pipeline overlooks registered models, and would log that this one is not supported.
MODEL_FOR_SEMANTIC_SEGMENTATION_MAPPING_NAMES[CervixSegmenterConfig.model_type] = CervixSegmenterModel.__name__
