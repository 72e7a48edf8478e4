"""Who still needs care, and what became of her."""

from datetime import timedelta

from sqlalchemy import select

from cervix_models.base.errors import CervixError
from cervix_models.clinic import forms, rules, terms
from cervix_models.clinic.store import Work
from cervix_models.clinic.tables import Exam, Outcome, now


def read_exams(work: Work) -> list[Exam]:
    """Every exam with a reading, oldest first. One that stopped before its action still counts."""
    return list(work.session.scalars(select(Exam).where(Exam.reading.is_not(None)).order_by(Exam.id)))


def recall_list(work: Work) -> list[Exam]:
    work.log("viewed recall list")
    return sorted(filter(rules.needs_recall, read_exams(work)), key=lambda exam: not rules.is_urgent(exam))


def stalled(work: Work) -> list[Exam]:
    """Exams begun over a day ago that still have no reading, unless a later exam of hers has one."""
    query = select(Exam).where(Exam.reading.is_(None), Exam.started_at < now() - timedelta(days=1))
    unread = work.session.scalars(query.order_by(Exam.id))
    return [exam for exam in unread if not any(other.reading for other in exam.patient.exams if other.id > exam.id)]


def record_outcome(work: Work, exam: Exam, fields: forms.Fields) -> None:
    if not rules.needs_recall(exam):
        raise CervixError("This exam is not on the recall list. Its outcome may have been recorded already.")
    if fields.get("concern") != rules.concern(exam):
        raise CervixError(f"Patient {exam.patient_id} has a graver reading since that page was shown. Look again.")
    outcome = forms.choice(fields, "outcome", terms.OUTCOMES, "the outcome")
    exam.outcomes.append(
        Outcome(supervisor=work.actor, outcome=outcome, note=forms.note(fields), settles=rules.concern(exam))
    )
    work.log("recorded outcome", exam)
