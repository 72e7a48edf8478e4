"""Who is due and overdue, the gravest first."""

from dataclasses import dataclass
from datetime import date, timedelta

from sqlalchemy import ColumnElement, and_, case, false, func, or_, select
from sqlalchemy.orm import selectinload

from cervix_models.clinic import changes, clock, pathway, rules, settings, terms, verification
from cervix_models.clinic.store import Work
from cervix_models.clinic.tables import Exam, Patient

PAGE_SIZE = 100
SOON = timedelta(days=30)
_WHOLE_RECORD = (selectinload(Patient.exams), selectinload(Patient.follow_ups))
_UNMERGED = Patient.merged_into_id.is_(None)


@dataclass(frozen=True)
class Worklist:
    lines: list[tuple[Patient, pathway.Step]]
    counts: dict[str, int]  # of the whole list, by need

    @property
    def total(self) -> int:
        return sum(self.counts.values())


def read(work: Work, need: str | None = None, when: str = "due", most: int | None = None) -> Worklist:
    """`when` is one of `terms.PERIODS`."""
    schedule_the_rest(work)
    work.log("viewed worklist")
    wanted = and_(_UNMERGED, _within(when, clock.today(), need), *([Patient.need == need] if need else []))
    rank = case({code: place for place, code in enumerate(terms.NEEDS)}, value=Patient.need)
    # Years of women who could not be found must not bury this week's.
    order = rank, Patient.out_of_reach, Patient.due_on, Patient.id
    query = select(Patient).where(wanted).order_by(*order).limit(most)
    counts = work.session.execute(
        select(Patient.need, func.count()).where(wanted).group_by(Patient.need).order_by(rank)
    )
    programme = settings.read(work)
    return Worklist(
        [(one, pathway.next_step(one, programme)) for one in work.session.scalars(query.options(*_WHOLE_RECORD))],
        {str(code): count for code, count in counts},
    )


def unread_suspicions(work: Work) -> list[Exam]:
    """For a supervisor alone: an examiner who saw them could no longer give a blind reading."""
    return list(filter(rules.has_unread_suspicion, verification.unread_with_suspicion(work))) if work.supervises else []


def schedule_the_rest(work: Work) -> None:
    """Work out the due dates that a migration or a new setting has left blank."""
    programme = settings.read(work)
    blank = select(Patient).where(Patient.need.is_(None)).options(*_WHOLE_RECORD).limit(500)
    while found := work.session.scalars(blank).all():
        for patient in found:
            changes.reschedule(patient, programme)


def _within(when: str, today: date, need: str | None) -> ColumnElement[bool]:
    if when == "overdue":
        return Patient.due_on < today
    last = {"due": today, "soon": today + SOON, "any": date.max}[when]
    ended = Patient.due_on.is_(None) if need else false()  # listed only when asked for by name
    return or_(Patient.need.in_(terms.UNRESOLVED), Patient.due_on <= last, ended)
