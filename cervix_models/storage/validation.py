"""A camera is validated for the models that it was tried with, and for no others."""

import logging
from collections.abc import Mapping
from typing import Any

from cervix_models.base.stages import BEHIND_VALIDATION, FOLDERS
from cervix_models.storage.model_folder import ModelFolder, fingerprint, write_config

STAMP = "validated_with"  # in the device stage's config


def stamp_of(folders: Mapping[str, ModelFolder]) -> dict[str, str]:
    hashes = fingerprint(folders.values())
    return {stage: hashes[stage] for stage in BEHIND_VALIDATION}


def stamp_validation(folders: Mapping[str, ModelFolder]) -> None:
    """Record in the device stage's folder that its cameras' `via_validated` was earned by these models."""
    write_config(folders["device"].path, folders["device"].config | {STAMP: stamp_of(folders)})


def valid_cameras(device: Mapping[str, Any], hashes: Mapping[str, str]) -> list[dict[str, Any]]:
    """The cameras of the device stage's config, as they stand for models with this fingerprint."""
    changed = [FOLDERS[stage] for stage in BEHIND_VALIDATION if device.get(STAMP, {}).get(stage) != hashes[stage]]
    if changed and any(camera["via_validated"] for camera in device["cameras"]):
        logging.getLogger("cervix_models").warning(
            "The cameras were validated with another %s model, so no result will be negative, and the thresholds "
            "may not suit this one. `cervix adapt` checks both.",
            " and ".join(changed),
        )
    return [camera | {"via_validated": False} if changed else camera for camera in device["cameras"]]
