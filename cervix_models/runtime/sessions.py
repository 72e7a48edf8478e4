"""ONNX Runtime sessions."""

import os
import sys
import threading
from collections.abc import Mapping
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path

import numpy as np

from cervix_models.runtime.cores import spare_cores

# Read at import, when ONNX Runtime would otherwise store a device id and report to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime
from onnxruntime.datasets import get_example

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


@cache
def gpu_providers() -> list[str]:
    """CUDA, if a session really starts on it. onnxruntime-gpu lists it even without a card or its libraries."""
    if CUDA not in onnxruntime.get_available_providers():
        return []
    with redirect_stdout(sys.stderr):  # both calls print their troubles, and stdout may be carrying JSON
        onnxruntime.preload_dlls()
        trial = onnxruntime.InferenceSession(get_example("sigmoid.onnx"), providers=[CUDA, CPU])
    return [CUDA] if CUDA in trial.get_providers() else []


def _has_vnni() -> bool:
    """Without these instructions, x86 needs a slower kernel to keep 8-bit products from overflowing."""
    return "AVX512_ICL" in np.show_config("dicts")["SIMD Extensions"].get("found", [])


class Graph:
    def __init__(
        self, model: bytes | Path, weights: Mapping[str, np.ndarray] | None = None, parallel: bool = True
    ) -> None:
        """`weights` are those that the model leaves out."""
        self._model, self._weights, self._parallel = model, weights or {}, parallel
        self._sessions: dict[int, onnxruntime.InferenceSession] = {}
        self._opening = threading.Lock()

    def __call__(self, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        """Run on whichever of `inputs` the graph reads."""
        session = self.session()
        values = session.run(None, {needed.name: inputs[needed.name] for needed in session.get_inputs()})
        return {output.name: value for output, value in zip(session.get_outputs(), values, strict=True)}

    def session(self) -> onnxruntime.InferenceSession:
        threads = spare_cores() if self._parallel else 1
        with self._opening:
            if threads not in self._sessions:
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = threads
                options.log_severity_level = 3
                # An idle session that spins takes a core from the next one in the chain.
                options.add_session_config_entry("session.force_spinning_stop", "1")
                options.add_session_config_entry("session.x64quantprecision", "0" if _has_vnni() else "1")
                values = [onnxruntime.OrtValue.ortvalue_from_numpy(value) for value in self._weights.values()]
                if values:
                    options.add_external_initializers(list(self._weights), values)
                self._sessions[threads] = onnxruntime.InferenceSession(self._model, options, [*gpu_providers(), CPU])
            return self._sessions[threads]
