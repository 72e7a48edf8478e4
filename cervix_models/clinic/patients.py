"""Registering, finding and erasing patients."""

from typing import Any

from sqlalchemy import String, cast, func, or_, select

from cervix_models.base.errors import CervixError
from cervix_models.clinic import forms, terms
from cervix_models.clinic.store import NotFoundError, Work
from cervix_models.clinic.tables import Patient, now

AGES = range(10, 121)
PAGE_SIZE = 50


def find(work: Work, number: int) -> Patient:
    patient = work.session.get(Patient, number) if 0 < number < 2**63 else None
    if patient is None:
        raise NotFoundError(f"There is no patient number {number}.")
    return patient


def search(work: Work, words: str, skip: int = 0) -> list[Patient]:
    """The newest patients whose name, contact or number holds every word; one more than a page, if there is more."""
    query = select(Patient).order_by(Patient.id.desc()).offset(skip).limit(PAGE_SIZE + 1)
    for word in words.casefold().split():
        parts = (func.instr(func.casefold(column), word) > 0 for column in (Patient.name, Patient.contact))
        query = query.where(or_(cast(Patient.id, String) == word, *parts))
    work.log("listed patients")
    return list(work.session.scalars(query))


def register(work: Work, fields: forms.Fields) -> Patient:
    if fields.get("consent") != "yes":
        raise CervixError("Nothing can be stored without her consent. Ask her, and tick the box if she agrees.")
    patient = Patient()
    _fill(patient, fields)
    same = select(Patient.id).where(
        func.casefold(Patient.name) == patient.name.casefold(),
        Patient.contact == patient.contact,
        Patient.birth_year == patient.birth_year,
    )
    if number := work.session.scalar(same):
        raise CervixError(f"She is already registered, as patient {number}. Find her in the list of patients.")
    work.session.add(patient)
    work.log("registered", patient)
    return patient


def update(work: Work, patient: Patient, fields: forms.Fields) -> None:
    _fill(patient, fields)
    for exam in patient.exams:
        if exam.step != "done":
            exam.history = history_today(patient)
    work.log("updated details", patient)


def history_today(patient: Patient) -> dict[str, Any]:
    return {"age": patient.age} | patient.history


def as_fields(patient: Patient) -> dict[str, Any]:
    """Her details as the form sends them."""
    ticks = {f"symptoms.{symptom}": "yes" for symptom in patient.history["symptoms"]}
    consent = "yes" if patient.research_consent else ""
    return history_today(patient) | ticks | {"name": patient.name, "contact": patient.contact, "research": consent}


def erase(work: Work, patient: Patient) -> None:
    work.log("erased", patient)
    for exam in patient.exams:
        for photograph in exam.photographs.values():
            work.doubt_file(photograph.file)
    work.session.delete(patient)


def _fill(patient: Patient, fields: forms.Fields) -> None:
    patient.name = forms.text(fields, "name")
    patient.contact = forms.text(fields, "contact")
    patient.birth_year = now().year - forms.whole_number(fields, "age", AGES)
    patient.research_consent = fields.get("research") == "yes"
    patient.history = {
        "hiv": forms.choice(fields, "hiv", terms.TEST_RESULTS, "HIV status"),
        "hpv": forms.choice(fields, "hpv", terms.TEST_RESULTS, "HPV status"),
        "pregnant": forms.choice(fields, "pregnant", terms.PREGNANCY, "pregnancy"),
        "symptoms": forms.ticked(fields, "symptoms", terms.SYMPTOMS),
        "earlier_treatment": forms.choice(fields, "earlier_treatment", terms.EARLIER_TREATMENTS, "earlier treatment"),
    }
