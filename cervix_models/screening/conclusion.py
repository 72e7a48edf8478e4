"""What follows from all that was seen, in one photograph or in several: the result, and the one next step."""

from dataclasses import replace

from cervix_models.base.languages import _, current_language
from cervix_models.report.report import Report
from cervix_models.report.types import CANCER_SUSPECTED, NOTICE, Reading, Via
from cervix_models.screening.messages import ABLATION_CHECKLIST, APPLY_ACID, LIMITS, NEXT_STEP, reason

HIDDEN_VIEWS = ("hidden_by_blood", "hidden_by_mucus", "hidden_by_wall")
POOR_VIEWS = (*HIDDEN_VIEWS, "stain_doubtful")
SIGNS_OF_CANCER = ("possible_cancer", "stained_growth")


def conclude(report: Report) -> Report:
    report = replace(report, language=current_language(), notice=_(NOTICE))
    via, codes = report.via, warning_codes(report)
    if via is None:
        step = report.reasons[0].message
        return replace(report, next_step=f"{step} {_look_for_cancer()}" if hints_at_cancer(report) else step)

    bars = {
        CANCER_SUSPECTED: via.reading == "suspicious" or hints_at_cancer(report),
        "zone_hidden": "zone_not_visible" in codes,
        "view_hidden": not codes.isdisjoint(HIDDEN_VIEWS),
        "covers_over_75": via.findings.covers_over_75,
    }
    if bars["zone_hidden"] and report.cervix_type:
        report = replace(report, cervix_type=replace(report.cervix_type, label=3))
    visible = False if bars["zone_hidden"] else None if bars["view_hidden"] else via.findings.junction_visible
    result, barred = _result(via.reading, report), [reason(code) for code, holds in bars.items() if holds]
    via = replace(
        via,
        result=result,
        findings=replace(via.findings, junction_visible=visible),
        do_not_ablate=barred,
        ablation_checklist=[_(item) for item in ABLATION_CHECKLIST] if result == "positive" and not barred else None,
    )
    return replace(report, via=via, next_step=_next_step(via, report))


def warning_codes(report: Report) -> set[str]:
    return {cause.code for cause in (*report.reasons, *(report.via.notes if report.via else ()))}


def hints_at_cancer(report: Report) -> bool:
    return not warning_codes(report).isdisjoint(SIGNS_OF_CANCER)


def _result(reading: Reading, report: Report) -> Reading:
    if reading == "negative" and (hints_at_cancer(report) or not warning_codes(report).isdisjoint(LIMITS)):
        return "indeterminate"
    # Without acid there was no VIA. A growth needs none.
    return "indeterminate" if reading == "positive" and report.acetic is False else reading


def _next_step(via: Via, report: Report) -> str:
    if via.result in ("positive", "suspicious"):
        barred = via.result == "positive" and via.do_not_ablate
        step = NEXT_STEP["positive_but_barred" if barred else via.result]
        return " ".join([_(step), *(bar.message for bar in via.do_not_ablate[:1])])
    if hints_at_cancer(report):
        return _look_for_cancer()
    if report.acetic is False:
        return _(APPLY_ACID)
    limit = next((cause for cause in report.reasons if cause.code in LIMITS), None)
    if limit and via.reading == "negative":
        return _(LIMITS[limit.code][1])
    if limit and limit.code in POOR_VIEWS:
        return f"{limit.message} {_(LIMITS[limit.code][1])}"
    return _(NEXT_STEP[via.result])


def _look_for_cancer() -> str:
    step = NEXT_STEP["possible_cancer"]
    return f"{_(step)} {reason(CANCER_SUSPECTED).message}"
