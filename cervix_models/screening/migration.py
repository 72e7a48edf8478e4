"""Format 1 stored no graphs and no ranges. They are added in memory, and the folder stays as it is."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from cervix_models.base.extras import needs_extra
from cervix_models.base.stages import BEHIND_VALIDATION
from cervix_models.base.version import __version__
from cervix_models.runtime.published_method import GRAPH
from cervix_models.storage.cache import cached
from cervix_models.storage.hashes import short_hash
from cervix_models.storage.model_folder import FORMAT_VERSION, ModelError, ModelFolder
from cervix_models.storage.validation import STAMP, stamp_of

RANGES_FILE = Path(__file__).with_name("format_1_ranges.safetensors")  # one set served every encoder
_ADDED_BY_TRANSFORMERS = {"architectures", "dtype", "format_version", "model_type", "transformers_version"}


def migrate(folder: ModelFolder) -> None:
    config = folder.config
    if folder.carries_encoder:
        folder.tensors |= load_file(RANGES_FILE) | _traced(folder, "encoder", config["image_size"])
    if folder.reads_encoder:
        folder.tensors |= _traced(folder, "head", [folder.stage, config["image_size"], len(config.get("cameras", ()))])
    if folder.method:
        config["method_settings"] = sorted(config.keys() - _ADDED_BY_TRANSFORMERS)
        if GRAPH not in folder.tensors:
            folder.tensors |= _traced(folder, "method", config)
    config["format_version"] = FORMAT_VERSION


def carry_over_validation(folders: Mapping[str, ModelFolder]) -> None:
    """Format 1 did not record which models validated its cameras.

    They were those beside them, if training or `cervix adapt` wrote these: a fine-tuned model has no checksum.
    """
    behind = [folders.get(stage) for stage in (*BEHIND_VALIDATION, "encoder")]
    if all(each and each.stored_format == 1 and each.has_checksum and not each.method for each in behind):
        folders["device"].config[STAMP] = stamp_of(folders)


def _traced(folder: ModelFolder, kind: str, depends_on: object) -> dict[str, np.ndarray]:
    def trace() -> dict[str, np.ndarray]:
        with needs_extra("torch", f"{folder.path} is in the format of release 0.1.0. Opening it for the first time"):
            from cervix_models.networks import graphs
            from cervix_models.networks.registry import HEADS

        makers: dict[str, Callable[[], dict[str, np.ndarray]]] = {
            "encoder": lambda: graphs.encoder_graphs(folder.config),
            "head": lambda: graphs.head_graph(folder.stage, HEADS[folder.stage](folder.config), folder.config),
            "method": lambda: graphs.method_graph(folder.config),
        }
        try:
            return makers[kind]()
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise ModelError(folder.path, f"its config.json does not describe a network ({error!r})") from error

    return cached(f"format-1-{kind}-{short_hash(__version__, depends_on)}", trace)
