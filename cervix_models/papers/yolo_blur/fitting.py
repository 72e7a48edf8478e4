"""Train YOLOv5 with a stride-64 level from random weights."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cervix_models.papers.yolo_blur.samples import Example, draw
from cervix_models.papers.yolo_blur.settings import Settings
from cervix_models.training.loop import FUSED_ADAMW, History, Run, best_device, mixed_precision, optimise
from cervix_models.training.yolo import export_yolo, untrained_yolo

# The paper names only SGD and its rate; the rest are YOLOv5's defaults.
OPTIMISERS: dict[str, Any] = {"sgd": partial(torch.optim.SGD, momentum=0.937, nesterov=True), "adamw": FUSED_ADAMW}
WEIGHT_DECAY = 5e-4
CLIP = 10.0


def fit(examples: Sequence[Example], settings: Settings, checkpoint: Path, seed: int) -> tuple[bytes, History]:
    """The ONNX graph, and the losses at each step."""
    device = best_device()
    torch.manual_seed(seed)
    model = untrained_yolo(f"yolov5{settings.scale}-p6.yaml").to(device, memory_format=torch.channels_last)

    def losses(rng: np.random.Generator) -> dict[str, torch.Tensor]:
        pictures, labels = zip(*(draw(examples, settings, rng) for _ in range(settings.batch_size)), strict=True)
        owners = np.repeat(np.arange(len(labels)), [len(each) for each in labels])
        pixels, cervices, owner = (
            torch.from_numpy(array).to(device) for array in (np.stack(pictures), np.concatenate(labels), owners)
        )
        with mixed_precision(device):
            predictions = model(pixels.permute(0, 3, 1, 2) / 255)
        predictions |= {name: predictions[name].float() for name in ("boxes", "scores")}
        parts = model.loss({"batch_idx": owner, "cls": cervices[:, 0], "bboxes": cervices[:, 1:]}, predictions)[0]
        return dict(zip(("box", "class", "edges"), parts / settings.batch_size, strict=True))

    kernels = [weight for weight in model.parameters() if weight.ndim > 1]
    others = [weight for weight in model.parameters() if weight.ndim == 1]
    groups = [
        {"params": kernels, "lr": settings.learning_rate, "weight_decay": WEIGHT_DECAY},
        {"params": others, "lr": settings.learning_rate, "weight_decay": 0.0},
    ]
    run = Run(math.ceil(settings.epochs * len(examples) / settings.batch_size), checkpoint, seed, save_every=200)
    history = optimise(model, groups, losses, run, 0.04, optimiser=OPTIMISERS[settings.optimiser], clip=CLIP)
    return export_yolo(model.cpu(), settings.image_size), history
