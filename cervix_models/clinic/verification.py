"""The verifier's queue and answers. A `Case` is all that a verifier is ever shown, and it holds no identity."""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import select

from cervix_models.base.errors import CervixError
from cervix_models.clinic import forms, rules, terms
from cervix_models.clinic.store import NotFoundError, Work
from cervix_models.clinic.tables import Exam, Verification, now


@dataclass(frozen=True)
class Comparison:
    verifier: str | None
    examiner: str | None
    model: str | None
    cancer_suspected: bool | None
    junction_visible: bool | None


@dataclass(frozen=True)
class Case:
    code: UUID
    days_waiting: int
    priority: bool  # urgent or disputed; saying which would give the other readings away
    stages: list[str]
    comparison: Comparison | None  # only once answered


def queue(work: Work) -> list[Case]:
    waiting = work.session.scalars(select(Exam).where(Exam.reading.is_not(None), ~Exam.verification.has()))
    order = sorted(waiting, key=lambda exam: (not rules.is_urgent(exam), not rules.is_disputed(exam), exam.id))
    return [as_case(exam) for exam in order]


def find(work: Work, code: UUID) -> Exam:
    """An exam that waits for a verifier, or that this one has answered."""
    exam = work.session.scalar(select(Exam).where(Exam.case_code == code, Exam.reading.is_not(None)))
    if exam is None or (exam.verification and exam.verification.verifier != work.actor):
        raise NotFoundError("This case is not in the queue. Another verifier may have answered it.")
    return exam


def as_case(exam: Exam) -> Case:
    readings = (rules.verifier_reading(exam), rules.examiner_reading(exam), rules.model_result(exam))
    return Case(
        exam.case_code,
        (now() - exam.started_at).days,
        rules.is_urgent(exam) or rules.is_disputed(exam),
        [stage for stage in terms.STAGES if stage in exam.photographs],
        Comparison(*readings, exam.cancer_suspected, exam.junction_visible) if exam.verification else None,
    )


def answer(work: Work, exam: Exam, fields: forms.Fields) -> None:
    if exam.verification:
        raise CervixError("You have answered this case and seen the other readings, so your answer stands.")
    answers = dict.fromkeys(terms.VERIFIER_QUESTIONS, "cannot_assess")
    if "cannot_assess" not in fields:
        for name in questions(as_case(exam)):
            question, options = terms.VERIFIER_QUESTIONS[name]
            answers[name] = forms.choice(fields, name, options, f"“{question}”")
    exam.verification = Verification(verifier=work.actor, **answers)
    work.log("verified", exam)


def questions(case: Case) -> list[str]:
    """Those that the case's photographs can answer."""
    return [name for name in terms.VERIFIER_QUESTIONS if ("after" in case.stages if name == "via" else case.stages)]
