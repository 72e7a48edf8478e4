"""`cervix hub export`: a self-contained repository for each model, and the Space."""

import json
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from transformers import __version__ as transformers_version

from cervix_models.base.errors import CervixError
from cervix_models.base.stages import FOLDERS, STAGES
from cervix_models.models import MODELS, CervixImageProcessor
from cervix_models.models.remote_code import reference, write_remote_code
from cervix_models.networks.graphs import with_weights
from cervix_models.publishing.bundle import Bases, Folders, adaptation_card, copy_record, own_config, write_bundle
from cervix_models.publishing.figures import PLOTS, read_metrics
from cervix_models.publishing.model_cards import PLACEHOLDER, plots_of, render_card
from cervix_models.publishing.space import write_space
from cervix_models.publishing.terms import write_terms
from cervix_models.runtime.stored_graphs import unpack
from cervix_models.screening.loading import open_folders
from cervix_models.screening.screener import Screener
from cervix_models.storage.base_weights import backbone_tensors
from cervix_models.storage.locating import Source
from cervix_models.storage.model_folder import (
    BASE,
    BASE_SETTINGS,
    CONFIG,
    ENCODER_TENSORS,
    SHARDED,
    WEIGHTS,
    ModelFolder,
    bundled_models,
    encoder_for,
    fingerprint,
    write_config,
    write_model,
)
from cervix_models.storage.training_record import RECORD

SPACE = "space"
MEASURED = ("metrics.json", *PLOTS)  # present only while they belong to the weights
# An earlier export's, unless this one writes them again.
SOMETIMES_WRITTEN: tuple[str, ...] = (
    *MEASURED,
    RECORD,
    "onnx/backbone.onnx",
    "onnx/detector.onnx",
    "onnx/gate.onnx",
    "hub/README.md",
)
SOMETIMES_WRITTEN += tuple(f"hub/{name}/{file}" for name in FOLDERS.values() for file in (RECORD, BASE))
INDEX = "model.safetensors.index.json"


def export(target: Path, models: Source = None, namespace: str = PLACEHOLDER) -> dict[str, list[str]]:
    """Write into `target`, over an earlier export if there is one. Returns the files written in each sub-folder."""
    names = [*FOLDERS.values(), SPACE]
    for name in names:
        if (target / name).exists() and not (target / name / marker(name)).exists():
            raise CervixError(f"{target / name} exists and is not an earlier export. Choose another folder.")
    folders = open_folders(models)
    for stage, name in FOLDERS.items():
        if _saved_by_transformers(target / name) and not folders[stage].path.samefile(target / name):
            raise CervixError(
                f"{target / name} holds a model that was saved since, such as a fine-tuned one, and it would be lost. "
                f"Choose another folder. To export that model, give --models {target}."
            )
    Screener.from_pretrained(models)  # refuses stages that do not belong together
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target) as scratch:
        _write_all(Path(scratch), folders, namespace)
        written = {name: _listing(Path(scratch, name)) for name in names}
        for name, files in written.items():
            for stale in SOMETIMES_WRITTEN:
                (target / name / stale).unlink(missing_ok=True)
            for file in files:
                (target / name / file).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name, file).replace(target / name / file)
    return written


def marker(name: str) -> str:
    """A file by which a folder or a repository is known as one of ours."""
    return "cervix_models/preprocessing.py" if name == SPACE else "models_base.py"


def _saved_by_transformers(folder: Path) -> bool:
    """An export's weights have a checksum. A damaged file may be replaced."""
    try:
        with safe_open(folder / WEIGHTS, "numpy") as weights:
            return "sha256" not in (weights.metadata() or {})
    except (FileNotFoundError, SafetensorError):
        return False


def _listing(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _write_all(target: Path, folders: Folders, namespace: str) -> None:
    metrics, bases = read_metrics(folders), Bases()
    released = fingerprint(folders.values()) == _released_fingerprint()
    adaptation = "" if released else re.sub("(?m)^#", "###", adaptation_card(folders)).strip()
    # By backend: from a plain name, `pipeline` guesses at a video processor and asks for leave to run remote code.
    auto_map = {"AutoImageProcessor": {"pil": reference(CervixImageProcessor)}}
    processor = CervixImageProcessor.from_dict({"auto_map": auto_map})
    write_space(target / SPACE, namespace)
    write_bundle(target / SPACE / "hub", folders, bases)
    for stage, name in FOLDERS.items():
        folder, own = target / name, folders[stage]
        _write_weights(folder, own, folders, bases)
        processor.save_pretrained(folder)
        write_remote_code(MODELS[stage], folder)
        _write_graphs(folder / "onnx", own, folders)
        write_terms(folder)
        copy_record(own, folder)
        for file in ["metrics.json", *plots_of(own, metrics)] if stage in metrics else []:
            shutil.copyfile(own.path / file, folder / file)
        card = render_card(stage, folders, metrics, namespace, released=released, adaptation=adaptation)
        (folder / "README.md").write_text(card, encoding="utf-8", newline="\n")


def _released_fingerprint() -> dict[str, str] | None:
    return fingerprint(open_folders().values()) if bundled_models().is_dir() else None


def _write_weights(folder: Path, own: ModelFolder, folders: Folders, bases: Bases) -> None:
    """Every model crops with the detector and refuses with the gate, so it carries both, and their encoder."""
    encoder = encoder_for(own, folders)
    if any(encoder.config[name] != folders["encoder"].config[name] for name in BASE_SETTINGS if name != "base_hash"):
        raise CervixError(f"{encoder.path} is built on another base than the encoder beside it. Export needs one.")
    tensors = {**folders["detector"].own_tensors, **folders["encoder"].own_tensors, **own.own_tensors}
    tensors |= encoder.select(lambda name: name.startswith(ENCODER_TENSORS))
    write_model(folder, _whole_config(own, folders), tensors)
    bases.place(encoder, folder / BASE)
    with safe_open(folder / BASE, "numpy") as base:
        shards = dict.fromkeys(tensors, WEIGHTS) | dict.fromkeys(base.keys(), BASE)
    (folder / INDEX).write_text(json.dumps({"metadata": {}, "weight_map": shards}, indent=1), encoding="utf-8")
    write_config(folder, json.loads((folder / CONFIG).read_bytes()) | {SHARDED: INDEX})


def _whole_config(own: ModelFolder, folders: Folders) -> dict[str, Any]:
    model = MODELS[own.stage]
    labels = model.label_names(own.config)
    carried = {stage: own_config(folders[stage]) for stage in ("detector", "encoder") if stage != own.stage}
    base = {"base_hash": encoder_for(own, folders).base_hash} if own.reads_encoder else {}
    return (
        own_config(own)
        | base
        | {
            "model_type": model.config_class.model_type,
            "architectures": [model.__name__],
            "auto_map": {"AutoConfig": reference(model.config_class)}
            | dict.fromkeys(model.auto_classes, reference(model)),
            "dtype": "float32",
            "transformers_version": transformers_version,
            "id2label": dict(enumerate(labels)),
            "label2id": {label: index for index, label in enumerate(labels)},
            "carried": carried,
            "detector_bytes": len(folders["detector"].tensors["detector.graph"]),
        }
    )


def _write_graphs(folder: Path, own: ModelFolder, folders: Folders) -> None:
    """Its own network alone, in float32, which any runtime gets right. The backbone's goes with the encoder."""
    folder.mkdir()
    if own.stage == "detector":
        (folder / "detector.onnx").write_bytes(own.tensors["detector.graph"].tobytes())
        return
    part, encoder = STAGES[own.stage].part, encoder_for(own, folders)
    (folder / f"{part}.onnx").write_bytes(with_weights(*unpack(own, part, own.tensors)))
    if own.stage == "encoder" or encoder.backbone_hash != folders["encoder"].backbone_hash:
        (folder / "backbone.onnx").write_bytes(with_weights(*unpack(encoder, "backbone", backbone_tensors(encoder))))
