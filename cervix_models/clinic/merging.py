"""Making two records of one woman into one, and parting them again."""

from typing import Any

from cervix_models.base.errors import CervixError
from cervix_models.clinic import changes, clock, forms, patients, terms
from cervix_models.clinic.store import Work
from cervix_models.clinic.tables import Exam, Merge, Patient
from cervix_models.clinic.words import _

# Where the two records differ, the answer that comes first here is kept.
CAUTIOUS_FIRST = {
    "hiv": ("positive", "negative", "unknown"),
    "hpv": ("positive", "negative", "unknown"),
    "pregnant": ("yes", "unknown", "no"),
    "earlier_treatment": ("excision", "ablation", "other", "unknown", "none"),
}


def merge(work: Work, kept: Patient, fields: forms.Fields) -> None:
    absorbed = patients.find(work, forms.whole_number(fields, "patient_id"))
    reason = forms.reason(fields)
    if absorbed is kept:
        raise CervixError(_("That number leads to this same record."))
    require_one_open_exam(kept, absorbed)
    question = _("Are {one} and {other} the same woman?", one=described(kept), other=described(absorbed))
    forms.confirm(fields, f"merge {absorbed.id} into {kept.id}", question)

    details = _cautious_details(kept, absorbed)
    histories = {exam: exam.history for exam in (*kept.exams, *absorbed.exams)}
    merged = Merge(
        absorbed_id=absorbed.id,
        supervisor=work.actor,
        reason=reason,
        exams=[exam.id for exam in absorbed.exams],
        follow_ups=[entry.id for entry in absorbed.follow_ups],
        details={name: [changes.value_of(kept, name), value] for name, value in details.items()},
    )
    kept.absorbed.append(absorbed)
    _hand_over(absorbed, kept, merged)
    patients.set_details(work, kept, reason, **details)
    if exam := kept.open_exam:
        changes.revise(work, exam, reason, **{name: details[name] for name in kept.history})
    merged.histories = {
        str(exam.id): {name: old for name, old in before.items() if name in details and exam.history[name] != old}
        for exam, before in histories.items()
    }
    kept.merges.append(merged)
    changes.saved(work, f"merged into patient {kept.id}", absorbed)
    changes.saved(work, "merged", kept)


def undo(work: Work, merged: Merge, fields: forms.Fields) -> None:
    """What was recorded after the merge stays with the record that was kept."""
    if merged.undone_at:
        raise forms.StaleError
    kept, absorbed = work.find(Patient, merged.kept_id), work.find(Patient, merged.absorbed_id)
    if kept.merged_into_id or any(other.id > merged.id and not other.undone_at for other in kept.merges):
        raise CervixError(_("Undo the later merge first."))
    reason = forms.reason(fields)
    merged.undone_by, merged.undone_at, merged.undo_reason = work.actor, clock.now(), reason
    kept.absorbed.remove(absorbed)
    for exam in kept.exams:
        if changes.revise(work, exam, reason, **_untouched(exam, merged.histories.get(str(exam.id), {}), merged)):
            changes.saved(work, "updated details", exam)
    _hand_over(kept, absorbed, merged)
    restored = _untouched(kept, {name: before for name, (before, _after) in merged.details.items()}, merged)
    # Either woman may be the one who withdrew.
    consents = (f"{use}_consent" for use in patients.CONSENTS)
    withdrawn = {name: False for name in consents if merged.details[name][1] and not getattr(kept, name)}
    patients.set_details(work, absorbed, reason, **withdrawn)
    patients.set_details(work, kept, reason, **restored)
    changes.saved(work, f"parted from patient {kept.id}", absorbed)
    changes.saved(work, "undid merge", kept)


def require_one_open_exam(one: Patient, other: Patient) -> None:
    if one.open_exam and other.open_exam:
        raise CervixError(_("Both records have an open exam. Finish or void one first."))


def described(patient: Patient) -> str:
    return f"{patient.name} ({_('no. {number}, aged {age}', number=patient.id, age=patient.age)}, {patient.contact})"


def _hand_over(source: Patient, target: Patient, merged: Merge) -> None:
    exams = [exam for exam in source.exams if exam.id in merged.exams]
    entries = [entry for entry in source.follow_ups if entry.id in merged.follow_ups]
    for exam in exams:
        exam.patient, exam.revision = target, exam.revision + 1
    for entry in entries:
        entry.patient = target


def _untouched(record: Patient | Exam, replaced: dict[str, Any], merged: Merge) -> dict[str, Any]:
    """Those of the `replaced` values that nobody has changed since the merge."""
    # A pregnancy stays: she may have confirmed it since, and every exam asks afresh.
    return {
        name: before
        for name, before in replaced.items()
        if name != "pregnant" and changes.value_of(record, name) == merged.details[name][1]
    }


def _cautious_details(kept: Patient, absorbed: Patient) -> dict[str, Any]:
    both = (kept.history, absorbed.history)
    details = {name: min((one[name] for one in both), key=order.index) for name, order in CAUTIOUS_FIRST.items()}
    return details | {
        "symptoms": [code for code in terms.SYMPTOMS if any(code in one["symptoms"] for one in both)],
        "research_consent": kept.research_consent and absorbed.research_consent,
        "teaching_consent": kept.teaching_consent and absorbed.teaching_consent,
    }
