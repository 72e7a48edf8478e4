"""What is derived from a model folder, kept so that later starts are quick. A damaged entry is made again."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from cervix_models.base.files import atomic_write
from cervix_models.storage.hashes import Tensors, digest, short_hash


def cache_folder() -> Path:
    return Path(os.environ.get("CERVIX_CACHE") or user_cache_path("cervix-models"))


def cached(name: str, derive: Callable[[], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """`name` must change whenever what `derive` gives does."""
    path = cache_folder() / f"{name}.safetensors"
    with suppress(OSError, SafetensorError), safe_open(path, "numpy") as file:
        tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        if file.metadata() == _seal(name, tensors):
            return tensors
    tensors = derive()
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as partial:
        save_file(tensors, partial, _seal(name, tensors))
    return tensors


def _seal(name: str, tensors: Tensors) -> dict[str, str]:
    layout = {key: (value.dtype, value.shape) for key, value in tensors.items()}
    return {"hash": short_hash(name, layout, digest(tensors))}
