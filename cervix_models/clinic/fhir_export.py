"""The clinic's records as one FHIR R4 Bundle, a few entries at a time."""

import json
from collections.abc import Iterator
from uuid import UUID, uuid5

from sqlalchemy import select
from sqlalchemy.orm import selectinload

from cervix_models.clinic import pathway, rules, terms
from cervix_models.clinic.batches import in_batches
from cervix_models.clinic.exports import READ_EXAMS, instant, outcomes_of
from cervix_models.clinic.store import Store
from cervix_models.clinic.tables import Exam, FollowUp, Patient, Photograph
from cervix_models.report import fhir

HL7 = "http://terminology.hl7.org/CodeSystem"
HPV_TEST = ("HIV.D.DE664", "HPV-DNA cervical cancer screening test result")
HPV_RESULTS = {"negative": ("HIV.D.DE665", "Negative"), "positive": ("HIV.D.DE666", "Positive")}
DIAGNOSES = {
    "precancer": ("HIV.D.DE710", "Cervical precancer lesions"),
    "cancer_care": ("HIV.D.DE711", "Invasive cervical cancer"),
}
METHODS = {
    "cryotherapy": ("HIV.D.DE720", "Cryotherapy"),
    "thermal": ("HIV.D.DE721", "Thermal ablation"),
    "leep": ("HIV.D.DE725", "LLETZ/LEEP"),
    "other": ("HIV.D.DE726", "Other"),
}


def bundle(store: Store, actor: str) -> Iterator[bytes]:
    with store.work(actor) as work:
        work.log("exported FHIR")
    return _as_json(_entries(store))


def _as_json(batches: Iterator[list[fhir.Resource]]) -> Iterator[bytes]:
    yield json.dumps(fhir.bundle([])).removesuffix("}").encode()
    begun = False  # FHIR forbids an empty array
    for entries in batches:
        yield ((", " if begun else ', "entry": [') + json.dumps(entries, ensure_ascii=False)[1:-1]).encode()
        begun = True
    yield b"]}" if begun else b"}"


def _entries(store: Store) -> Iterator[list[fhir.Resource]]:
    """A table at a time, so that a merge or a move meanwhile can neither drop an exam nor repeat it."""
    reports = selectinload(Exam.photographs).undefer(Photograph.report_in_words)
    exams = in_batches(store, READ_EXAMS.options(reports), Exam.id)
    outcomes = select(FollowUp).where(FollowUp.kind.in_(terms.OUTCOMES), ~FollowUp.voided)
    entries = in_batches(
        store, outcomes.options(selectinload(FollowUp.patient).selectinload(Patient.exams)), FollowUp.id
    )
    # Asked for last, so that every woman whom those refer to is among them.
    hers = map(selectinload, (Patient.follow_ups, Patient.absorbed))
    for patients in in_batches(store, select(Patient).options(*hers), Patient.id):
        yield [entry for patient in patients for entry in _of_patient(patient)]
    for examined in exams:
        yield [entry for exam in examined for entry in _of_exam(exam)]
    for found in entries:
        yield [entry for outcome in found for entry in _of_outcome(outcome)]


def _identity(patient: Patient, part: str = "patient") -> UUID:
    """The same in every export, so that a receiver can update instead of duplicating."""
    return uuid5(patient.key, part)


def _about(patient: Patient, part: str, resource: fhir.Resource) -> fhir.Resource:
    return fhir.entry(resource | {"subject": {"reference": _identity(patient).urn}}, _identity(patient, part))


def _of_patient(patient: Patient) -> Iterator[fhir.Resource]:
    resource: fhir.Resource = {
        "resourceType": "Patient",
        "identifier": [{"type": {"text": "Clinic patient number"}, "value": str(patient.id)}],
        "active": patient.merged_into_id is None,
        "name": [{"text": patient.name}],
        "telecom": [{"system": "other", "value": patient.contact}],
        "birthDate": str(patient.birth_year),
    }
    if patient.need == "died":
        deaths = [entry.on for entry in patient.valid_follow_ups if entry.kind == "died"]
        resource["deceasedDateTime"] = str(deaths[-1])
    if others := patient.absorbed:
        resource["link"] = [{"other": {"reference": _identity(other).urn}, "type": "replaces"} for other in others]
    yield fhir.entry(resource, _identity(patient))
    if patient.history["hpv"] in HPV_RESULTS and resource["active"]:
        reported = {"note": [{"text": "Tested elsewhere, on a date that is not recorded."}]}
        yield _about(patient, "hpv", _hpv_test(patient.history["hpv"]) | reported)


def _of_exam(exam: Exam) -> list[fhir.Resource]:
    started = instant(exam.started_at)

    def entry(part: str, resource: fhir.Resource, time_field: str = "effectiveDateTime") -> fhir.Resource:
        return _about(exam.patient, f"{exam.id} {part}", resource | {time_field: started})

    def by_person(role: str, name: str, reading: str | None, place: int = 0) -> fhir.Resource:
        observation = fhir.via_observation(str(reading), "final", f"Read by the {role}")
        return entry(f"{role} {place}" if place else role, observation | {"performer": [{"display": name}]})

    observations = [by_person("examiner", exam.examiner, exam.reading)]
    if photograph := rules.model_photograph(exam):
        observations.append(entry("model", fhir.model_observation(photograph.report_in_words)))
    for place, answers in enumerate(rules.standing_answers(exam)):
        observations.append(by_person("verifier", answers.verifier, rules.answered(exam, answers), place))

    concern = str(rules.concern(exam))
    # A conclusion that rests on the model alone stays preliminary.
    confirmed = exam.verifications and concern in (exam.reading, rules.verifier_reading(exam))
    conclusion = f"Gravest reading: {terms.READINGS[concern]}."
    summary = fhir.diagnostic_report("final" if confirmed else "preliminary", conclusion, observations)
    entries = [entry("report", summary | {"conclusionCode": [fhir.coded_result(concern)]}), *observations]

    if exam.hpv_result in HPV_RESULTS:
        entries.append(entry("hpv", _hpv_test(exam.hpv_result)))
    if exam.action in terms.TREATMENTS:
        entries.append(entry("action", _procedure(f"Cervical {exam.action}", exam.method), "performedDateTime"))
    elif exam.action in ("referral", "urgent_referral"):
        entries.append(entry("action", _referral(exam), "authoredOn"))
    return entries


def _of_outcome(outcome: FollowUp) -> Iterator[fhir.Resource]:
    def entry(part: str, resource: fhir.Resource, time_field: str) -> fhir.Resource:
        note = {"note": [{"text": outcome.note}]} if outcome.note else {}
        dated = resource | note | {time_field: str(outcome.on)}
        return _about(outcome.patient, f"follow-up {outcome.id} {part}", dated)

    observation = {
        "resourceType": "Observation",
        "status": "final",
        "code": {"text": "Outcome of follow-up after cervical screening"},
        "valueCodeableConcept": {"text": terms.OUTCOMES[outcome.kind]},
        "performer": [{"display": outcome.author}],
    }
    yield entry("outcome", observation, "effectiveDateTime")
    if pathway.is_treatment(outcome):
        yield entry("treatment", _procedure("Cervical treatment", outcome.method), "performedDateTime")
    elif outcome.kind in DIAGNOSES:
        condition = {
            "resourceType": "Condition",
            "category": [{"coding": [{"system": f"{HL7}/condition-category", "code": "encounter-diagnosis"}]}],
            "verificationStatus": {"coding": [{"system": f"{HL7}/condition-ver-status", "code": "confirmed"}]},
            "code": fhir.concept(*DIAGNOSES[outcome.kind]),
        }
        yield entry("diagnosis", condition, "recordedDate")


def _hpv_test(result: str) -> fhir.Resource:
    return {
        "resourceType": "Observation",
        "status": "final",
        "code": fhir.concept(*HPV_TEST),
        "valueCodeableConcept": fhir.concept(*HPV_RESULTS[result]),
    }


def _procedure(text: str, method: str | None) -> fhir.Resource:
    coded = fhir.concept(*METHODS[method]) if method else {}  # format 1 did not ask
    return {"resourceType": "Procedure", "status": "completed", "code": coded | {"text": text}}


def _referral(exam: Exam) -> fhir.Resource:
    urgent = exam.action == "urgent_referral"
    answered = pathway.diagnosis(exam) or (pathway.is_treated(exam) and not urgent)
    return {
        "resourceType": "ServiceRequest",
        "status": "completed" if answered else "unknown" if outcomes_of(exam) else "active",
        "intent": "order",
        "priority": "urgent" if urgent else "routine",
        "code": {"text": "Referral after cervical screening"},
    }
