"""The transformation-zone type. The softmax of the logits is the calibrated probability of each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from cervix_models.models.base import (
    CervixConfig,
    CervixModel,
    CervixOutput,
    checked_classes,
    with_not_assessed,
)
from cervix_models.models.processor import NOT_ASSESSED
from cervix_models.networks.losses import class_loss

TYPES = ["type_1", "type_2", "type_3"]


class CervixTypeConfig(CervixConfig):
    model_type = "cervix_type"


@dataclass
class CervixTypeOutput(CervixOutput):
    type_probabilities: Tensor | None = None
    type_maps: Tensor | None = None


class CervixTypeModel(CervixModel):
    config_class = CervixTypeConfig
    output_class = CervixTypeOutput

    @staticmethod
    def label_names(settings: Mapping[str, Any]) -> list[str]:
        return [*TYPES, NOT_ASSESSED]

    def forward(
        self, pixel_values: Tensor, original_sizes: Tensor | None = None, labels: Tensor | None = None
    ) -> CervixTypeOutput:
        encoded = self.encode(pixel_values, original_sizes)
        logits = self.head.calibration(self.head.pool(encoded.features).sum(1))
        loss = None if labels is None else class_loss(logits, checked_classes(labels, TYPES))
        return self.answer(
            with_not_assessed(logits.log_softmax(1)), self.head(encoded.features), encoded.refusals, loss
        )
