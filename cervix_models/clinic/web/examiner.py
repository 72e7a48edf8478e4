"""The examiner's pages. An exam's steps and photographs are its examiner's alone, until a colleague takes it over."""

from functools import partial

from starlette.datastructures import UploadFile
from starlette.responses import Response

from cervix_models.base.errors import CervixError
from cervix_models.clinic import corrections, exams, forms, patients, photographs, terms
from cervix_models.clinic.store import NotFoundError, Work
from cervix_models.clinic.tables import Exam
from cervix_models.clinic.web.records import details_page, next_step, show_patient
from cervix_models.clinic.web.routing import Pages, Visit, go_to
from cervix_models.clinic.words import _
from cervix_models.preprocessing import WHOLE_FRAME
from cervix_models.report.html import render

pages = Pages("examiner")

STEPS = {
    "visit": exams.record_visit,
    "inspect": exams.inspect,
    "acid": exams.apply_acid,
    "reading": exams.record_reading,
    "suspect": exams.suspect_cancer,
    "stop": exams.stop,
    "back": exams.go_back,
    "resume": exams.resume,
    "action": exams.finish,
}
CAMERA_STEPS = ("photograph", "keep", "override", "go_on", "skip")


@pages.route("/patients/new", "GET", "POST")
def register(visit: Visit) -> Response:
    if done := visit.attempt(lambda work: f"/patients/{patients.register(work, visit.fields).id}"):
        return done
    with visit.work() as work:
        return details_page(visit, work, None, visit.fields)


@pages.route("/patients/{number:int}/exams", "GET", "POST")
def start_exam(visit: Visit, number: int) -> Response:
    def start(work: Work) -> str:
        patient = patients.find(work, number)
        # An older tab still offers the exam that she has had since. One that is open, it may join.
        count = str(len(patient.exams))
        if visit.fields.get("exams", count) != count and not patient.open_exam:
            raise forms.StaleError
        return f"/exams/{exams.start(work, patient).id}"

    return visit.attempt(start) or show_patient(visit, number)


@pages.route("/exams/{number:int}", "GET")
def show_exam(visit: Visit, number: int) -> Response:
    with visit.work() as work:
        exam = work.find(Exam, number)
        if exam.examiner != visit.actor and exam.is_open and not visit.error:
            return go_to(f"/exams/{number}/take-over")
        work.log("viewed", exams.own(work, number))
        page = "void" if exam.voided else "photograph" if exam.step in terms.STAGES else exam.step
        return visit.page(
            f"exam_{page}",
            exam=exam,
            fields=visit.refilled(exams.as_fields(exam) | {"revision": exam.revision}),
            step=next_step(work, exam.patient),
            exams=exams,
            camera=photographs,
            whole_frame=WHOLE_FRAME,
        )


@pages.route("/exams/{number:int}", "POST", upload=True)
def take_step(visit: Visit, number: int) -> Response:
    try:
        step = forms.choice(visit.fields, "do", [*STEPS, *CAMERA_STEPS])
        if visit.send and visit.send.insists and step != "action":  # it must still be the exam's next step
            with visit.work() as work:
                visit.fields = {**visit.fields, "revision": str(exams.own(work, number).revision)}
        if step in STEPS:
            with visit.work() as work:
                STEPS[step](work, exam := exams.own(work, number), visit.fields)
                _acknowledge(visit, work, exam)
        else:
            _use_camera(visit, number, step)
    except NotFoundError:
        raise
    except CervixError as error:
        visit.error = error
        return show_exam(visit, number)
    return go_to(f"/exams/{number}")


@pages.route("/exams/{number:int}/take-over", "GET", "POST")
def take_over(visit: Visit, number: int) -> Response:
    def take(work: Work) -> str:
        corrections.take_over(work, work.find(Exam, number), visit.fields)
        return f"/exams/{number}"

    if done := visit.attempt(take):
        return done
    with visit.work() as work:
        exam = work.find(Exam, number)
        work.log("viewed", exam.patient)
        return visit.page("take_over", exam=exam, fields=visit.refilled({"revision": exam.revision}))


@pages.route("/exams/{number:int}/report", "GET")
def show_report(visit: Visit, number: int) -> Response:
    report = render(_camera(visit, number).explain())
    with visit.work() as work:
        return visit.page("report", exam=exams.own(work, number), report=report)


@pages.route("/exams/{number:int}/{stage}.jpg", "GET")
def exam_photograph(visit: Visit, number: int, stage: str) -> Response:
    with visit.work() as work:
        exam = exams.own(work, number)
        if stage not in photographs.shown_to_examiner(exam):
            raise NotFoundError(_("There is no such photograph."))
        return Response(photographs.view(work, exam, stage), media_type="image/jpeg")


def _acknowledge(visit: Visit, work: Work, exam: Exam) -> None:
    if visit.send:
        visit.send.acknowledge(work, f"/exams/{exam.id}", exam.revision)


def _camera(visit: Visit, number: int) -> photographs.Camera:
    screener = visit.request.app.state.screener
    return photographs.Camera(visit.store, screener, visit.actor, number, partial(_acknowledge, visit))


def _use_camera(visit: Visit, number: int, step: str) -> None:
    camera = _camera(visit, number)
    if step == "skip":
        camera.skip(visit.fields)
    elif step == "go_on":
        camera.go_on(visit.fields)
    elif step != "photograph":
        camera.keep(visit.fields, override=step == "override")
    elif isinstance(upload := visit.fields.get("photo"), UploadFile):
        camera.take(visit.fields, upload.file.read())
    else:
        raise CervixError(_("Take or choose a photograph first."))
