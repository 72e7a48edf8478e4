"""`cervix train`: which steps each stage takes, and in what order."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from cervix_models.base.encoders import PATCH
from cervix_models.base.errors import CervixError
from cervix_models.base.files import atomic_write
from cervix_models.base.stages import BEHIND_VALIDATION, FOLDERS, TUNED_HEADS
from cervix_models.data.rows import FOLDS, cervix_rows, other_rows
from cervix_models.networks.loading import load_head, untuned_backbone
from cervix_models.networks.registry import HEADS
from cervix_models.storage.hashes import short_hash
from cervix_models.storage.model_folder import bundled_models
from cervix_models.training.cameras import fit_cameras
from cervix_models.training.cervix_type import train_type
from cervix_models.training.detector import train_detector
from cervix_models.training.gate import train_gate
from cervix_models.training.loop import Run
from cervix_models.training.masks import train_masks
from cervix_models.training.requirements import check_requirements
from cervix_models.training.via import train_via
from cervix_models.training.workbench import Workbench

# 14 patches across: 16 would take a third longer, and fewer read worse.
ENCODER = {"base_model": "facebook/dinov2-small", "tuned_blocks": 0, "one_way_up": True}
CROP = {"image_size": 196, "crop_margin": 0.04, "crop_lattice": 196 // PATCH}
STEPS = {"detector": 4000, "gate": 1200, "cervix_type": 700, "via": 500, "segmenter": 1200}
TRAINERS: dict[str, Callable[[Workbench, Any, Run], dict[str, Any]]] = {
    "gate": train_gate,
    "cervix_type": train_type,
    "via": train_via,
    "segmenter": train_masks,
}
AFTER_ENCODER = ("gate", *TUNED_HEADS)
PARTS = {"all": ("detector", "encoder", *AFTER_ENCODER), "encoder": ("encoder", *AFTER_ENCODER)}


def train(
    stage: str, data: Path, out: Path, steps: int | None = None, seed: int = 0, leave_out: str | None = None
) -> None:
    """Train into `out`, which changes only once the stage has finished. Stages that it lacks are the bundled ones."""
    check_options(out, steps)
    if leave_out and leave_out not in (names := sorted({*cervix_rows(data).source, *other_rows(data).kind})):
        raise CervixError(f"No row has the source or kind {leave_out}. There are {', '.join(names)}.")
    with atomic_write(out) as models:
        start_from(out, models)
        bench, parts = Workbench(models, data, seed, leave_out), PARTS.get(stage, (stage,))
        check_requirements(f"train {stage}", parts, bench)
        train_parts(bench, parts, steps, checkpoints_of(out), afresh="encoder" in parts or bool(leave_out))


def check_options(out: Path, steps: int | None) -> None:
    if steps is not None and steps < 1:
        raise CervixError("--steps must be at least 1.")
    out.mkdir(parents=True, exist_ok=True)
    if foreign := [path.name for path in out.iterdir() if path.name not in FOLDERS.values()]:
        raise CervixError(
            f"{out} holds {foreign[0]}, and would be replaced whole. Give --out a folder for models alone."
        )


def checkpoints_of(out: Path) -> Path:
    return out.absolute().with_name(f"{out.absolute().name}-checkpoints")


def start_from(source: Path, models: Path) -> None:
    for name in FOLDERS.values():
        shutil.copytree((source if (source / name).exists() else bundled_models()) / name, models / name)


def train_parts(bench: Workbench, parts: tuple[str, ...], steps: int | None, checkpoints: Path, afresh: bool) -> None:
    """Unless `afresh`, a type, VIA or mask head goes on from the one in the folder, which suits a small data set."""

    def run(part: str, *starts_from: str) -> Run:
        """A checkpoint is resumed only by a run with the same labels, settings and starting weights."""
        labels = bench.rows.drop(columns=["path", *bench.rows.filter(like="_mask")]).to_csv()
        hashes = [bench.folder(stage).weights_hash for stage in starts_from]
        encoder = part != "detector" and bench.folder("encoder").backbone_hash
        identity = short_hash(labels, bench.leave_out, steps, bench.seed, hashes, encoder)
        return Run(steps or STEPS[part], checkpoints / f"{part}-{identity[:8]}.safetensors", bench.seed)

    for part in parts:
        torch.manual_seed(bench.seed)
        if part == "detector":
            train_detector(bench, run(part))
        elif part == "encoder":
            bench.save_encoder(untuned_backbone(ENCODER), ENCODER | CROP)
        elif part in TRAINERS:
            stage, size = "encoder" if part == "gate" else part, {"members": FOLDS}
            goes_on = not afresh and part != "gate" and "members" in bench.folder(stage).config
            head = load_head(bench.folder(stage)) if goes_on else HEADS[stage](bench.folder("encoder").config | size)
            settings = TRAINERS[part](bench, head, run(part, "detector", *[stage] * goes_on))
            bench.save(stage, head.eval(), size | settings)
    if set(parts) & set(BEHIND_VALIDATION):  # a camera's validation belongs to one detector and one VIA head
        fit_cameras(bench)
