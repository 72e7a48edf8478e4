"""`cervix train`: which steps each stage takes, and in what order."""

import hashlib
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from cervix_models.base.encoders import PATCH
from cervix_models.base.errors import CervixError
from cervix_models.base.files import atomic_write
from cervix_models.base.stages import FOLDERS, TUNED_HEADS
from cervix_models.data.rows import cervix_rows, other_rows
from cervix_models.networks.backbone import Backbone
from cervix_models.networks.loading import load_backbone, load_head, untuned_backbone
from cervix_models.networks.registry import HEADS
from cervix_models.storage.model_folder import bundled_models
from cervix_models.training.cameras import fit_cameras
from cervix_models.training.crops import Crops
from cervix_models.training.detector import train_detector
from cervix_models.training.gate import fit_gate
from cervix_models.training.head_calibration import calibrate_masks, calibrate_type, calibrate_via
from cervix_models.training.loop import Run
from cervix_models.training.requirements import check_requirements
from cervix_models.training.tuning import LEARNING, STEADYING, trainable_rows, tune
from cervix_models.training.workbench import Workbench

# 14 patches across: 16 would take a third longer, and fewer read worse.
SIZE, MARGIN = 196, 0.04
ENCODER = {"base_model": "facebook/dinov2-small", "tuned_blocks": 4}
STEPS = {"detector": 4000, "encoder": 1500, **dict.fromkeys(TUNED_HEADS, 200)}
LEARNING_SHARE = 0.6  # of the encoder's steps; the rest steady it
CALIBRATIONS: dict[str, Any] = {"cervix_type": calibrate_type, "via": calibrate_via, "segmenter": calibrate_masks}


def train(
    stage: str, data: Path, out: Path, steps: int | None = None, seed: int = 0, leave_out: str | None = None
) -> None:
    """Train into `out`, which changes only once the stage has finished. Stages that it lacks are the bundled ones."""
    if steps is not None and steps < 1:
        raise CervixError("--steps must be at least 1.")
    if leave_out and leave_out not in (names := sorted({*cervix_rows(data).source, *other_rows(data).kind})):
        raise CervixError(f"No row has the source or kind {leave_out}. There are {', '.join(names)}.")
    out = out.absolute()
    out.mkdir(parents=True, exist_ok=True)
    if foreign := [path.name for path in out.iterdir() if path.name not in FOLDERS.values()]:
        raise CervixError(
            f"{out} holds {foreign[0]}, and would be replaced whole. Give --out a folder for models alone."
        )
    with atomic_write(out) as models:
        for name in FOLDERS.values():
            shutil.copytree((out if (out / name).exists() else bundled_models()) / name, models / name)
        bench = Workbench(models, data, seed, leave_out)
        check_requirements(stage, bench)
        if leave_out and stage in TUNED_HEADS and bench.folder(stage).config["left_out"] != leave_out:
            raise CervixError(f"This head and its encoder have already seen {leave_out}. Train `encoder` without it.")
        for part in ("detector", "encoder") if stage == "all" else (stage,):
            _train_part(part, bench, steps, out.with_name(f"{out.name}-checkpoints"))


def _train_part(part: str, bench: Workbench, steps: int | None, checkpoints: Path) -> None:
    def run(*starts_from: str) -> Run:
        """A checkpoint is resumed only by a run with the same labels, settings and starting weights."""
        labels = bench.rows.drop(columns=["path", "cervix_mask", "scj_mask", "lesion_mask"]).to_csv()
        length = steps or STEPS[part]
        identity = repr((labels, length, bench.seed, [bench.folder(stage).weights_hash for stage in starts_from]))
        name = f"{part}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}.safetensors"
        return Run(length, checkpoints / name, bench.seed)

    if part == "detector":
        train_detector(bench, run())
    elif part == "encoder":
        train_encoder(bench, run("detector"))
    elif part in TUNED_HEADS:
        train_head(bench, part, run("detector", "encoder", part))
    if part in ("encoder", "gate"):
        fit_gate(bench)
    if part in ("encoder", "via", "device"):  # a camera's validation belongs to one VIA head
        fit_cameras(bench)


def train_encoder(bench: Workbench, run: Run) -> None:
    torch.manual_seed(run.seed)
    settings = {"image_size": SIZE, "crop_margin": MARGIN, "crop_lattice": SIZE // PATCH, **ENCODER}
    backbone, heads = untuned_backbone(settings), {stage: HEADS[stage](settings) for stage in TUNED_HEADS}
    _tune(bench, backbone, heads, run, top=True)
    bench.save_encoder(backbone, settings)
    for stage, head in heads.items():
        bench.save(stage, head, CALIBRATIONS[stage](bench, head))


def train_head(bench: Workbench, stage: str, run: Run) -> None:
    """Go on training one head on the frozen encoder, which leaves the other stages valid."""
    head = load_head(bench.folder(stage))
    _tune(bench, load_backbone(bench.folder("encoder")), {stage: head}, run, top=False)
    bench.save(stage, head, CALIBRATIONS[stage](bench, head))


def _tune(bench: Workbench, backbone: Backbone, heads: dict[str, Any], run: Run, top: bool) -> None:
    rows = trainable_rows(bench.rows[bench.rows.split == "train"], set(heads))
    crops = Crops(rows, bench.boxes(rows), MARGIN)
    if top:
        first = replace(run, steps=round(LEARNING_SHARE * run.steps))
        tune(backbone, heads, rows, crops, SIZE, first, top, LEARNING)
        run = Run(run.steps - first.steps, run.checkpoint.with_stem(f"{run.checkpoint.stem}-steadying"), run.seed + 1)
    tune(backbone, heads, rows, crops, SIZE, run, top, STEADYING)
