"""The examiner's steps. Each is saved as it is taken, so an interrupted exam resumes where it stopped."""

from sqlalchemy import select

from cervix_models.base.errors import CervixError
from cervix_models.clinic import forms, rules, terms
from cervix_models.clinic.patients import history_today
from cervix_models.clinic.store import NotFoundError, Work
from cervix_models.clinic.tables import Exam, Patient, now
from cervix_models.screening.messages import ABLATION_CHECKLIST

BEFORE_READING = ("before", "inspect", "acid", "after", "reading")
CHECKLIST = {str(number): item for number, item in enumerate(ABLATION_CHECKLIST)}


def find(work: Work, number: int) -> Exam:
    exam = work.session.get(Exam, number) if 0 < number < 2**63 else None
    if exam is None:
        raise NotFoundError("There is no such exam.")
    return exam


def own(work: Work, number: int) -> Exam:
    exam = find(work, number)
    if exam.examiner != work.actor:
        raise NotFoundError("There is no such exam.")
    return exam


def unfinished(work: Work) -> list[Exam]:
    return list(work.session.scalars(select(Exam).where(Exam.examiner == work.actor, Exam.step != "done")))


def start(work: Work, patient: Patient) -> Exam:
    """A new exam, or the one that this examiner left unfinished."""
    for exam in unfinished(work):
        if exam.patient is patient:
            return exam
    exam = Exam(patient=patient, examiner=work.actor, history=history_today(patient))
    work.session.add(exam)
    work.log("started", exam)
    return exam


def expect_step(exam: Exam, *steps: str) -> None:
    if exam.step not in steps:
        raise CervixError("That page was out of date, so nothing was changed. This is where the exam stands.")


def inspect(work: Work, exam: Exam, fields: forms.Fields) -> None:
    expect_step(exam, "inspect")
    suspected = forms.choice(fields, "cancer", terms.YES_NO, "suspicion of cancer") == "yes"
    exam.junction_visible = forms.choice(fields, "junction", terms.YES_NO, "the junction") == "yes"
    exam.cancer_suspected, exam.step = suspected, "acid"
    if suspected:
        _conclude(exam, "suspicious")
    work.log("recorded inspection", exam)


def apply_acid(work: Work, exam: Exam, fields: forms.Fields) -> None:
    expect_step(exam, "acid", "after")
    exam.acid_at, exam.step = now(), "after"
    work.log("started timer", exam)


def record_reading(work: Work, exam: Exam, fields: forms.Fields) -> None:
    expect_step(exam, "reading")
    reading = forms.choice(fields, "reading", terms.READINGS, "your reading")
    if reading not in rules.allowed_readings(exam):
        raise CervixError(
            "With the junction hidden, the exam cannot end negative. If you see nothing, it is inadequate."
        )
    _conclude(exam, reading)
    work.log("recorded reading", exam)


def suspect_cancer(work: Work, exam: Exam, fields: forms.Fields) -> None:
    expect_step(exam, *BEFORE_READING, "action")
    exam.cancer_suspected = True
    _conclude(exam, exam.reading or "suspicious")
    work.log("recorded reading", exam)


def stop(work: Work, exam: Exam, fields: forms.Fields) -> None:
    expect_step(exam, *BEFORE_READING)
    _conclude(exam, "inadequate")
    work.log("recorded reading", exam)


def record_action(work: Work, exam: Exam, fields: forms.Fields) -> None:
    expect_step(exam, "action")
    action = forms.choice(fields, "action", rules.allowed_actions(exam), "the action taken")
    if action == "ablation" and forms.ticked(fields, "checked", CHECKLIST) != list(CHECKLIST):
        raise CervixError("Ablation needs every line of the checklist. If one does not hold, choose another action.")
    exam.action, exam.note, exam.finished_at, exam.step = action, forms.note(fields), now(), "done"
    work.log("finished", exam)


def _conclude(exam: Exam, reading: str) -> None:
    exam.reading, exam.step = reading, "action"
    if reading == "suspicious":
        exam.cancer_suspected = True
