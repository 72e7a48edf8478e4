"""The VIA reading, before the safety rules.

A reading comes from thresholds, so no softmax could both put it first and keep the score. Each logit therefore stands
alone, under a sigmoid: `via_score` has the calibrated score, the reading has the larger of the score and its
complement, which puts it first, and the other labels have zero.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from cervix_models.models.base import (
    RULED_OUT,
    CervixConfig,
    CervixModel,
    CervixOutput,
    checked_classes,
)
from cervix_models.models.processor import NOT_ASSESSED
from cervix_models.networks.losses import via_loss
from cervix_models.screening.decisions import read_view

TAUGHT = ["negative", "positive", "suspicious"]
TIE_BREAK = 0.01


class CervixViaConfig(CervixConfig):
    model_type = "cervix_via"

    problem_type: Any = "multi_label_classification"


@dataclass
class CervixViaOutput(CervixOutput):
    via_score: Tensor | None = None
    suspicious_score: Tensor | None = None
    via_map: Tensor | None = None


class CervixViaModel(CervixModel):
    config_class = CervixViaConfig
    output_class = CervixViaOutput

    @staticmethod
    def label_names(settings: Mapping[str, Any]) -> list[str]:
        # The score comes last, so that a pipeline's five best leave it out when there is none.
        return [*TAUGHT, "indeterminate", NOT_ASSESSED, "via_score"]

    def forward(
        self, pixel_values: Tensor, original_sizes: Tensor | None = None, labels: Tensor | None = None
    ) -> CervixViaOutput:
        encoded = self.encode(pixel_values, original_sizes)
        evidence = self.head.calibration(self.head.pool(encoded.features).sum(1))
        loss = None if labels is None else via_loss(evidence, checked_classes(labels, TAUGHT))
        logits = torch.full((len(evidence), self.config.num_labels), RULED_OUT, device=evidence.device)
        logits[:, -1] = evidence[:, 0]
        configs = {stage: self.config.settings(stage) for stage in ("encoder", "via")}
        for row, (score, suspicion) in enumerate(evidence.sigmoid().tolist()):
            scores = {"via_score": score, "suspicious_score": suspicion}
            reading = read_view(encoded.numbers[row] | scores, configs)
            logits[row, self.config.label2id[reading]] = evidence[row, 0].abs() + TIE_BREAK
        return self.answer(logits, self.head(encoded.features), encoded.via_refusals, loss)
