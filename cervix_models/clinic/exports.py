"""The clinic's records as CSV, a few rows at a time."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import selectinload

from cervix_models.clinic import pathway, rules, terms
from cervix_models.clinic.batches import WHOLE_RECORD, in_batches
from cervix_models.clinic.store import Store
from cervix_models.clinic.tables import Event, Exam, FollowUp
from cervix_models.report.table import safe_cell

COLUMNS = [
    *("exam", "started", "finished", "examiner", "patient", "name", "contact"),
    *("age", "hiv", "hpv", "pregnant", "symptoms", "earlier_treatment", "cancer_suspected", "junction_visible"),
    *("examiner_reading", "model_reading", "model_result", "model_hash", "result", "action", "note", "retakes"),
    *("verifier", "verifier_reading", "overturned", "on_recall", "outcome", "outcome_note"),
    *("visit_type", "hpv_result", "first_reading", "told", "method", "action_reason", "treated", "next_step", "due"),
]
# One that stopped before its action still counts.
READ_EXAMS = (
    select(Exam)
    .where(Exam.reading.is_not(None), ~Exam.voided)
    .options(selectinload(Exam.patient).options(*WHOLE_RECORD))
)


def exams_csv(store: Store, actor: str) -> Iterator[bytes]:
    with store.work(actor) as work:
        work.log("exported CSV")
    rows = (map(_row, exams) for exams in in_batches(store, READ_EXAMS, Exam.id))
    lines = (csv_lines(map(row.get, COLUMNS) for row in batch) for batch in rows)
    # The byte-order mark makes spreadsheets read names in any script.
    return chain([codecs.BOM_UTF8 + csv_lines([COLUMNS])], lines)


def audit_csv(store: Store) -> Iterator[bytes]:
    yield csv_lines([("at", "actor", "action", "subject")])
    for events in in_batches(store, select(Event), Event.id):
        yield csv_lines((event.at, event.actor, event.action, event.subject) for event in events)


def csv_lines(rows: Iterable[Iterable[Any]]) -> bytes:
    stream = io.StringIO()
    csv.writer(stream).writerows(map(_cell, row) for row in rows)
    return stream.getvalue().encode()


def instant(time: datetime) -> str:
    return time.replace(tzinfo=UTC).isoformat(timespec="seconds")


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return instant(value)
    return safe_cell(value) if isinstance(value, str) else value


def _row(exam: Exam) -> dict[str, Any]:
    row = exam.history | {
        "exam": exam.id,
        "started": exam.started_at,
        "finished": exam.finished_at,
        "examiner": exam.examiner,
        "patient": exam.patient.id,
        "name": exam.patient.name,
        "contact": exam.patient.contact,
        "symptoms": " ".join(exam.history["symptoms"]),
        "cancer_suspected": exam.cancer_suspected,
        "junction_visible": exam.junction_visible,
        "examiner_reading": exam.reading,
        "model_reading": rules.model_reading(exam),
        "model_result": rules.model_result(exam),
        "result": rules.result(exam),
        "action": exam.action,
        "note": exam.note,
        "retakes": exam.retakes,
        "verifier": " ".join(answers.verifier for answers in rules.standing_answers(exam)),
        "verifier_reading": rules.verifier_reading(exam),
        "overturned": rules.is_overturned(exam),
        "on_recall": exam.patient.need in terms.UNRESOLVED and _is_unsettled(exam),
        "treated": pathway.is_treated(exam),
        "next_step": exam.patient.need,
        "due": exam.patient.due_on,
    }
    for name in ("visit_type", "hpv_result", "first_reading", "told", "method", "action_reason"):
        row[name] = getattr(exam, name)
    if photograph := rules.model_photograph(exam):
        row["model_hash"] = photograph.model_hash
    if outcomes := outcomes_of(exam):
        row |= {"outcome": outcomes[-1].kind, "outcome_note": outcomes[-1].note}
    return row


def _is_unsettled(exam: Exam) -> bool:
    if exam in pathway.undiagnosed(exam.patient):
        return True
    return rules.alarm(exam) != "negative" and not (pathway.is_treated(exam) or pathway.is_cleared(exam))


def outcomes_of(exam: Exam) -> list[FollowUp]:
    """Those of format 1 were recorded for one exam each."""
    entries = (entry for entry in pathway.follow_ups_of(exam) if not entry.not_before or str(exam.id) in entry.answers)
    return [entry for entry in entries if entry.kind in terms.OUTCOMES]
