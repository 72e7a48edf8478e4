"""Hashes of tensors and settings."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

Tensors = Mapping[str, np.ndarray]


def short_hash(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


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


def checksum(tensors: Tensors) -> str:
    total = hashlib.sha256()
    for _, value in sorted(tensors.items()):
        total.update(np.ascontiguousarray(value).data)
    return total.hexdigest()
