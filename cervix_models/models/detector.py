"""The cervix box and its focus. The logits only mark the verdict."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers.models.auto.modeling_auto import MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES

from cervix_models.models.base import RULED_OUT, CervixConfig, CervixModel, CervixOutput, unless
from cervix_models.models.processor import NOT_ASSESSED
from cervix_models.preprocessing import WHOLE_FRAME
from cervix_models.screening.decisions import rate_quality


class CervixDetectorConfig(CervixConfig):
    model_type = "cervix_detector"


@dataclass
class CervixDetectorOutput(CervixOutput):
    blur_probability: Tensor | None = None
    box: Tensor | None = None  # for a picture that is not a cervix, the whole frame,
    confidence: Tensor | None = None  # and 1, so that a pipeline's threshold lets `not_assessed` through


class CervixDetectorModel(CervixModel):
    config_class = CervixDetectorConfig
    output_class = CervixDetectorOutput
    task = "object-detection"
    auto_classes = ("AutoModel", "AutoModelForObjectDetection")

    @staticmethod
    def label_names(settings: Mapping[str, Any]) -> list[str]:
        return ["clear", "blurry", "retake", NOT_ASSESSED]

    def forward(self, pixel_values: Tensor, original_sizes: Tensor | None = None) -> CervixDetectorOutput:
        encoded = self.encode(pixel_values, original_sizes)
        logits = torch.full((len(pixel_values), self.config.num_labels), RULED_OUT, device=self.device)
        for row, faults in enumerate(encoded.refusals):
            logits[row, self.config.label2id["blurry" if "blurry" in faults else "retake" if faults else "clear"]] = 0
        refused = encoded.gate_refusals
        blur = logits.new_tensor([rate_quality(each).blur_probability for each in encoded.numbers])
        output = self.answer(logits, {"blur_probability": blur}, refused)
        output.box = unless(refused, encoded.stacked("box"), logits.new_tensor(WHOLE_FRAME))
        output.confidence = unless(refused, encoded.stacked("confidence"), 1.0)
        output.reasons = encoded.refusals
        return output


# Its pipeline overlooks registered models, and would log that this one is not supported.
MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES[CervixDetectorConfig.model_type] = CervixDetectorModel.__name__
