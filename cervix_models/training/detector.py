"""Train the YOLO detector, and choose on validation rows how much blur is too much."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import expit

from cervix_models.data.blur import BLURRY_BELOW, TRAINING_KERNELS, blurred_photo, label_score
from cervix_models.data.model_labels import READABLE
from cervix_models.data.rows import photographs
from cervix_models.metrics.calibration import fit_platt
from cervix_models.screening.detection import Detector, blur_evidence
from cervix_models.training.detector_samples import DetectorSamples
from cervix_models.training.loop import Run, best_device, optimise
from cervix_models.training.workbench import Workbench
from cervix_models.training.yolo import build_yolo, export_yolo

SIZE, MARGIN = 128, 0.04  # on validation rows, neither 160 nor 224 px was clearly better
ACCEPTED = 0.9  # of photographs whose focus nobody has judged
READABLE_ACCEPTED = 0.998  # where it is labelled the gate learns focus, and this is only a backstop
UNSHAKEN, UNSOFT = 0.95, 0.92  # the quantiles at which the two signs of blur count alike
# Beyond all but a few usable training photographs; no source has labels for these faults.
FIXED_LIMITS = {"glare": 0.25, "darkest": 0.2, "palest": 0.88, "fewest_pixels": 80}
BATCH = 24
FROZEN_LAYERS = 4  # the largest feature maps: half the cost of a step, and the least to learn


def train_detector(bench: Workbench, run: Run) -> None:
    rows = bench.rows[(bench.rows.split == "train") & bench.rows.cervix_x0.notna()]
    graph = export_yolo(_fit_yolo(DetectorSamples(rows, SIZE, MARGIN), run), SIZE)
    save_detector(bench, graph, {"image_size": SIZE, "crop_margin": MARGIN})


def recalibrate_detector(bench: Workbench) -> None:
    """Keep the folder's network."""
    folder = bench.folder("detector")
    crop = {name: folder.config[name] for name in ("image_size", "crop_margin")}
    save_detector(bench, folder.tensors["detector.graph"].tobytes(), crop)


def save_detector(bench: Workbench, graph: bytes, crop: dict[str, Any]) -> None:
    crop = crop | {"within_borders": True, "one_way_up": True}
    settings = crop | _calibrate_blur(Detector(graph, crop), bench.validation, np.random.default_rng(bench.seed))
    bench.write("detector", settings, {"detector.graph": np.frombuffer(graph, np.uint8)})


def _calibrate_blur(detector: Detector, rows: pd.DataFrame, rng: np.random.Generator) -> dict[str, Any]:
    """Calibrate on photographs and their blurred copies; then let each source's photographs nearly all pass."""
    real, copies, soft = [], [], []
    for photo in photographs(rows, "calibrating"):
        box = detector.find(photo)[0]
        real.append(detector.blur_signs(photo, box))
        copies.append(detector.blur_signs(blurred_photo(photo, box, rng, TRAINING_KERNELS), box))
        soft.append(label_score(photo.image, box) < BLURRY_BELOW)

    def passing(share: float, values: np.ndarray) -> float:
        return float(pd.Series(values[: len(rows)]).groupby(rows.source.to_numpy()).quantile(share).max())

    signs = np.array(real + copies)
    softness_offset = passing(UNSHAKEN, signs[:, 0]) - passing(UNSOFT, signs[:, 1])
    evidence = blur_evidence(signs, softness_offset)
    slope, offset = fit_platt(evidence, np.array(soft + [True] * len(copies)))
    readable = evidence[: len(rows)][rows.model_focus <= READABLE]
    bar = np.quantile(readable, READABLE_ACCEPTED) if len(readable) else -np.inf
    # The floor is for data in which nothing is blurred, where a tenth would still be turned away.
    limit = max(float(expit(slope * max(bar, passing(ACCEPTED, evidence)) + offset)), 0.3)
    return {
        "softness_offset": softness_offset,
        "blur_calibration": [slope, offset],
        "thresholds": {"blur": limit, **FIXED_LIMITS},
    }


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
