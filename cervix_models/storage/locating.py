"""From what a user names to a stage's folder. The Hub is asked only for what cannot be a mistyped path."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cervix_models.base.errors import CervixError
from cervix_models.base.stages import FOLDERS
from cervix_models.storage.model_folder import BASE, FILES, WEIGHTS, bundled_models
from cervix_models.storage.training_record import RECORD

HUB = "hf://"
_NAMESPACE = r"\w[\w-]*"

Source = str | os.PathLike[str] | None


def find_folder(source: Source, stage: str, hub: Mapping[str, Any] | None = None) -> Path:
    """The stage's folder within a folder of models, or a Hub namespace. `hub` is passed to `snapshot_download`."""
    if source is None:
        return bundled_models() / FOLDERS[stage]
    if namespace := _hub_name(source, _NAMESPACE):
        return _fetch(f"{namespace}/{FOLDERS[stage]}", hub or {}, with_base=stage == "encoder")  # the heads share it
    wanted = f"holds {', '.join(FOLDERS.values())}"
    models = _existing(source, f"{wanted}, or {HUB}NAMESPACE")
    if (models / WEIGHTS).exists() and not (models / FOLDERS[stage]).exists():
        raise CervixError(f"{source} holds one model. Give a folder that {wanted}, with this one in its stage's place.")
    return models / FOLDERS[stage]


def find_stage(source: str | os.PathLike[str], hub: Mapping[str, Any]) -> Path:
    """One stage's own folder, or Hub repository."""
    if repository := _hub_name(source, rf"{_NAMESPACE}/\w[\w.-]*"):
        return _fetch(repository, hub, with_base=True)
    return _existing(source, f"holds one model, or {HUB}NAMESPACE/MODEL")


def _hub_name(source: str | os.PathLike[str], pattern: str) -> str | None:
    if not isinstance(source, str) or not re.fullmatch(pattern, name := source.removeprefix(HUB)):
        return None
    return name if source.startswith(HUB) or not Path(name.partition("/")[0]).exists() else None


def _existing(source: str | os.PathLike[str], wanted: str) -> Path:
    if not (folder := Path(source).expanduser()).is_dir():
        raise CervixError(f"There is no folder {source}. Give a folder that {wanted} for the Hugging Face Hub.")
    return folder


def _fetch(repository: str, hub: Mapping[str, Any], with_base: bool) -> Path:
    from huggingface_hub import snapshot_download

    files = [*FILES, RECORD, *([BASE] if with_base else [])]
    try:
        return Path(snapshot_download(repository, allow_patterns=files, **hub))
    except OSError as error:
        raise CervixError(
            f"{repository} is neither a folder here nor a Hub repository within reach. "
            "Check the name and the connection; for a private one, run `hf auth login`."
        ) from error
