"""Screening on Dask workers. They are sent each file's bytes, and the models too if those are a local folder."""

import threading
import uuid
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from ipaddress import ip_address
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import dask
from distributed import Client, Future, KilledWorker, Security, Worker, WorkerPlugin, get_worker
from distributed.client import ClosedClientError, FutureCancelledError

from cervix_models.base.errors import CervixError
from cervix_models.base.languages import N_, _, speaking
from cervix_models.base.stages import FOLDERS
from cervix_models.base.version import __version__
from cervix_models.batch.results import Job, Result, render, report_on
from cervix_models.photos.refusals import MAX_BYTES
from cervix_models.report.types import Reason
from cervix_models.runtime.cores import one_core_each
from cervix_models.screening.decisions import refusal
from cervix_models.screening.screener import Screener
from cervix_models.storage.locating import Source
from cervix_models.storage.model_folder import FILES

WAIT_FOR_WORKERS = 60  # seconds

_CRASHED = N_("Several workers stopped while reading this file. Run the batch again to retry it.")


class _Models(WorkerPlugin):
    """One run's models on a worker. Dask also hands this to workers that join or restart later."""

    def __init__(self, source: Source, hashes: Mapping[str, str]) -> None:
        self.name = f"cervix-{uuid.uuid4().hex}"
        self.source, self.expected = source, (__version__, dict(hashes))
        self.files = _model_files(Path(source).expanduser()) if source else {}

    def setup(self, worker: Worker) -> None:
        self._scratch = TemporaryDirectory(dir=worker.local_directory)
        self._loading = threading.Lock()
        self._screener: Screener | None = None

    def teardown(self, worker: Worker) -> None:
        self._scratch.cleanup()

    def screener(self) -> Screener:
        # Loaded by the first task: `setup` runs on the event loop, which must keep answering the scheduler.
        with self._loading:
            self._screener = self._screener or self._load()
            return self._screener

    def _load(self) -> Screener:
        for name, content in self.files.items():
            Path(self._scratch.name, name).parent.mkdir(exist_ok=True)
            Path(self._scratch.name, name).write_bytes(content)
        screener = Screener.from_pretrained(self._scratch.name if self.files else self.source)
        if (__version__, dict(screener.hashes)) != self.expected:
            raise CervixError("A worker has other models than this machine. Install the same cervix-models on all.")
        return screener


def _model_files(folder: Path) -> dict[str, bytes]:
    """Empty for a Hub namespace, which each worker fetches for itself."""
    names = (f"{model}/{file}" for model in FOLDERS.values() for file in FILES)
    return {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}


def _screen_on_worker(plugin: str, job: Job) -> Result:
    one_core_each()
    models: Any = get_worker().plugins[plugin]
    return render(report_on(models.screener(), job), job.request.pdf)


def require_encryption(addresses: Iterable[str]) -> None:
    for address in addresses:
        if not (address.startswith(("tls://", "wss://")) or _is_loopback(address)):
            raise CervixError(
                f"Photographs would travel unencrypted to {address}. Give the cluster certificates and tls:// "
                "addresses, or start it with --host 127.0.0.1. If the network is private, add --allow-unencrypted."
            )


def _is_loopback(address: str) -> bool:
    try:
        host = urlsplit(address if "://" in address else f"//{address}").hostname or ""
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def screen_on_cluster(
    address: str, source: Source, screener: Screener, jobs: Iterable[Job], unencrypted: bool = False
) -> Iterator[Result]:
    """Results in input order. `screener` was loaded from `source`, and the workers' models must equal its."""
    check = (lambda addresses: None) if unencrypted else require_encryption
    check([address])
    # A large photograph makes a large task, and Dask's advice about that is nothing a user can act on.
    quiet = {"distributed.admin.large-graph-warning-threshold": 2 * MAX_BYTES}
    with dask.config.set(quiet), _connect(address) as client:
        # A scheduler that is reached over loopback may still take workers from the network.
        check([client.scheduler_info()["address"], *client.nthreads()])
        models = _Models(source, screener.hashes)
        client.register_plugin(models)

        def submit(job: Job) -> Future | None:
            # Inside the task, not scattered: the scheduler can then rerun it when a worker dies.
            return None if job.data is None else client.submit(_screen_on_worker, models.name, job, pure=False)

        def collect(job: Job, future: Future | None) -> Result:
            try:
                return future.result() if future else render(report_on(screener, job), job.request.pdf)
            except KilledWorker:
                with speaking(job.request.language):
                    report = refusal("error", [Reason("worker_crashed", _(_CRASHED))], job.request.acetic)
                return render(replace(report, file=job.name), job.request.pdf)

        pending: deque[tuple[Job, Future | None]] = deque()
        try:
            for count, job in enumerate(jobs):
                if count % 100 == 0:  # workers come and go
                    check(workers := client.nthreads())
                    ahead = 2 * sum(workers.values()) + 4
                pending.append((replace(job, data=None), submit(job)))
                while len(pending) > ahead:
                    yield collect(*pending.popleft())
            while pending:
                yield collect(*pending.popleft())
        except (FutureCancelledError, ClosedClientError, OSError) as error:  # the last, if it goes in mid-reply
            raise CervixError(f"Lost the scheduler at {address}. Run the command again once it is back.") from error
        finally:
            with suppress(Exception):  # the scheduler may be gone, and that is the error to show
                client.cancel([future for job, future in pending if future])
                client.unregister_worker_plugin(models.name)


def _connect(address: str) -> Client:
    try:
        # Dask would wait a minute, and then fail with a traceback.
        if address.startswith("tls://") and not Security().get_connection_args("client")["ssl_context"]:
            raise ValueError("no certificates are set. See Dask in docs/command-line.md.")
        client = Client(address, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise CervixError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    try:
        client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS)
    except TimeoutError as error:
        client.close()
        raise CervixError(f"The scheduler has no workers. Start one with: dask worker {address}") from error
    return client
