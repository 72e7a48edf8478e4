"""Every write to a woman's record goes through here, so that old values are kept and her due date follows."""

from datetime import date
from typing import Any

from cervix_models.clinic import pathway, settings
from cervix_models.clinic.store import Work
from cervix_models.clinic.tables import Change, Exam, FollowUp, Patient

Record = Patient | Exam | FollowUp


def value_of(record: Record, field: str) -> Any:
    history = getattr(record, "history", {})
    return history[field] if field in history else getattr(record, field)


def revise(work: Work, record: Record, reason: str | None, **values: Any) -> dict[str, Any]:
    """Set columns or lines of the history, and return those that differed. A first answer needs no `reason`."""
    differing = {field: new for field, new in values.items() if value_of(record, field) != new}
    for field, new in differing.items():
        if reason is not None:
            old = _plain(value_of(record, field))
            record.changes.append(Change(actor=work.actor, field=field, old=old, new=_plain(new), reason=reason))
        if isinstance(record, Patient | Exam) and field in record.history:
            record.history = record.history | {field: new}
        else:
            setattr(record, field, new)
    return differing


def saved(work: Work, action: str, record: Record) -> None:
    """Close a change: forms drawn before it become stale."""
    work.session.flush()
    record.revision += 1
    work.log(action, record.patient if isinstance(record, FollowUp) else record)
    reschedule(record if isinstance(record, Patient) else record.patient, settings.read(work))


def reschedule(patient: Patient, programme: settings.Settings) -> None:
    step = pathway.next_step(patient, programme)
    patient.need, patient.due_on = step.need, step.due_on
    patient.out_of_reach = pathway.is_out_of_reach(patient)


def _plain(value: Any) -> Any:
    return value.isoformat() if isinstance(value, date) else value
