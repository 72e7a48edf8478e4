"""The clinic's records as CSV, as FHIR, and as a de-identified data set."""

import csv
import io
import json
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any
from uuid import uuid5

from sqlalchemy import select
from sqlalchemy.orm import selectinload

from cervix_models.base.errors import CervixError
from cervix_models.clinic import pathway, photographs, rules, terms, worklist
from cervix_models.clinic.store import Store, Work
from cervix_models.clinic.tables import Event, Exam, FollowUp, Patient
from cervix_models.clinic.words import _
from cervix_models.report import fhir
from cervix_models.report.table import safe_cell

COLUMNS = [
    *("exam", "started", "finished", "examiner", "patient", "name", "contact"),
    *("age", "hiv", "hpv", "pregnant", "symptoms", "earlier_treatment", "cancer_suspected", "junction_visible"),
    *("examiner_reading", "model_reading", "model_result", "model_hash", "result", "action", "note", "retakes"),
    *("verifier", "verifier_reading", "overturned", "on_recall", "outcome", "outcome_note"),
    *("visit_type", "hpv_result", "first_reading", "told", "method", "action_reason", "treated", "next_step", "due"),
]


def read_exams(work: Work) -> list[Exam]:
    """Every exam with a reading that is not void, oldest first. One that stopped before its action still counts."""
    hers = selectinload(Exam.patient).options(selectinload(Patient.exams), selectinload(Patient.follow_ups))
    query = select(Exam).where(Exam.reading.is_not(None), ~Exam.voided).order_by(Exam.id).options(hers)
    return list(work.session.scalars(query))


def exams_csv(store: Store, actor: str) -> bytes:
    with store.work(actor) as work:
        work.log("exported CSV")
        worklist.schedule_the_rest(work)
        # The byte-order mark makes spreadsheets read names in any script.
        return _as_csv(COLUMNS, map(_row, read_exams(work))).encode("utf-8-sig")


def exams_fhir(store: Store, actor: str) -> bytes:
    with store.work(actor) as work:
        work.log("exported FHIR")
        exams = read_exams(work)
        entries = [_fhir_patient(patient) for patient in dict.fromkeys(exam.patient for exam in exams)]
        entries += [entry for exam in exams for entry in _fhir_exam(exam)]
    return json.dumps(fhir.bundle(entries), ensure_ascii=False).encode()


def data_set(store: Store, actor: str) -> Iterator[tuple[str, bytes]]:
    """File names and contents: the verified photographs after acid, of women who agreed, then `labels.csv`."""
    with store.work(actor) as work:
        named = {f"{secrets.token_hex(8)}.jpg": exam for exam in read_exams(work) if _belongs_in_data_set(exam)}
        if not named:
            raise CervixError(_("No verified photograph after acid comes from a woman who agreed to research use."))
        work.log("exported data set", f"{len(named)} photographs")
    rows = []
    for name, exam in sorted(named.items()):  # in the order of the random names, which hides that of the visits
        yield name, work.read_file(photographs.find(exam, "after"))
        pseudonym = "p" + uuid5(exam.patient.key, "data set").hex[:12]
        rows.append({"file_name": name, "patient": pseudonym, "via": rules.verifier_reading(exam), "stage": "acetic"})
    yield "labels.csv", _as_csv(list(rows[0]), rows).encode()


def audit_csv(store: Store) -> bytes:
    with store.work() as work:
        events = work.session.execute(select(Event.at, Event.actor, Event.action, Event.subject).order_by(Event.id))
        return _as_csv(list(events.keys()), events.mappings()).encode()


def _as_csv(columns: Sequence[str], rows: Iterable[Mapping[Any, Any]]) -> str:
    stream = io.StringIO()
    writer = csv.DictWriter(stream, columns)
    writer.writeheader()
    writer.writerows({column: _cell(value) for column, value in row.items()} for row in rows)
    return stream.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return _instant(value)
    return safe_cell(value) if isinstance(value, str) else value


def _instant(time: datetime) -> str:
    return time.replace(tzinfo=UTC).isoformat(timespec="seconds")


def _belongs_in_data_set(exam: Exam) -> bool:
    after = exam.photographs.get("after")
    if not (after and exam.verifications and exam.patient.research_consent):
        return False
    # Cancer may have been seen in the first photograph, while the second shows nothing that anyone can read.
    unreadable = after.needs_retake and all(answers.via == "cannot_assess" for answers in exam.verifications)
    return rules.verifier_reading(exam) in rules.CONCLUSIVE and not unreadable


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
        "on_recall": exam.patient.need in terms.UNRESOLVED and rules.alarm(exam) != "negative",
        "treated": pathway.is_treated(exam),
        "next_step": exam.patient.need,
        "due": exam.patient.due_on,
    }
    for name in ("visit_type", "hpv_result", "first_reading", "told", "method", "action_reason"):
        row[name] = getattr(exam, name)
    if photograph := rules.model_photograph(exam):
        row["model_hash"] = photograph.model_hash
    if outcomes := _outcomes(exam):
        row |= {"outcome": outcomes[-1].kind, "outcome_note": outcomes[-1].note}
    return row


def _outcomes(exam: Exam) -> list[FollowUp]:
    return [entry for entry in pathway.follow_ups_of(exam) if entry.kind in terms.OUTCOMES]


def _fhir_patient(patient: Patient) -> fhir.Resource:
    resource = {
        "resourceType": "Patient",
        "identifier": [{"type": {"text": "Clinic patient number"}, "value": str(patient.id)}],
        "name": [{"text": patient.name}],
        "telecom": [{"system": "other", "value": patient.contact}],
        "birthDate": str(patient.birth_year),
    }
    return fhir.entry(resource, uuid5(patient.key, "patient"))


def _fhir_exam(exam: Exam) -> list[fhir.Resource]:
    subject = {"subject": {"reference": uuid5(exam.patient.key, "patient").urn}}
    started = _instant(exam.started_at)

    def entry(part: str, resource: fhir.Resource, time_field: str = "effectiveDateTime") -> fhir.Resource:
        # The same in every export, so that a receiver can update instead of duplicating.
        return fhir.entry(resource | subject | {time_field: started}, uuid5(exam.patient.key, f"{exam.id} {part}"))

    def by_person(role: str, name: str, reading: str | None, place: int = 0) -> fhir.Resource:
        observation = fhir.via_observation(str(reading), "final", f"Read by the {role}")
        return entry(f"{role} {place}" if place else role, observation | {"performer": [{"display": name}]})

    observations = [by_person("examiner", exam.examiner, exam.reading)]
    if photograph := rules.model_photograph(exam):
        observations.append(entry("model", fhir.model_observation(photograph.report)))
    for place, answers in enumerate(rules.standing_answers(exam)):
        observations.append(by_person("verifier", answers.verifier, rules.answered(exam, answers), place))

    concern = str(rules.concern(exam))
    # A conclusion that rests on the model alone stays preliminary.
    confirmed = exam.verifications and concern in (exam.reading, rules.verifier_reading(exam))
    conclusion = f"Gravest reading: {terms.READINGS[concern]}."
    summary = fhir.diagnostic_report("final" if confirmed else "preliminary", conclusion, observations)
    entries = [entry("report", summary | {"conclusionCode": [fhir.coded_result(concern)]}), *observations]

    if exam.action in terms.TREATMENTS:
        procedure = {"resourceType": "Procedure", "status": "completed", "code": {"text": f"Cervical {exam.action}"}}
        entries.append(entry("action", procedure, "performedDateTime"))
    elif exam.action in ("referral", "urgent_referral"):
        referral = {
            "resourceType": "ServiceRequest",
            "status": "active" if not _outcomes(exam) else "unknown",
            "intent": "order",
            "priority": "urgent" if exam.action == "urgent_referral" else "routine",
            "code": {"text": "Referral after cervical screening"},
        }
        entries.append(entry("action", referral, "authoredOn"))
    return entries
