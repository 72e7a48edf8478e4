"""Registering, updating and erasing patients."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import selectinload

from cervix_models.base.errors import CervixError
from cervix_models.clinic import changes, clock, forms, matching, terms
from cervix_models.clinic.store import Work
from cervix_models.clinic.tables import Change, Merge, Patient
from cervix_models.clinic.words import _

AGES = range(10, 121)
PAGE_SIZE = 50
MOST_LIKELY = 10
HISTORY = ("hiv", "hpv", "pregnant", "earlier_treatment")  # with her symptoms
CONSENTS = ("research", "teaching")  # each is off unless she agrees
_WITH_OTHER_NAMES = selectinload(Patient.absorbed)


class LikelyMatchError(CervixError):
    """She may be registered already. The form counts once `different` is set to this `code`."""

    def __init__(self, numbers: list[int]) -> None:
        super().__init__(_("Is this her? Check these records before you save."))
        self.numbers, self.code = numbers, " ".join(map(str, sorted(numbers)))


def find(work: Work, number: int) -> Patient:
    """The number of a merged record leads to the one that was kept."""
    patient = work.find(Patient, number)
    return find(work, patient.merged_into_id) if patient.merged_into_id else patient


def search(work: Work, query: str, skip: int = 0) -> list[Patient]:
    """A page of matches, or with no query of the newest patients; one more than a page, if there is more."""
    work.log("listed patients")
    if query:
        return numbered(work, matching.search(work, query)[skip : skip + PAGE_SIZE + 1])
    newest = select(Patient).where(Patient.merged_into_id.is_(None)).order_by(Patient.id.desc())
    return list(work.session.scalars(newest.offset(skip).limit(PAGE_SIZE + 1).options(_WITH_OTHER_NAMES)))


def numbered(work: Work, numbers: Sequence[int]) -> list[Patient]:
    found = work.session.scalars(select(Patient).where(Patient.id.in_(numbers)).options(_WITH_OTHER_NAMES))
    return sorted(found, key=lambda patient: numbers.index(patient.id))


def likely_same(work: Work, name: str, contact: str, birth_year: int, but: int | None = None) -> list[int]:
    return [number for number in matching.likely(work, name, contact, birth_year) if number != but][:MOST_LIKELY]


def register(work: Work, fields: forms.Fields) -> Patient:
    if fields.get("consent") != "yes":
        raise CervixError(_("Nothing can be stored without her consent. Ask her, and tick the box if she agrees."))
    identity, history = _identity(fields), _history(fields)
    _ask_if_known(work, fields, identity)
    patient = Patient(**identity, history=history, **_consents(fields))
    patient.hpv_positive_on = clock.today() if history["hpv"] == "positive" else None
    work.session.add(patient)
    changes.saved(work, "registered", patient)
    return patient


def update(work: Work, patient: Patient, fields: forms.Fields) -> None:
    forms.expect_revision(fields, revision(patient))
    identity = _identity(fields)
    values = identity | _history(fields) | _consents(fields)
    reason = forms.reason(fields)
    if any(getattr(patient, name) != value for name, value in identity.items()):
        _ask_if_known(work, fields, identity, patient.id)
    # Where her last exam knew of it, a slip is being put right.
    known = [patient.history, *[exam.history for exam in patient.valid_exams if exam.reading][-1:]]
    if values["hpv"] == "positive" and all(history["hpv"] != "positive" for history in known):
        patient.hpv_positive_on = clock.today()
    set_details(work, patient, reason, **values)


def revision(patient: Patient) -> str:
    """With her number, since a merge sends her old forms to another record."""
    return f"{patient.id}.{patient.revision}"


def set_details(work: Work, patient: Patient, reason: str, **values: Any) -> None:
    """Her open exam follows. A finished one keeps what was true on its day, which a mistyped age never was."""
    differing = changes.revise(work, patient, reason, **values)
    if not differing:
        return
    changes.saved(work, "updated details", patient)
    today = {name: value for name, value in history_today(patient).items() if name in {*differing, "age"}}
    for exam in patient.exams:
        mended = {"age": age_on(patient, exam.day)} if "birth_year" in differing else {}
        if "hiv" in differing and exam.day == clock.today():
            mended["hiv"] = today["hiv"]
        if changes.revise(work, exam, reason, **(today if exam.is_open else mended)):
            changes.saved(work, "updated details", exam)


def age_on(patient: Patient, day: date) -> int:
    return max(day.year - patient.birth_year, 0)


def history_today(patient: Patient) -> dict[str, Any]:
    return {"age": patient.age} | patient.history


def as_fields(patient: Patient) -> dict[str, str]:
    """Her details as the form sends them."""
    return (
        {name: patient.history[name] for name in HISTORY}
        | {f"symptoms.{code}": "yes" * (code in patient.history["symptoms"]) for code in terms.SYMPTOMS}
        | {"name": patient.name, "contact": patient.contact, "age": str(patient.age)}
        | {use: "yes" * getattr(patient, f"{use}_consent") for use in CONSENTS}
    )


def erase(work: Work, patient: Patient) -> None:
    """With the records merged into hers. Call `Store.compact` afterwards."""
    work.log("erased", patient)
    for exam in patient.exams:
        for photograph in exam.photographs.values():
            work.doubt_file(photograph.file)
    undone = Merge.undone_at.is_not(None)  # it belongs to another woman, and holds this one's details
    work.session.execute(delete(Merge).where(Merge.absorbed_id.in_(_numbers_of(patient)), undone))
    _forget_in_moved_exams(work, patient)
    work.session.delete(patient)


def _forget_in_moved_exams(work: Work, patient: Patient) -> None:
    """An exam that was moved to another woman still has this one's details among its old values."""
    numbers = _numbers_of(patient)
    for move in work.session.scalars(select(Change).where(Change.field == "patient_id")).all():
        if move.old in numbers:
            hers = Change.field.in_(history_today(patient)), Change.id < move.id
            work.session.execute(delete(Change).where(Change.exam_id == move.exam_id, *hers))


def _numbers_of(patient: Patient) -> list[int]:
    return [record.id for record in patient.records]


def _ask_if_known(work: Work, fields: forms.Fields, identity: dict[str, Any], but: int | None = None) -> None:
    numbers = likely_same(work, **identity, but=but)
    if numbers and fields.get("different") != (error := LikelyMatchError(numbers)).code:
        raise error


def _identity(fields: forms.Fields) -> dict[str, Any]:
    return {
        "name": forms.text(fields, "name"),
        "contact": forms.text(fields, "contact"),
        "birth_year": clock.today().year - forms.whole_number(fields, "age", AGES),
    }


def _consents(fields: forms.Fields) -> dict[str, bool]:
    return {f"{use}_consent": fields.get(use) == "yes" for use in CONSENTS}


def _history(fields: forms.Fields) -> dict[str, Any]:
    answers: dict[str, Any] = {name: forms.choice(fields, name) for name in HISTORY}
    return answers | {"symptoms": forms.ticked(fields, "symptoms", terms.SYMPTOMS)}
