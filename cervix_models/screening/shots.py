"""Several photographs of one woman, as one report."""

from collections.abc import Sequence
from dataclasses import replace

from cervix_models.report.report import Report
from cervix_models.report.types import Shot
from cervix_models.screening.decisions import SAFETY_RULES, apply_safety_rules, next_step
from cervix_models.screening.messages import reason

_CONCERN = ["negative", "indeterminate", "positive", "suspicious"]
_USE = ["error", "not_cervix", "retake", "ok"]


def combine(reports: Sequence[Report]) -> Report:
    """The most concerning usable shot speaks for all: a lesion that one shot misses is still there.

    A safety rule that limits any usable shot limits the whole, and disagreement is always stated.
    """
    lead = max(reports, key=_weight)
    if len(reports) == 1:
        return lead
    lead = replace(lead, shots=[_summary(report) for report in reports])
    if lead.via is None:
        return lead
    usable = [report for report in reports if report.via]
    codes = {cause.code for report in usable for cause in report.reasons}
    reasons = [reason(code) for code in SAFETY_RULES if code in codes]
    if len({report.via.reading for report in usable if report.via}) > 1:
        reasons.append(reason("shots_disagree"))
    via = replace(lead.via, result=apply_safety_rules(lead.via.reading, reasons))
    return replace(lead, via=via, reasons=reasons, next_step=next_step(via, reasons))


def _weight(report: Report) -> tuple[int, int, float]:
    via = report.via
    return _USE.index(report.status), _CONCERN.index(via.reading) if via else -1, via.score if via else 0


def _summary(report: Report) -> Shot:
    via = report.via
    return Shot(report.file, report.status, via.score if via else None, via.reading if via else None, report.reasons)
