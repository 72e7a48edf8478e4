"""Model folders on disk: `config.json` and `model.safetensors`, read and written without torch.

Tensors are named by the part they belong to: `detector.`, `backbone.`, `gate.` or `head.`. A bundled folder holds only
what was trained for it. An exported one also carries the other parts that it needs, the frozen base included.
A folder whose config names a `method` holds a published method, and all its tensors are its own.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from cervix_models.base.errors import CervixError
from cervix_models.base.files import atomic_write
from cervix_models.base.stages import METHODS, STAGES

FORMAT_VERSION = 1
TUNED = "backbone.tuned."
CROP_SETTINGS = ("image_size", "crop_margin", "crop_lattice")
DECIDING_SETTINGS = (*CROP_SETTINGS, "thresholds", "softness_offset", "blur_calibration", "cameras", "trusted_findings")

Tensors = Mapping[str, np.ndarray]


class ModelError(CervixError):
    def __init__(self, folder: Path, fault: str) -> None:
        super().__init__(
            f"The model in {folder} cannot be used: {fault}. Copy the folder again from where it came, "
            "or for the bundled models reinstall the package (in a clone: git restore hub)."
        )


def bundled_models() -> Path:
    """hub/ lies inside the package in a wheel, and beside it in a clone."""
    package = Path(__file__).parents[1]
    return package / "hub" if (package / "hub").is_dir() else package.parent / "hub"


def digest(tensors: Tensors) -> str:
    """Identifies values, not files: it is the same whether fp16 weights are stored as fp16 or fp32."""
    total = hashlib.sha256()
    for name, value in sorted(tensors.items()):
        total.update(name.encode())
        exact = value.dtype != np.float32 or not np.array_equal(half := _half(value), value)
        total.update(np.ascontiguousarray(value if exact else half).data)
    return total.hexdigest()[:16]


def _half(value: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return value.astype(np.float16)


def _checksum(tensors: Tensors) -> str:
    total = hashlib.sha256()
    for _, value in sorted(tensors.items()):
        total.update(np.ascontiguousarray(value).data)
    return total.hexdigest()


class ModelFolder:
    def __init__(self, path: Path, stage: str, or_method: bool = False) -> None:
        self.path, self.stage = path, stage
        try:
            self.config: dict[str, Any] = json.loads((path / "config.json").read_bytes())
            with safe_open(path / "model.safetensors", "numpy") as file:
                self.tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                checksum = (file.metadata() or {}).get("sha256")
        except FileNotFoundError as error:
            raise ModelError(path, "config.json or model.safetensors is missing") from error
        except (ValueError, TypeError, SafetensorError) as error:
            raise ModelError(path, f"a file is damaged ({error})") from error
        if checksum and checksum != _checksum(self.tensors):
            raise ModelError(path, "model.safetensors is damaged (its checksum does not match)")
        if not isinstance(self.config, dict) or self.config.get("stage") != stage:
            raise ModelError(path, f"its config.json is not that of the {stage} stage")
        if self.config.get("format_version") != FORMAT_VERSION:
            raise CervixError(f"The model in {path} was written by a later release. Upgrade cervix-models to open it.")
        if missing := {"image_size", "crop_margin", *STAGES[stage].settings} - self.config.keys():
            raise ModelError(path, f"its config.json lacks {', '.join(sorted(missing))}")
        self.method = self.config.get("method")
        if self.method is not None and (self.method, stage) not in METHODS.items():
            raise ModelError(path, f"this release has no method {self.method!r} for the {stage} stage")
        if self.method and not or_method:
            raise CervixError(
                f"{path} holds the published method {self.method}, which reads photographs but cannot be trained on, "
                f"adapted, evaluated or exported with the others. Score it with `cervix paper {self.method}`."
            )

    def select(self, wanted: Callable[[str], bool]) -> dict[str, np.ndarray]:
        return {name: value for name, value in self.tensors.items() if wanted(name)}

    @property
    def own_tensors(self) -> dict[str, np.ndarray]:
        return self.select(lambda name: bool(self.method) or name.startswith(STAGES[self.stage].tensors))

    @cached_property
    def weights_hash(self) -> str:
        return digest(self.own_tensors)

    @cached_property
    def encoder_hash(self) -> str:
        """Of the tuned blocks that this folder carries, or else of those that its head was trained on."""
        tuned = self.select(lambda name: name.startswith(TUNED))
        return digest(tuned) if tuned else self.config["encoder_hash"]

    @cached_property
    def backbone_hash(self) -> str:
        """`encoder_hash`, extended by the frozen blocks where the folder carries its own."""
        frozen = self.select(lambda name: name.startswith("backbone.") and not name.startswith(TUNED))
        return self.encoder_hash + (_checksum(frozen)[:8] if frozen else "")

    @property
    def carries_encoder(self) -> bool:
        return any(name.startswith(TUNED) for name in self.tensors)


def write_model(path: Path, config: Mapping[str, Any], tensors: Tensors) -> None:
    """Replace the folder, so that no card or metrics of earlier weights stay behind."""
    with atomic_write(path) as partial:
        partial.mkdir()
        settings = json.dumps({"format_version": FORMAT_VERSION, **config}, indent=2, sort_keys=True)
        (partial / "config.json").write_text(settings + "\n", encoding="utf-8")
        arrays = {name: np.asarray(value, order="C") for name, value in tensors.items()}
        # One metadata key only: several are written in random order, and equal weights would give unequal files.
        (partial / "model.safetensors").write_bytes(save(arrays, {"sha256": _checksum(arrays)}))


def fingerprint(folders: Iterable[ModelFolder]) -> dict[str, str]:
    """What a set of figures belongs to: each stage's weights, and the settings that turn its numbers into decisions."""

    def identify(folder: ModelFolder) -> str:
        settings = json.dumps([folder.config.get(name) for name in DECIDING_SETTINGS], sort_keys=True)
        return f"{folder.weights_hash}-{hashlib.sha256(settings.encode()).hexdigest()[:8]}"

    return {folder.stage: identify(folder) for folder in folders}
