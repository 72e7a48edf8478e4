import math
from dataclasses import dataclass

from cervix_models.papers.contract import option, require


@dataclass(frozen=True)
class Settings:
    image_size: int = option(512, "Side in pixels of the networks' input, a multiple of 32.")
    width: int = option(32, "Channels of Y-Net's first level; each of the four below doubles them.")
    clusters: int = option(4, "Clusters, and units in the bottleneck.")
    dropout: float = option(0.5, "Y-Net's dropout rate, on its two deepest levels.")
    skin_epochs: int = option(10, "Segmentation epochs on skin/, for each network. 0 leaves skin/ out.")
    cervix_epochs: int = option(10, "Segmentation epochs on cervix lesions, for each network.")
    clustering_epochs: int = option(10, "Epochs of tuning the encoder and the cluster centres.")
    batch_size: int = option(1, "Pictures in a step.")
    learning_rate: float = option(1e-4, "Adam's peak rate for segmentation. The paper gives none.")
    clustering_rate: float = option(1e-5, "Adam's peak rate for clustering. The paper gives none.")
    augment: bool = option(False, "Turn, flip and recolour the pictures that segmentation trains on.")
    baselines: bool = option(True, "Also train U-Net and DeepLab.")

    def __post_init__(self) -> None:
        counts = ("width", "cervix_epochs", "clustering_epochs", "batch_size")
        rates = ("learning_rate", "clustering_rate")
        rules = {
            "image_size must be a multiple of 32, from 32 up": self.image_size > 0 and self.image_size % 32 == 0,
            "clusters must be 2 or more": self.clusters >= 2,
            "dropout must be at least 0 and below 1": 0 <= self.dropout < 1,
            "skin_epochs must be 0 or more": self.skin_epochs >= 0,
            **{f"{name} must be 1 or more": getattr(self, name) >= 1 for name in counts},
            **{f"{name} must be a number above 0": 0 < getattr(self, name) < math.inf for name in rates},
        }
        require({f"--{rule.replace('_', '-')}": holds for rule, holds in rules.items()})
