"""Train the YOLO detector."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from cervix_models.training.detector_samples import DetectorSamples
from cervix_models.training.loop import Run, best_device, mixed_precision, optimise
from cervix_models.training.yolo import build_yolo

BATCH = 24


def fit_yolo(rows: pd.DataFrame, run: Run, architecture: str, size: int, margin: float) -> Any:
    samples = DetectorSamples(rows[(rows.split == "train") & rows.cervix_x0.notna()], size, margin)
    device = best_device()
    torch.manual_seed(run.seed)
    model = build_yolo(architecture).to(device, memory_format=torch.channels_last)

    def losses(rng: np.random.Generator) -> dict[str, torch.Tensor]:
        drawn = zip(*(samples.draw(rng) for _ in range(BATCH)), strict=True)
        pixels, box, blurry = (torch.from_numpy(np.stack(column)).to(device) for column in drawn)
        targets = {
            "batch_idx": torch.arange(BATCH, device=device),
            "cls": blurry.float(),
            "bboxes": torch.cat([(box[:, :2] + box[:, 2:]) / 2, box[:, 2:] - box[:, :2]], 1).float(),
        }
        with mixed_precision(device):
            predictions = model(pixels.permute(0, 3, 1, 2) / 255)
        predictions |= {name: predictions[name].float() for name in ("boxes", "scores")}
        predictions["feats"] = [level.float() for level in predictions["feats"]]
        return dict(zip(("box", "class", "edges"), model.loss(targets, predictions)[0] / BATCH, strict=True))

    weights = [weight for weight in model.parameters() if weight.requires_grad]
    groups = [
        {"params": [weight for weight in weights if weight.ndim > 1], "lr": 3e-3, "weight_decay": 0.05},
        {"params": [weight for weight in weights if weight.ndim <= 1], "lr": 3e-3, "weight_decay": 0.0},
    ]
    optimise(model, groups, losses, run, average_over=0.04)
    return model.cpu()
