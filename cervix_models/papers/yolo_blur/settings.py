import math
from dataclasses import dataclass
from typing import Literal

from cervix_models.papers.contract import option, require

FRAME = 1280  # px along the longer side of the frame in which sigmas are measured
STRIDE = 64  # of the network's coarsest level


@dataclass(frozen=True)
class Settings:
    threshold: float = option(0.0, "the Fourier score below which a photograph is labelled blurry")
    sweep_sigmas: tuple[float, ...] = option((9, 15, 17, 19, 21), f"the sweep's blurs, in px of a {FRAME} px frame")
    sweep_photographs: int = option(41, "training photographs of each device in the sweep")
    balancing_sigma: float = option(21.0, "the blur that turns clear photographs into blurry ones")
    fewest_photographs: int = option(500, "training photographs that a device needs to get a model of its own")
    scale: Literal["n", "s", "m", "l", "x"] = option("s", "the size of the network: s is YOLOv5s6")
    image_size: int = option(FRAME, f"the side of the network's input, a multiple of {STRIDE}")
    epochs: int = option(300, "passes over each model's training photographs")
    batch_size: int = option(32, "pictures in a step")
    optimiser: Literal["sgd", "adamw"] = option("sgd", "adamw, at a rate near 0.002, suits short runs")
    learning_rate: float = option(0.01, "at the peak of the cycle")
    mosaic: float = option(1.0, "the share of training pictures that are a mosaic of four photographs")
    zoom: float = option(0.5, "the largest share by which a training picture is enlarged or shrunk")

    def __post_init__(self) -> None:
        rules = {
            "--threshold must be a finite number": math.isfinite(self.threshold),
            "--sweep-sigmas and --balancing-sigma must be above 0 and at most 100": bool(self.sweep_sigmas)
            and all(0 < sigma <= 100 for sigma in (*self.sweep_sigmas, self.balancing_sigma)),
            "--sweep-photographs and --batch-size must be 2 or more": min(self.sweep_photographs, self.batch_size) >= 2,
            f"--image-size must be a multiple of {STRIDE}": self.image_size > 0 and self.image_size % STRIDE == 0,
            "--epochs must be 1 or more": self.epochs >= 1,
            "--learning-rate must be above 0 and at most 1": 0 < self.learning_rate <= 1,
            "--mosaic must be from 0 to 1": 0 <= self.mosaic <= 1,
            "--zoom must be from 0 to 0.9": 0 <= self.zoom <= 0.9,
        }
        require(rules)
