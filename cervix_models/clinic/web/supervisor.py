"""The supervisor's pages."""

from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZipFile, ZipInfo

from starlette.responses import Response, StreamingResponse

from cervix_models.clinic import exports, forms, indicators, merging, patients
from cervix_models.clinic.store import Work
from cervix_models.clinic.tables import Merge
from cervix_models.clinic.web.routing import Pages, Visit

pages = Pages("supervisor")


@pages.route("/patients/{number:int}/merge", "GET", "POST")
def merge_records(visit: Visit, number: int) -> Response:
    def merge_or_undo(work: Work) -> str:
        if "undo" in visit.fields:
            merging.undo(work, work.find(Merge, forms.whole_number(visit.fields, "undo")), visit.fields)
        else:
            merging.merge(work, patients.find(work, number), visit.fields)
        return f"/patients/{number}"

    if done := visit.attempt(merge_or_undo):
        return done
    with visit.work() as work:
        patient = patients.find(work, number)
        likely = patients.likely_same(work, patient.name, patient.contact, patient.birth_year, but=patient.id)
        work.log("viewed", patient)
        return visit.page("merge", patient=patient, likely=patients.numbered(work, likely))


@pages.route("/figures", "GET")
def show_figures(visit: Visit) -> Response:
    with visit.work() as work:
        everyone = exports.read_exams(work)
    names = sorted({str(exam.first_reader) for exam in everyone})
    groups = {None: everyone} | {name: [exam for exam in everyone if exam.first_reader == name] for name in names}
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
