"""Train the YOLO detector, and choose on validation rows how much blur is too much."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import expit

from cervix_models.calibration import fit_platt
from cervix_models.preprocessing import crop
from cervix_models.screening.detection import Detector
from cervix_models.sharpness import fft_score
from cervix_models.training.blur import BLURRY_BELOW, TRAINING_KERNELS, blurred_photo
from cervix_models.training.data import photographs
from cervix_models.training.detector_samples import DetectorSamples
from cervix_models.training.loop import Run, best_device, optimise
from cervix_models.training.workbench import Workbench
from cervix_models.training.yolo import build_yolo, export_yolo

SIZE, MARGIN = 224, 0.04
ACCEPTED = 0.9
# Beyond all but a few usable training photographs; no source has labels for these faults.
FIXED_LIMITS = {"glare": 0.25, "darkest": 0.2, "palest": 0.88, "fewest_pixels": 80}
BATCH = 24
FROZEN_LAYERS = 4  # the largest feature maps: half the cost of a step, and the least to learn


def train_detector(bench: Workbench, run: Run) -> None:
    rows = bench.rows[(bench.rows.split == "train") & bench.rows.cervix_x0.notna()]
    graph = export_yolo(_fit_yolo(DetectorSamples(rows, SIZE, MARGIN), run), SIZE)
    settings: dict[str, Any] = {"image_size": SIZE, "crop_margin": MARGIN}
    calibration, limit = _calibrate_blur(Detector(graph, settings), bench.validation, np.random.default_rng(run.seed))
    settings |= {"blur_calibration": calibration, "thresholds": {"blur": limit, **FIXED_LIMITS}}
    bench.write("detector", settings, {"detector.graph": np.frombuffer(graph, np.uint8)})


def _calibrate_blur(detector: Detector, rows: pd.DataFrame, rng: np.random.Generator) -> tuple[list[float], float]:
    """Calibrate on photographs and their blurred copies; then let each source's photographs nearly all pass."""
    real, copies, soft = [], [], []
    for photo in photographs(rows, "calibrating"):
        box = detector.find(photo)[0]
        real.append(detector.blur_evidence(photo, box))
        copies.append(detector.blur_evidence(blurred_photo(photo, box, rng, TRAINING_KERNELS), box))
        soft.append(fft_score(crop(photo.image, box, SIZE, MARGIN)) < BLURRY_BELOW)
    slope, offset = fit_platt(np.array(real + copies), np.array(soft + [True] * len(copies)))
    strictest = pd.Series(real).groupby(rows.source.to_numpy()).quantile(ACCEPTED).max()
    # The floor is for data in which nothing is blurred, where a tenth would still be turned away.
    return [slope, offset], max(float(expit(slope * strictest + offset)), 0.3)


def _fit_yolo(samples: DetectorSamples, run: Run) -> Any:
    device = best_device()
    torch.manual_seed(run.seed)
    model = build_yolo(pretrained=True).to(device, memory_format=torch.channels_last)
    model.model[0].m[:FROZEN_LAYERS].requires_grad_(False)

    def losses(rng: np.random.Generator) -> dict[str, torch.Tensor]:
        drawn = zip(*(samples.draw(rng) for _ in range(BATCH)), strict=True)
        pixels, box, blurry = (torch.from_numpy(np.stack(column)).to(device) for column in drawn)
        targets = {
            "batch_idx": torch.arange(BATCH, device=device),
            "cls": blurry.float(),
            "bboxes": torch.cat([(box[:, :2] + box[:, 2:]) / 2, box[:, 2:] - box[:, :2]], 1).float(),
        }
        predictions = model(pixels.permute(0, 3, 1, 2) / 255)  # in float32: depthwise layers are slower in bfloat16
        return dict(zip(("box", "class", "edges"), model.loss(targets, predictions)[0] / BATCH, strict=True))

    groups = [
        {"params": model.model[0].parameters(), "lr": 7e-4, "weight_decay": 0.02},
        {"params": model.model[1:].parameters(), "lr": 3e-3, "weight_decay": 0.02},
    ]
    optimise(model, groups, losses, run, average_over=0.04)
    return model.cpu()
