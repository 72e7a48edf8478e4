"""Where photographs from the page and the API wait their turn and are read."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from starlette.datastructures import UploadFile

from cervix_models.base.errors import CervixError
from cervix_models.report.report import Report
from cervix_models.runtime.cores import core_count
from cervix_models.screening.screener import Screener
from cervix_models.screening.shots import combine

QUEUE_SIZE = 32
T = TypeVar("T")


class QueueFull(CervixError):
    def __init__(self) -> None:
        super().__init__("The queue is full. Wait a few seconds and try again.")


class ReadingQueue:
    def __init__(self, screener: Screener, queue_size: int = QUEUE_SIZE) -> None:
        self.screener = screener
        self._places = asyncio.Semaphore(queue_size)
        # A fixed few threads bound how many photographs are in memory at once.
        self._workers = ThreadPoolExecutor(core_count())

    async def run(self, work: Callable[[], T]) -> T:
        """Do `work` in its turn, or raise `QueueFull` at once."""
        if self._places.locked():
            raise QueueFull
        async with self._places:
            return await asyncio.wrap_future(self._workers.submit(work))

    def read(
        self,
        shots: Sequence[UploadFile],
        acetic: bool | None,
        before: UploadFile | None = None,
        language: str | None = None,
    ) -> Report:
        """The report on shots of one woman, under the names that the visitor's files had."""

        def named(upload: UploadFile, acetic: bool | None) -> Report:
            return replace(self.screener(take(upload), acetic=acetic, language=language), file=upload.filename)

        return combine([named(shot, acetic) for shot in shots], [named(before, False)] if before else [])


def take(upload: UploadFile) -> bytes:
    """Read an upload and delete it. It is in memory or in a nameless temporary file, which no crash leaves behind."""
    with upload.file as file:
        return file.read()
