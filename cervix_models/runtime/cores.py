"""Work spread over the processor's cores: for one quick answer, or for many at once."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import joblib

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


@cache
def core_count() -> int:
    """ONNX Runtime would count the host's cores. joblib also heeds the affinity mask and a container's quota."""
    return min(joblib.cpu_count(), 8)


def spare_cores() -> int:
    """How many cores this thread's work may use."""
    return getattr(_worker, "threads", core_count())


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
    if spare_cores() == 1:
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
