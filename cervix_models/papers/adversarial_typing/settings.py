from dataclasses import dataclass
from typing import Literal

from cervix_models.papers.contract import option, require

Weighting = Literal["none", "balanced", "root"]
Baseline = Literal["BL1", "BL2", "BL3", "BL4"]


@dataclass(frozen=True)
class Settings:
    image_size: int = option(224, "Side of the crop in pixels, a multiple of 32.")
    style_size: int = option(128, "Length of the style code. The paper's text gives none.")
    frozen_blocks: int = option(0, "How many of VGG16's five blocks, from the first, keep their weights.")
    decoder_width: float = option(1.0, "The decoder's channels, as a share of the encoder's.")
    pretrained: bool = option(True, "Start VGG16 and ResNet-50 from ImageNet weights.")
    learning_rate: float = option(1e-4, "Adam's rate in every phase. The baselines have their own.")
    batch_size: int = option(8, "Photographs in a step.")
    epochs: int = option(100, "The most that any one model trains for.")
    epoch_size: int | None = option(None, "Photographs between validations, if not all training photographs.")
    patience: int = option(5, "Stop after this many epochs without a better validation accuracy.")
    average_over: float = option(0.0, "Use the running average of weights over about this share of the steps.")
    weightings: tuple[Weighting, ...] = option(
        ("none", "balanced", "root"), "Class weights to try: 1, 1/n, 1/sqrt(n). The first one's model is saved."
    )
    baselines: tuple[Baseline, ...] = option(("BL1", "BL2", "BL3", "BL4"), "The ResNet-50 baselines to train.")
    random_split: bool = option(True, "Also train on a split by photograph, to measure the leak.")
    folds: int = option(5, "Also cross-validate every model in this many folds by patient; 0 for none.")

    def __post_init__(self) -> None:
        counts = {name: getattr(self, name) for name in ("style_size", "epochs", "patience")}
        rules = {f"--{name.replace('_', '-')} must be 1 or more": count >= 1 for name, count in counts.items()} | {
            "--image-size must be a multiple of 32": self.image_size > 0 and self.image_size % 32 == 0,
            "--frozen-blocks must be from 0 to 4": 0 <= self.frozen_blocks <= 4,
            "--decoder-width must be above 0 and at most 1": 0 < self.decoder_width <= 1,
            "--learning-rate must be above 0 and below 1": 0 < self.learning_rate < 1,
            "--batch-size must be 2 or more": self.batch_size >= 2,
            "--epoch-size must be at least --batch-size": self.epoch_size is None or self.epoch_size >= self.batch_size,
            "--average-over must be from 0 to 1": 0 <= self.average_over <= 1,
            "--weightings must name at least one": bool(self.weightings),
            "--folds must be 0, or 2 or more": self.folds == 0 or self.folds >= 2,
        }
        require(rules)
