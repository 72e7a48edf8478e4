"""`cervix train`: which steps each stage takes, and in what order."""

import hashlib
import shutil
from pathlib import Path
from typing import Any

import torch

from cervix_models.errors import CervixError
from cervix_models.files import atomic_write
from cervix_models.models.backbone import Backbone
from cervix_models.models.parts import BASE, BASE_REVISION, HEADS, base_state, load_backbone, load_head, stored
from cervix_models.screening.stages import FOLDERS
from cervix_models.store import TUNED, bundled_models
from cervix_models.training.cameras import fit_cameras
from cervix_models.training.crops import Crops
from cervix_models.training.data import cervix_rows, other_rows
from cervix_models.training.detector import train_detector
from cervix_models.training.gate import fit_gate
from cervix_models.training.head_calibration import calibrate_masks, calibrate_type, calibrate_via
from cervix_models.training.loop import Run
from cervix_models.training.tuning import trainable_rows, tune
from cervix_models.training.workbench import Workbench

# 14 patches across: at 16, float32 is too slow on two cores, and int8 changes readings.
SIZE, MARGIN = 196, 0.04
STEPS = {"detector": 1600, "encoder": 1000, "type": 200, "via": 200, "segmenter": 200}
HEAD_STAGES = {"type": "cervix_type", "via": "via", "segmenter": "segmenter"}
CALIBRATIONS: dict[str, Any] = {"cervix_type": calibrate_type, "via": calibrate_via, "segmenter": calibrate_masks}


def train(
    stage: str, data: Path, out: Path, steps: int | None = None, seed: int = 0, leave_out: str | None = None
) -> None:
    """Train into `out`, which changes only once the stage has finished. Stages that it lacks are the bundled ones."""
    if steps is not None and steps < 1:
        raise CervixError("--steps must be at least 1.")
    if leave_out and leave_out not in (names := sorted({*cervix_rows(data).source, *other_rows(data).kind})):
        raise CervixError(f"No row has the source or kind {leave_out}. There are {', '.join(names)}.")
    if (out / "README.md").exists():
        raise CervixError(f"{out} has a README.md, which new weights would make untrue. Give --out another folder.")
    out.mkdir(parents=True, exist_ok=True)
    with atomic_write(out) as models:
        shutil.copytree(out, models)
        for name in FOLDERS.values():
            if not (models / name).exists() and (bundled_models() / name).exists():
                shutil.copytree(bundled_models() / name, models / name)
        bench = Workbench(models, data, seed, leave_out)
        for part in ("detector", "encoder") if stage == "all" else (stage,):
            if part in STEPS:
                run = _run(
                    part, bench, steps or STEPS[part], out.absolute().with_name(f"{out.absolute().name}-checkpoints")
                )
            if part == "detector":
                train_detector(bench, run)
            elif part == "encoder":
                train_encoder(bench, run)
            elif part in HEAD_STAGES:
                train_head(bench, HEAD_STAGES[part], run)
            else:
                {"gate": fit_gate, "device": fit_cameras}[part](bench)


def _run(stage: str, bench: Workbench, steps: int, checkpoints: Path) -> Run:
    """A checkpoint is resumed only by a run with the same labels, settings and starting weights."""
    needs = (
        {"detector": [], "encoder": ["detector"]}.get(stage)
        if stage not in HEAD_STAGES
        else ["detector", "encoder", HEAD_STAGES[stage]]
    )
    labels = bench.rows.drop(columns=["path", "cervix_mask", "scj_mask", "lesion_mask"]).to_csv()
    identity = repr((labels, steps, bench.seed, [bench.folder(name).weights_hash for name in needs or []]))
    return Run(
        steps, checkpoints / f"{stage}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}.safetensors", bench.seed
    )


def train_encoder(bench: Workbench, run: Run) -> None:
    torch.manual_seed(run.seed)
    backbone = Backbone()
    backbone.load_state_dict(base_state())
    heads = {stage: HEADS[stage]({}) for stage in CALIBRATIONS}
    _tune(bench, backbone, heads, run, top=True)
    settings = {"image_size": SIZE, "crop_margin": MARGIN, "base_model": BASE, "base_revision": BASE_REVISION}
    bench.write("encoder", settings | {"thresholds": {}}, stored(backbone.tuned, TUNED))
    for stage, head in heads.items():
        bench.save(stage, head, CALIBRATIONS[stage](bench, head))
    fit_gate(bench)
    fit_cameras(bench)


def train_head(bench: Workbench, stage: str, run: Run) -> None:
    """Go on training one head on the frozen encoder, which leaves the other stages valid."""
    head = load_head(bench.folder(stage))
    _tune(bench, load_backbone(bench.folder("encoder")), {stage: head}, run, top=False)
    bench.save(stage, head, CALIBRATIONS[stage](bench, head))


def _tune(bench: Workbench, backbone: Backbone, heads: dict[str, Any], run: Run, top: bool) -> None:
    rows = trainable_rows(bench.rows[bench.rows.split == "train"], set(heads))
    tune(backbone, heads, rows, Crops(rows, bench.boxes(rows), MARGIN), SIZE, run, top)
