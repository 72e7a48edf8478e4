"""The kind of camera. The logits rank the known cameras by distance; their softmax is not calibrated."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from cervix_models.models.base import (
    CervixConfig,
    CervixModel,
    CervixOutput,
    checked_classes,
    with_not_assessed,
)
from cervix_models.models.processor import NOT_ASSESSED
from cervix_models.networks.losses import class_loss
from cervix_models.networks.probes import DeviceHead

SHARPNESS = 10  # logits for each camera's radius of distance


class CervixDeviceConfig(CervixConfig):
    model_type = "cervix_device"


@dataclass
class CervixDeviceOutput(CervixOutput):
    camera_distances: Tensor | None = None
    camera_features: Tensor | None = None


class CervixDeviceModel(CervixModel):
    config_class = CervixDeviceConfig
    output_class = CervixDeviceOutput

    def build_head(self) -> DeviceHead:
        head = super().build_head()
        head.centres = nn.Parameter(head.centres)  # what fine-tuning moves
        return head

    @staticmethod
    def label_names(settings: Mapping[str, Any]) -> list[str]:
        return [*(camera["name"] for camera in settings["cameras"]), "unfamiliar", NOT_ASSESSED]

    def forward(
        self, pixel_values: Tensor, original_sizes: Tensor | None = None, labels: Tensor | None = None
    ) -> CervixDeviceOutput:
        encoded = self.encode(pixel_values, original_sizes)
        numbers = self.head(encoded.features)
        # `unfamiliar` stands at the edge of every camera, so it wins when the photograph is outside them all.
        logits = -SHARPNESS * nn.functional.pad(numbers["camera_distances"], (0, 1), value=1)
        taught = self.label_names(vars(self.config))[:-1]
        loss = None if labels is None else class_loss(logits, checked_classes(labels, taught))
        return self.answer(with_not_assessed(logits.log_softmax(1)), numbers, encoded.refusals, loss)
