"""Who is due and overdue, the gravest first."""

from collections.abc import Sequence
from datetime import date, timedelta

from sqlalchemy import ColumnElement, and_, case, false, func, or_, select

from cervix_models.clinic import clock, pathway, rules, settings, terms, verification
from cervix_models.clinic.batches import WHOLE_RECORD
from cervix_models.clinic.store import Work
from cervix_models.clinic.tables import Exam, Patient

PAGE_SIZE = 50
SOON = timedelta(days=30)

Line = tuple[Patient, pathway.Step]


def counts(work: Work, need: str | None = None, when: str = "due") -> dict[str, int]:
    """Of the whole list, by need. `when` is one of `terms.PERIODS`."""
    query = select(Patient.need, func.count()).where(_wanted(need, when)).group_by(Patient.need)
    return {str(code): count for code, count in work.session.execute(query)}


def numbers(
    work: Work, need: str | None = None, when: str = "due", skip: int = 0, most: int | None = None
) -> Sequence[int]:
    """The patients on the list, in its order."""
    rank = case({code: place for place, code in enumerate(terms.NEEDS)}, value=Patient.need)
    # Years of women who could not be found must not bury this week's.
    order = rank, Patient.out_of_reach, Patient.due_on, Patient.id
    query = select(Patient.id).where(_wanted(need, when)).order_by(*order)
    return work.session.scalars(query.offset(skip).limit(most)).all()


def lines(work: Work, listed: Sequence[int]) -> list[Line]:
    query = select(Patient).where(Patient.id.in_(listed)).options(*WHOLE_RECORD)
    programme = settings.read(work)
    found = sorted(work.session.scalars(query), key=lambda patient: listed.index(patient.id))
    return [(patient, pathway.next_step(patient, programme)) for patient in found]


def unread_suspicions(work: Work) -> list[Exam]:
    """For a supervisor alone: an examiner who saw them could no longer give a blind reading."""
    return list(filter(rules.has_unread_suspicion, verification.unread_with_suspicion(work))) if work.supervises else []


def _wanted(need: str | None, when: str) -> ColumnElement[bool]:
    needs = [need] if need else list(terms.NEEDS)
    return and_(Patient.need.in_(needs), Patient.merged_into_id.is_(None), _within(when, clock.today(), need))


def _within(when: str, today: date, need: str | None) -> ColumnElement[bool]:
    if when == "overdue":
        return Patient.due_on < today
    last = {"due": today, "soon": today + SOON, "any": date.max}[when]
    ended = Patient.due_on.is_(None) if need else false()  # listed only when asked for by name
    return or_(Patient.need.in_(terms.UNRESOLVED), Patient.due_on <= last, ended)
