"""The work on one file, which is the same here and on a cluster."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from cervix_models.base.errors import CervixError
from cervix_models.photos.folders import photographs_in
from cervix_models.report.formats import FORMATS
from cervix_models.report.report import Report
from cervix_models.report.table import row
from cervix_models.report.text import summary
from cervix_models.report.types import Status
from cervix_models.screening.screener import Screener


@dataclass(frozen=True)
class Request:
    acetic: bool | None
    pdf: bool = False


@dataclass(frozen=True, repr=False)
class Result:
    """A report in the forms that a batch writes. Only the PDF holds pixels."""

    status: Status
    json: str
    row: dict[str, str]
    summary: str
    pdf: bytes | None


def render(report: Report, pdf: bool = False) -> Result:
    document = FORMATS[".pdf"](report) if pdf else None
    return Result(report.status, json.dumps(report.to_dict()), row(report), summary(report), document)


def screen_here(screener: Screener, request: Request, paths: Iterable[str]) -> Iterator[Result]:
    for report in screener.stream(paths, acetic=request.acetic):
        yield render(report, request.pdf)


def list_files(paths: Iterable[str]) -> list[str]:
    """Files as they were given, and in place of each folder its photographs."""
    files = []
    for path in paths:
        found = list(photographs_in(path)) if os.path.isdir(path) else [path]  # noqa: PTH112 (Path("") is a folder)
        if not found:
            raise CervixError(f"There are no photographs in {path} or its sub-folders. Check the folder.")
        files += found
    return files
