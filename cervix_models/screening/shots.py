"""Several photographs of one woman, as one report."""

from collections.abc import Sequence
from dataclasses import replace

from cervix_models.base.languages import _, speaking
from cervix_models.report.report import Report
from cervix_models.report.types import Findings, Reason, Shot, Via
from cervix_models.screening.conclusion import SIGNS_OF_CANCER, conclude, hints_at_cancer, warning_codes
from cervix_models.screening.messages import LIMITS, reason

_CONCERN = ["negative", "indeterminate", "positive", "suspicious"]
_USE = ["error", "not_cervix", "retake", "ok"]


def combine(shots: Sequence[Report], before: Sequence[Report] = ()) -> Report:
    """The most concerning usable shot speaks for all, with every shot's warnings: what one misses is still there.

    `before` holds reports made with `acetic=False`. Only a sign of cancer counts in them, as that needs no acid.
    """
    if not shots:
        return combine(before)
    alarming = [report for report in before if _is_suspicious(report) or hints_at_cancer(report)]
    best = max(shots, key=_weight)
    lead = best if _is_suspicious(best) else max(filter(_is_suspicious, alarming), key=_weight, default=best)
    with speaking(lead.language):
        report = _merged(lead, shots, alarming) if len(shots) + len(alarming) > 1 else lead
        unread = [_unreadable(each) for each in before if each.status == "error"]
    if evidence := report.evidence:
        if lead is not best:
            evidence = replace(evidence, after=best.evidence.image if best.evidence else None)
        else:
            earlier = (each.evidence.image for each in (*alarming, *before) if each.evidence)
            evidence = replace(evidence, before=next(earlier, None))
    return replace(report, reasons=[*report.reasons, *unread], evidence=evidence)


def _merged(lead: Report, shots: Sequence[Report], alarming: Sequence[Report]) -> Report:
    summaries = [_summary(report, lead, before_acid=False) for report in shots]
    summaries += [_summary(report, lead, before_acid=True) for report in alarming]
    others = [report for report in (*shots, *alarming) if report is not lead]
    signs = [reason(code) for code in SIGNS_OF_CANCER if any(code in warning_codes(report) for report in others)]
    signs = [sign for sign in signs if sign.code not in warning_codes(lead)]
    if lead.via is None:
        return conclude(replace(lead, shots=summaries, reasons=[*signs, *lead.reasons]))

    usable = [report for report in shots if report.via]
    read = [report.via for report in usable if report.via]
    codes = {cause.code for report in (lead, *usable) for cause in report.reasons}
    before_leads = any(report is lead for report in alarming)
    if before_leads and all(report.acetic for report in shots):
        codes.discard("acid_not_confirmed")
    reasons = [reason("cancer_before_acid")] * before_leads + [reason(code) for code in LIMITS if code in codes]
    if len({via.reading for via in read}) > 1:
        reasons.append(reason("shots_disagree"))
    notes = {note.code: note for note in (*signs, *lead.via.notes)}
    for note in (note for via in read for note in via.notes):
        notes.setdefault(note.code, Reason(note.code, _("In another shot: {note}", note=note.message)))
    via = replace(lead.via, notes=list(notes.values()), findings=_largest(lead.via.findings, read))
    return conclude(replace(lead, shots=summaries, reasons=reasons, via=via))


def _largest(findings: Findings, read: Sequence[Via]) -> Findings:
    if findings.covers_over_75 or not any(via.findings.covers_over_75 for via in read):
        return findings
    acetowhite = None if findings.acetowhite == "absent" else findings.acetowhite
    return replace(findings, acetowhite=acetowhite, covers_over_75=True, cervix_covered=None, clock_hours=None)


def _unreadable(before: Report) -> Reason:
    lead = _("The photograph from before the acid could not be opened.")
    return Reason("before_unreadable", f"{lead} {before.reasons[0].message}")


def _is_suspicious(report: Report) -> bool:
    return report.headline == "suspicious"


def _weight(report: Report) -> tuple[int, int, bool, float]:
    via = report.via
    concern = _CONCERN.index(via.reading) if via else -1
    return _USE.index(report.status), concern, hints_at_cancer(report), via.score if via else 0


def _summary(report: Report, lead: Report, before_acid: bool) -> Shot:
    via = report.via
    score, reading, notes = (via.score, via.reading, via.notes) if via else (None, None, [])
    return Shot(report.file, report.status, score, reading, report.reasons, notes, report is lead, before_acid)
