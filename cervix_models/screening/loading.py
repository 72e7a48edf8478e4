"""From a folder or a Hub namespace to runnable stages. Nothing in a model folder is ever executed."""

import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cervix_models.base.errors import CervixError
from cervix_models.base.stages import FOLDERS
from cervix_models.runtime.contract import Configs, Stage
from cervix_models.runtime.encoding import EncoderPass
from cervix_models.runtime.published_method import open_stand_in
from cervix_models.screening.detection import Detector
from cervix_models.storage.model_folder import CROP_SETTINGS, ModelError, ModelFolder, bundled_models

Source = str | os.PathLike[str] | None

BEHIND_VALIDATION = ("detector", "device", "via")  # a camera was validated with these crops, clusters and VIA head


def load(
    source: Source, replacements: Mapping[str, Any], hub: Mapping[str, Any]
) -> tuple[dict[str, Stage], Configs, dict[str, str]]:
    """Each stage, its config and the hash of its weights."""
    functions = {}
    with tempfile.TemporaryDirectory(prefix="cervix-stage-") as scratch:
        folders = {}
        for stage in FOLDERS:
            replacement = replacements.get(stage)
            if hasattr(replacement, "save_pretrained"):
                replacements[stage].save_pretrained(path := Path(scratch, stage))
            elif isinstance(replacement, str | os.PathLike):
                path = _fetch(replacement, hub) if _names_repository(replacement) else Path(replacement)
            else:
                path = find_folder(source, stage, hub)
                if replacement is not None:
                    functions[stage] = replacement  # it keeps the thresholds of the stage that it replaces
            folders[stage] = ModelFolder(path, stage, or_method=True)
        methods = {stage: open_stand_in(folder) for stage, folder in folders.items() if folder.method}
        stages = _stages(folders, skip={*functions, *methods}) | methods | functions
    configs = {stage: folder.config for stage, folder in folders.items()}
    if methods.keys() & BEHIND_VALIDATION:
        configs["device"]["cameras"] = [camera | {"via_validated": False} for camera in configs["device"]["cameras"]]
    hashes = {stage: "custom" if stage in functions else folder.weights_hash for stage, folder in folders.items()}
    return {stage: stages[stage] for stage in FOLDERS}, configs, hashes


def find_folder(source: Source, stage: str, hub: Mapping[str, Any] | None = None) -> Path:
    if source is None:
        return bundled_models() / FOLDERS[stage]
    if Path(source).expanduser().is_dir():
        return Path(source).expanduser() / FOLDERS[stage]
    if isinstance(source, str) and re.fullmatch(r"\w[\w-]*", source):
        return _fetch(f"{source}/{FOLDERS[stage]}", hub or {})
    raise CervixError(f"There is no folder {source}. Give a folder that holds {', '.join(FOLDERS.values())}.")


def open_detector(folder: ModelFolder) -> Detector:
    if "detector.graph" not in folder.tensors:
        raise ModelError(folder.path, "model.safetensors holds no detector")
    if "softness_offset" not in folder.config:
        raise ModelError(folder.path, "its config.json lacks softness_offset")
    if len(folder.config["blur_calibration"]) != 2:
        raise ModelError(folder.path, "its blur_calibration is not a slope and an offset")
    return Detector(folder.tensors["detector.graph"].tobytes(), folder.config)


def _names_repository(name: str | os.PathLike[str]) -> bool:
    return isinstance(name, str) and not Path(name).exists() and bool(re.fullmatch(r"\w[\w-]*/\w[\w.-]*", name))


def _fetch(repository: str | os.PathLike[str], hub: Mapping[str, Any]) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(str(repository), allow_patterns=["config.json", "model.safetensors"], **hub))
    except OSError as error:
        raise CervixError(
            f"{repository} is neither a folder here nor a Hub repository within reach. "
            "Check the name and the connection; for a private one, run `hf auth login`."
        ) from error


def _stages(folders: Mapping[str, ModelFolder], skip: set[str]) -> dict[str, Stage]:
    stages: dict[str, Stage] = {} if "detector" in skip else {"detector": open_detector(folders["detector"])}
    encoder = folders["encoder"]
    passes: dict[tuple[Any, ...], tuple[ModelFolder, list[ModelFolder]]] = {}
    for stage, head in folders.items():
        if stage == "detector" or stage in skip:
            continue
        if not head.carries_encoder and head.encoder_hash != encoder.encoder_hash:
            raise ModelError(head.path, f"it was trained on another encoder than the one in {encoder.path}")
        reads = head if head.carries_encoder else encoder
        key = (reads.backbone_hash, *map(reads.config.get, CROP_SETTINGS))
        passes.setdefault(key, (reads, []))[1].append(head)
    for reads, heads in passes.values():
        stages |= dict.fromkeys((head.stage for head in heads), EncoderPass(reads, heads))
    return stages
