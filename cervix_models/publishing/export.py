"""`cervix hub export`: a self-contained repository for each model, and the Space."""

import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from transformers import __version__ as transformers_version

from cervix_models.base.errors import CervixError
from cervix_models.base.stages import FOLDERS, STAGES
from cervix_models.models import MODELS, CervixImageProcessor
from cervix_models.models.remote_code import reference, write_remote_code
from cervix_models.networks.graphs import with_weights
from cervix_models.publishing.figures import PLOTS, read_metrics
from cervix_models.publishing.model_cards import PLACEHOLDER, plots_of, render_card
from cervix_models.publishing.space import write_space
from cervix_models.runtime.stored_graphs import unpack
from cervix_models.screening.loading import open_folders
from cervix_models.screening.screener import Screener
from cervix_models.storage.base_weights import backbone_tensors
from cervix_models.storage.hashes import Tensors
from cervix_models.storage.locating import Source
from cervix_models.storage.model_folder import (
    BASE_SETTINGS,
    ENCODER_TENSORS,
    ModelFolder,
    bundled_models,
    encoder_for,
    fingerprint,
    write_model,
)

SPACE = "space"
MEASURED = ("metrics.json", *PLOTS)  # present only while they belong to the weights
_OF_ONE_REPOSITORY = {"architectures", "auto_map", "carried", "id2label", "label2id", "model_type", "runtime_shapes"}

Folders = Mapping[str, ModelFolder]


def export(target: Path, models: Source = None, namespace: str = PLACEHOLDER) -> dict[str, list[str]]:
    """Write into `target`, over an earlier export if there is one. Returns the files written in each sub-folder."""
    names = [*FOLDERS.values(), SPACE]
    for name in names:
        if (target / name).exists() and not (target / name / marker(name)).exists():
            raise CervixError(f"{target / name} exists and is not an earlier export. Choose another folder.")
    folders = open_folders(models)
    Screener.from_pretrained(models)  # refuses stages that do not belong together
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target) as scratch:
        _write_all(Path(scratch), folders, namespace)
        written = {name: _listing(Path(scratch, name)) for name in names}
        for name, files in written.items():
            for stale in MEASURED:
                (target / name / stale).unlink(missing_ok=True)
            for file in files:
                (target / name / file).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name, file).replace(target / name / file)
    return written


def marker(name: str) -> str:
    """A file by which a folder or a repository is known as one of ours."""
    return "cervix_models/preprocessing.py" if name == SPACE else "models_base.py"


def _listing(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _write_all(target: Path, folders: Folders, namespace: str) -> None:
    metrics = read_metrics(folders)
    released = fingerprint(folders.values()) == _released_fingerprint()
    adaptation = "" if released else _adaptation_card(folders)
    # By backend: from a plain name, `pipeline` guesses at a video processor and asks for leave to run remote code.
    auto_map = {"AutoImageProcessor": {"pil": reference(CervixImageProcessor)}}
    processor = CervixImageProcessor.from_dict({"auto_map": auto_map})
    write_space(target / SPACE, namespace)
    (target / SPACE / "hub").mkdir()
    backbones: dict[str, tuple[Tensors, bytes]] = {}
    for stage, name in FOLDERS.items():
        folder, own, encoder = target / name, folders[stage], encoder_for(folders[stage], folders)
        if encoder.backbone_hash not in backbones:
            backbones[encoder.backbone_hash] = _whole_backbone(encoder, folders)
        backbone, graph = backbones[encoder.backbone_hash]
        tensors = {**folders["detector"].own_tensors, **folders["encoder"].own_tensors, **own.own_tensors, **backbone}
        config = _whole_config(own, folders)
        write_model(folder, config, tensors)
        # In the Space, heads share the encoder's copy of what they need.
        whole = stage == "encoder" or encoder.backbone_hash != folders["encoder"].backbone_hash
        write_model(target / SPACE / "hub" / name, config, tensors if whole else own.own_tensors)
        processor.save_pretrained(folder)
        write_remote_code(MODELS[stage], folder)
        _write_graphs(folder / "onnx", own, folders, graph)
        shutil.copyfile(bundled_models().with_name("LICENSE"), folder / "LICENSE")
        for file in ["metrics.json", *plots_of(own, metrics)] if stage in metrics else []:
            shutil.copyfile(own.path / file, folder / file)
        card = render_card(stage, folders, metrics, namespace, released=released, adaptation=adaptation)
        (folder / "README.md").write_text(card, encoding="utf-8", newline="\n")


def _released_fingerprint() -> dict[str, str] | None:
    return fingerprint(open_folders().values()) if bundled_models().is_dir() else None


def _adaptation_card(folders: Folders) -> str:
    """The card that `cervix adapt` wrote, with lower headings. Any other README.md may be private."""
    path = folders["via"].path.with_name("README.md")
    card = path.read_text("utf-8", "replace") if path.is_file() else ""
    return re.sub("(?m)^#", "###", card).strip() if card.startswith("# cervix-models, adapted to") else ""


def _whole_config(own: ModelFolder, folders: Folders) -> dict[str, Any]:
    model = MODELS[own.stage]
    labels = model.label_names(own.config)
    carried = {
        stage: {name: value for name, value in folders[stage].config.items() if name not in _OF_ONE_REPOSITORY}
        for stage in ("detector", "encoder")
        if stage != own.stage
    }
    return own.config | {
        "model_type": model.config_class.model_type,
        "architectures": [model.__name__],
        "auto_map": {"AutoConfig": reference(model.config_class)} | dict.fromkeys(model.auto_classes, reference(model)),
        "dtype": "float32",
        "transformers_version": transformers_version,
        "id2label": dict(enumerate(labels)),
        "label2id": {label: index for index, label in enumerate(labels)},
        "carried": carried,
        "detector_bytes": len(folders["detector"].tensors["detector.graph"]),
    }


def _whole_backbone(encoder: ModelFolder, folders: Folders) -> tuple[Tensors, bytes]:
    """Its tensors, and its graph in float32, which any runtime gets right."""
    if any(encoder.config[name] != folders["encoder"].config[name] for name in BASE_SETTINGS):
        raise CervixError(f"{encoder.path} is built on another base than the encoder beside it. Export needs one.")
    tensors = encoder.select(lambda name: name.startswith(ENCODER_TENSORS)) | backbone_tensors(encoder)
    return tensors, with_weights(*unpack(encoder, "backbone", tensors))


def _write_graphs(folder: Path, own: ModelFolder, folders: Folders, backbone: bytes) -> None:
    folder.mkdir()
    (folder / "detector.onnx").write_bytes(folders["detector"].tensors["detector.graph"].tobytes())
    (folder / "backbone.onnx").write_bytes(backbone)
    for each in {folders["encoder"], own} - {folders["detector"]}:
        part = STAGES[each.stage].part
        (folder / f"{part}.onnx").write_bytes(with_weights(*unpack(each, part, each.tensors)))
