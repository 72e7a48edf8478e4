"""Features of the cervix crop, with the gate's verdict. The softmax of the logits is the probability of each stain."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from cervix_models.base.stages import STAINS
from cervix_models.models.base import RULED_OUT, CervixConfig, CervixModel, CervixOutput, with_not_assessed
from cervix_models.models.processor import NOT_ASSESSED


class CervixEncoderConfig(CervixConfig):
    model_type = "cervix_encoder"


@dataclass
class CervixEncoderOutput(CervixOutput):
    """The features and the gate's score are given for every picture."""

    last_hidden_state: Tensor | None = None  # the class token, then the patches row by row
    pooler_output: Tensor | None = None  # the mean of the patches
    cervix_probability: Tensor | None = None


class CervixEncoderModel(CervixModel):
    config_class = CervixEncoderConfig
    output_class = CervixEncoderOutput

    @staticmethod
    def label_names(settings: Mapping[str, Any]) -> list[str]:
        return [*STAINS, NOT_ASSESSED]

    def forward(self, pixel_values: Tensor, original_sizes: Tensor | None = None) -> CervixEncoderOutput:
        encoded = self.encode(pixel_values, original_sizes)
        stains = encoded.stacked("stain_probabilities").log().clamp(min=RULED_OUT)
        output = self.answer(with_not_assessed(stains), {}, encoded.gate_refusals)
        output.last_hidden_state, output.pooler_output = encoded.features.late, encoded.features.late[:, 1:].mean(1)
        output.cervix_probability = encoded.stacked("cervix_probability")
        return output
