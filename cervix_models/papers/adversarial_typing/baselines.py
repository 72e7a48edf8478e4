"""BL1 to BL4: ResNet-50, tuned with class weights of 1/sqrt(n)."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import timm
from torch import Tensor, nn

from cervix_models.papers.adversarial_typing.fitting import Batch, Learner, Phases, adam
from cervix_models.papers.adversarial_typing.losses import classification_loss
from cervix_models.papers.adversarial_typing.network import TYPES
from cervix_models.papers.adversarial_typing.settings import Baseline
from cervix_models.papers.contract import downloading
from cervix_models.training.loop import Tensors, mixed_precision

WEIGHTS = "resnet50.a1_in1k"
TOP_RATE = 1e-3
DECAYS = {"BL1": 0.0, "BL2": 0.1, "BL3": 1.0, "BL4": 1.0}  # of the rate, from each stage to the one below it
UNCROPPED = "BL3"


class TunedResNet(Learner):
    def __init__(self, baseline: Baseline, pretrained: bool) -> None:
        super().__init__()
        with downloading(WEIGHTS):
            self.resnet = timm.create_model(WEIGHTS, pretrained=pretrained, num_classes=TYPES)
        stages = [[self.resnet.get_submodule(name)] for name in ("fc", "layer4", "layer3", "layer2", "layer1")]
        stages.append([self.resnet.get_submodule(name) for name in ("conv1", "bn1")])
        self.rates = [(nn.ModuleList(stage), TOP_RATE * DECAYS[baseline] ** down) for down, stage in enumerate(stages)]
        for stage, rate in self.rates:
            stage.requires_grad_(rate > 0)

    def train(self, mode: bool = True) -> Self:
        """A frozen stage keeps its batch statistics too."""
        for stage, rate in self.rates:
            stage.train(mode and rate > 0)
        return self

    def forward(self, images: Tensor) -> Tensor:
        return self.resnet(images)

    def phases(self, batches: Iterator[Batch], weights: Tensor) -> Phases:
        def classify(rng: np.random.Generator) -> Tensors:
            images, labels = next(batches)
            with mixed_precision(images.device):
                return {"classification": classification_loss(self(images), labels, weights)}

        return [(adam(self.rates), classify)]
