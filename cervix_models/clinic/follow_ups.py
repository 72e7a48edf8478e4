"""The dated history of attempts to reach a woman, and of what became of her."""

from typing import Any

from cervix_models.base.errors import CervixError
from cervix_models.clinic import changes, clock, forms, pathway, terms
from cervix_models.clinic.store import Work
from cervix_models.clinic.tables import FollowUp, Patient
from cervix_models.clinic.words import _

GRAVE = (*terms.DIAGNOSES, "died")  # these can end the follow-up of a suspected cancer


def kinds(work: Work) -> dict[str, str]:
    return {kind: name for kind, name in terms.FOLLOW_UPS.items() if work.supervises or kind not in GRAVE}


def revision(patient: Patient) -> str:
    """Differs after any change to her exams or follow-up, so that nobody answers a reading they have not seen."""
    parts = (patient.exams, patient.follow_ups)
    return f"{patient.id}/" + "/".join(" ".join(sorted(f"{row.id}.{row.revision}" for row in rows)) for rows in parts)


def record(work: Work, patient: Patient, fields: forms.Fields) -> None:
    forms.expect_revision(fields, revision(patient))
    entry = FollowUp(author=work.actor, **_checked(work, patient, fields))
    entry.answers = _readings_by(patient, entry)
    patient.follow_ups.append(entry)
    changes.saved(work, "recorded follow-up", entry)


def correct(work: Work, entry: FollowUp, fields: forms.Fields) -> None:
    _expect_correctable(work, entry, fields)
    reason = forms.reason(fields)
    differing = changes.revise(work, entry, reason, **_checked(work, entry.patient, fields, entry), voided=False)
    # Mending a note must not make an old outcome answer a newer reading.
    if differing.keys() & {"kind", "on"}:
        now, entry.not_before = _readings_by(entry.patient, entry), None
        entry.answers = now if "kind" in differing else {exam: entry.answers.get(exam, now[exam]) for exam in now}
    changes.saved(work, "corrected follow-up", entry)


def withdraw(work: Work, entry: FollowUp, fields: forms.Fields) -> None:
    _expect_correctable(work, entry, fields)
    changes.revise(work, entry, forms.reason(fields), voided=True)
    changes.saved(work, "withdrew follow-up", entry)


def as_fields(entry: FollowUp) -> dict[str, Any]:
    return {"kind": entry.kind, "on": entry.on, "method": entry.method, "note": entry.note}


def _expect_correctable(work: Work, entry: FollowUp, fields: forms.Fields) -> None:
    if entry.kind not in kinds(work):
        raise CervixError(_("Only a supervisor can record or correct a diagnosis or a death."))
    forms.expect_revision(fields, revision(entry.patient))


def _checked(work: Work, patient: Patient, fields: forms.Fields, old: FollowUp | None = None) -> dict[str, Any]:
    kind, note = forms.choice(fields, "kind", kinds(work)), forms.note(fields)
    first = min([patient.registered_on, *(exam.day for exam in patient.exams), *([old.on] if old else [])])
    values = {
        "kind": kind,
        "on": forms.day(fields, "on", first, clock.today()),
        "method": forms.choice(fields, "method") if kind == "treated" else None,
        "note": note,
    }
    if kind in GRAVE and (old is None or old.voided or (old.kind, old.on) != (kind, values["on"])):
        question = _("Record “{outcome}” for {name}?", outcome=_(terms.FOLLOW_UPS[kind]), name=patient.name)
        if kind in ("no_disease", "precancer") and pathway.undiagnosed(patient):
            if not note:
                raise CervixError(_("Cancer is suspected. Say in the note who ruled it out, and how."))
            question += " " + _("This lifts the suspicion of cancer, and ablation may be offered again.")
        forms.confirm(fields, kind, question)
    return values


def _readings_by(patient: Patient, entry: FollowUp) -> dict[str, str]:
    earlier = [exam for exam in patient.valid_exams if exam.day <= entry.on]
    return {str(exam.id): reading for exam in earlier if (reading := pathway.level(exam))}
