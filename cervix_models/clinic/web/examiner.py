"""The examiner's pages. Examiners share the patients; an exam and its photographs are its examiner's alone."""

from starlette.datastructures import UploadFile
from starlette.responses import Response

from cervix_models.base.errors import CervixError
from cervix_models.clinic import exams, forms, patients, photographs, terms
from cervix_models.clinic.store import NotFoundError
from cervix_models.clinic.web.routing import Pages, Visit, go_to
from cervix_models.preprocessing import WHOLE_FRAME
from cervix_models.report.html import render

pages = Pages("examiner")

STEPS = {
    "inspect": exams.inspect,
    "acid": exams.apply_acid,
    "reading": exams.record_reading,
    "suspect": exams.suspect_cancer,
    "stop": exams.stop,
    "action": exams.record_action,
}


# Searches are posted, which keeps names out of the browser's history and a proxy's log.
@pages.route("/patients", "GET", "POST")
def list_patients(visit: Visit) -> Response:
    words = forms.text(visit.fields, "search", required=False)
    skip = forms.whole_number(visit.fields, "skip", range(10**9)) if "skip" in visit.fields else 0
    with visit.work() as work:
        found = patients.search(work, words, skip)
        more = skip + patients.PAGE_SIZE if len(found) > patients.PAGE_SIZE else None
        return visit.page(
            "patients", patients=found[: patients.PAGE_SIZE], more=more, unfinished=exams.unfinished(work)
        )


@pages.route("/patients/new", "GET", "POST")
def register(visit: Visit) -> Response:
    if visit.request.method != "POST":
        return visit.page("details", number=None)
    try:
        with visit.work() as work:
            patient = patients.register(work, visit.fields)
    except CervixError as error:
        return visit.page("details", number=None, error=error)
    return go_to(f"/patients/{patient.id}")


@pages.route("/patients/{number:int}", "GET")
def show_patient(visit: Visit, number: int) -> Response:
    with visit.work() as work:
        patient = patients.find(work, number)
        work.log("viewed", patient)
        return visit.page("patient", patient=patient)


@pages.route("/patients/{number:int}/details", "GET", "POST")
def update_patient(visit: Visit, number: int) -> Response:
    with visit.work() as work:
        patient = patients.find(work, number)
        if visit.request.method != "POST":
            work.log("viewed", patient)
            return visit.page("details", number=number, fields=patients.as_fields(patient))
    try:
        with visit.work() as work:
            patients.update(work, patients.find(work, number), visit.fields)
    except CervixError as error:
        return visit.page("details", number=number, error=error)
    return go_to(f"/patients/{number}")


@pages.route("/patients/{number:int}/exams", "POST")
def start_exam(visit: Visit, number: int) -> Response:
    with visit.work() as work:
        exam = exams.start(work, patients.find(work, number))
    return go_to(f"/exams/{exam.id}")


@pages.route("/exams/{number:int}", "GET")
def show_exam(visit: Visit, number: int, error: CervixError | None = None) -> Response:
    with visit.work() as work:
        exam = exams.own(work, number)
        work.log("viewed", exam)
        return visit.page(
            f"exam_{'photograph' if exam.step in terms.STAGES else exam.step}",
            error=error,
            exam=exam,
            checklist=exams.CHECKLIST,
            retake_advice=photographs.retake_advice,
            whole_frame=WHOLE_FRAME,
        )


@pages.route("/exams/{number:int}", "POST", upload=True)
def take_step(visit: Visit, number: int) -> Response:
    try:
        step = forms.choice(visit.fields, "do", [*STEPS, "photograph", "keep", "override", "skip"], "the next step")
        if step in STEPS:
            with visit.work() as work:
                STEPS[step](work, exams.own(work, number), visit.fields)
        else:
            _use_camera(visit, number, step)
    except NotFoundError:
        raise
    except CervixError as error:
        return show_exam(visit, number, error)
    return go_to(f"/exams/{number}")


@pages.route("/exams/{number:int}/report", "GET")
def show_report(visit: Visit, number: int) -> Response:
    report = render(_camera(visit, number).explain())
    with visit.work() as work:
        return visit.page("report", exam=exams.own(work, number), report=report)


@pages.route("/exams/{number:int}/{stage}.jpg", "GET")
def exam_photograph(visit: Visit, number: int, stage: str) -> Response:
    with visit.work() as work:
        return Response(photographs.view(work, exams.own(work, number), stage), media_type="image/jpeg")


def _camera(visit: Visit, number: int) -> photographs.Camera:
    return photographs.Camera(visit.store, visit.request.app.state.screener, visit.actor, number)


def _use_camera(visit: Visit, number: int, step: str) -> None:
    camera, stage = _camera(visit, number), forms.choice(visit.fields, "stage", terms.STAGES, "the photograph")
    if step == "skip":
        camera.skip(stage)
    elif step != "photograph":
        camera.keep(stage, forms.box(visit.fields), override=step == "override")
    elif isinstance(upload := visit.fields.get("photo"), UploadFile):
        camera.take(stage, upload.file.read())
    else:
        raise CervixError("Take or choose a photograph first.")
