"""ONNX Runtime sessions, set up for one quick answer or for many at once."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np

# Read at import, when ONNX Runtime would otherwise store a device id and report to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


def core_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)


def one_core_each() -> None:
    """Keep this thread's networks on one core. Side by side, photographs then finish sooner than in turn."""
    _worker.threads = 1


def map_on_cores(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in input order, an item to a core, holding only a few in memory."""
    workers = core_count()
    with ThreadPoolExecutor(workers, initializer=one_core_each) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def beside(work: Callable[[], Result]) -> Callable[[], Result]:
    """Start `work` on another core, if this thread has one to spare. What is returned waits for the result."""
    if getattr(_worker, "threads", core_count()) == 1:
        return work
    future: Future[Result] = Future()

    def run() -> None:
        one_core_each()
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run).start()  # an executor would refuse work once the main thread has ended
    return future.result


def gpu_providers() -> list[str]:
    return [name for name in onnxruntime.get_available_providers() if name == "CUDAExecutionProvider"]


def _has_vnni() -> bool:
    """Without these instructions, x86 needs a slower kernel to keep 8-bit products from overflowing."""
    return "AVX512_ICL" in np.show_config("dicts")["SIMD Extensions"].get("found", [])


class Graph:
    def __init__(self, model: bytes | Path, parallel: bool = True) -> None:
        self._model = model
        self._threads = core_count() if parallel else 1
        self._sessions: dict[int, onnxruntime.InferenceSession] = {}
        self._opening = threading.Lock()

    def __call__(self, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        """Run on whichever of `inputs` the graph reads."""
        session = self.session()
        values = session.run(None, {needed.name: inputs[needed.name] for needed in session.get_inputs()})
        return {output.name: value for output, value in zip(session.get_outputs(), values, strict=True)}

    def session(self) -> onnxruntime.InferenceSession:
        threads = getattr(_worker, "threads", self._threads)
        with self._opening:
            if threads not in self._sessions:
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = threads
                options.log_severity_level = 3
                # An idle session that spins takes a core from the next one in the chain.
                options.add_session_config_entry("session.force_spinning_stop", "1")
                options.add_session_config_entry("session.x64quantprecision", "0" if _has_vnni() else "1")
                providers = [*gpu_providers(), "CPUExecutionProvider"]
                self._sessions[threads] = onnxruntime.InferenceSession(self._model, options, providers)
            return self._sessions[threads]
