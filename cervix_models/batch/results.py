"""The work on one file, which is the same here and on a cluster."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from cervix_models.photos.reading import read_file
from cervix_models.photos.refusals import PhotoError
from cervix_models.report.formats import FORMATS
from cervix_models.report.report import Report
from cervix_models.report.table import row
from cervix_models.report.text import summary
from cervix_models.report.types import Status
from cervix_models.runtime.cores import map_on_cores
from cervix_models.screening.screener import Screener


@dataclass(frozen=True)
class Request:
    acetic: bool | None
    language: str
    pdf: bool = False


@dataclass(frozen=True, repr=False)  # Dask logs the arguments of a task that fails
class Job:
    name: str
    data: bytes | None  # None if the file cannot be opened
    request: Request


@dataclass(frozen=True, repr=False)
class Result:
    """A report in the forms that a batch writes. Only the PDF holds pixels."""

    status: Status
    json: str
    row: dict[str, str]
    summary: str
    pdf: bytes | None


def contents(path: str) -> bytes | None:
    try:
        return read_file(path)
    except PhotoError:
        return None


def render(report: Report, pdf: bool = False) -> Result:
    document = FORMATS[".pdf"](report) if pdf else None
    return Result(report.status, json.dumps(report.to_dict()), row(report), summary(report), document)


def report_on(screener: Screener, job: Job) -> Report:
    source = job.name if job.data is None else job.data
    return replace(screener(source, acetic=job.request.acetic, language=job.request.language), file=job.name)


def screen_here(screener: Screener, jobs: Iterable[Job]) -> Iterator[Result]:
    return map_on_cores(lambda job: render(report_on(screener, job), job.request.pdf), jobs)
