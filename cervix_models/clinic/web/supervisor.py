"""The supervisor's pages."""

from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZipFile, ZipInfo

from starlette.responses import Response, StreamingResponse

from cervix_models.base.errors import CervixError
from cervix_models.clinic import exams, exports, indicators, recall
from cervix_models.clinic.web.routing import Pages, Visit, go_to

pages = Pages("supervisor")


@pages.route("/recall", "GET")
def show_recall_list(visit: Visit, error: CervixError | None = None) -> Response:
    with visit.work() as work:
        listed, stalled = recall.recall_list(work), recall.stalled(work)
    return visit.page("recall", exams=listed, stalled=stalled, error=error)


@pages.route("/recall/{number:int}", "POST")
def record_outcome(visit: Visit, number: int) -> Response:
    try:
        with visit.work() as work:
            recall.record_outcome(work, exams.find(work, number), visit.fields)
    except CervixError as error:
        return show_recall_list(visit, error)
    return go_to("/recall")


@pages.route("/figures", "GET")
def show_figures(visit: Visit) -> Response:
    with visit.work() as work:
        everyone = recall.read_exams(work)
    names = sorted({exam.examiner for exam in everyone})
    groups = {None: everyone} | {name: [exam for exam in everyone if exam.examiner == name] for name in names}
    return visit.page("figures", groups=groups, indicators=indicators)


@pages.route("/export", "GET")
def show_exports(visit: Visit) -> Response:
    return visit.page("export")


@pages.route("/export/exams.csv", "GET")
def export_csv(visit: Visit) -> Response:
    return Response(exports.exams_csv(visit.store, visit.actor), headers=_download("text/csv; charset=utf-8"))


@pages.route("/export/exams.fhir.json", "GET")
def export_fhir(visit: Visit) -> Response:
    return Response(exports.exams_fhir(visit.store, visit.actor), headers=_download("application/fhir+json"))


@pages.route("/export/dataset.zip", "GET")
def export_data_set(visit: Visit) -> Response:
    file = TemporaryFile(dir=visit.store.folder)  # noqa: SIM115  (closed once it has been sent)
    try:
        with ZipFile(file, "w") as archive:
            for name, content in exports.data_set(visit.store, visit.actor):
                archive.writestr(ZipInfo(name), content)
    except BaseException:
        file.close()
        raise
    return StreamingResponse(_drain(file), headers=_download("application/zip"))


def _drain(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(2**20):
            yield chunk


def _download(media_type: str) -> dict[str, str]:
    return {"Content-Type": media_type, "Content-Disposition": "attachment"}
