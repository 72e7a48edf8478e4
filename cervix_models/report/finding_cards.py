"""What a nurse reads after the next step: what was seen, what to check, and what became of each shot."""

from collections.abc import Iterator

from cervix_models.base.languages import N_, _
from cervix_models.report.types import ReportData, Shot, Via
from cervix_models.report.wording import HEADLINES, Card, percent, printable

_ZONES = {
    1: N_("Transformation zone: type 1, wholly on the ectocervix."),
    2: N_("Transformation zone: type 2, partly in the canal."),
    3: N_("Transformation zone: type 3. The junction is not fully visible."),
}
_ACETOWHITE = {
    "absent": N_("Acetowhite: absent."),
    "thin": N_("Acetowhite: thin."),
    "dense": N_("Acetowhite: dense."),
}
_MARGINS = {"diffuse": N_("Margin: diffuse."), "sharp": N_("Margin: sharp.")}


def finding_cards(report: ReportData) -> list[Card]:
    cards = []
    if report.cervix_type:
        via = report.via
        lines = [*(_lesion(via, report) if via else ()), _(_ZONES[report.cervix_type.label])]
        if via and via.findings.junction_visible:
            lines.append(_("The junction is fully visible."))
        lines += [bar.message for bar in (via.do_not_ablate if via else ()) if bar.message not in report.next_step]
        cards.append(Card(_("Findings"), lines))
    if report.via and report.via.ablation_checklist:
        advice = _("Check each yourself. A photograph cannot settle these, and this is not a treatment decision.")
        cards.append(Card(_("Before any ablation"), [advice], checklist=report.via.ablation_checklist))
    if report.shots:
        used = sum(shot.reading is not None for shot in report.shots)
        title = _("Shots of this woman: {used} of {all} used", used=used, all=len(report.shots))
        cards.append(Card(title, [_shot(shot, number) for number, shot in enumerate(report.shots, 1)]))
    return cards


def clock(hours: list[int]) -> str:
    """Hours as clockwise runs: 1, 5, 11 and 12 are "5 and 11 to 1 o'clock"."""
    if len(hours) == 12:
        return _("all round the os")
    runs = []
    for first in hours:
        if (first - 2) % 12 + 1 not in hours:
            last = first
            while last % 12 + 1 in hours:
                last = last % 12 + 1
            runs.append(str(first) if first == last else _("{first} to {last}", first=first, last=last))
    listed = runs[0] if len(runs) == 1 else _("{some} and {last}", some=", ".join(runs[:-1]), last=runs[-1])
    return _("{hours} o'clock", hours=listed)


def _lesion(via: Via, report: ReportData) -> Iterator[str]:
    findings = via.findings
    white = findings.acetowhite in ("thin", "dense") or bool(report.regions and report.regions.lesion)
    if white and via.reading == "negative":
        yield _("There is a white area, but it does not read as a lesion.")
    elif white and report.acetic is False:  # so it is not acetowhite
        yield _("There is a white area.")
    elif report.acetic is not False:
        if findings.acetowhite:
            yield _(_ACETOWHITE[findings.acetowhite])
        if findings.margin:
            yield _(_MARGINS[findings.margin])
    if findings.clock_hours:
        yield _("Position: {hours} (12 is the top of the photograph).", hours=clock(findings.clock_hours))
    if findings.covers_over_75:
        yield _("Extent: over 75% of the cervix.")
    elif findings.cervix_covered is not None:
        yield _("Extent: about {share} of the cervix.", share=percent(findings.cervix_covered))
    elif findings.covers_over_75 is False:
        yield _("Extent: under 75% of the cervix.")


def _shot(shot: Shot, number: int) -> str:
    name = printable(shot.file) if shot.file else _("Shot {number}", number=number)
    marks = [mark for mark, holds in ((_("before the acid"), shot.before_acid), (_("shown"), shot.leads)) if holds]
    name += f" ({', '.join(marks)})" if marks else ""
    # A shot's reading comes before the safety rules, so it is never called VIA negative or positive.
    if shot.reading is None:
        faults = (fault.message.split(". ")[0] for fault in shot.reasons if fault.code != "refer_if_suspicious")
        outcome = ". ".join([_("Not used"), *(fault.rstrip(".") for fault in faults)])
    elif shot.reading == "positive":
        outcome = _("Abnormal area seen")
    else:
        label = HEADLINES["nothing_seen" if shot.reading == "negative" else shot.reading].label
        outcome = _(label)
    return _("{shot}: {outcome}.", shot=name, outcome=outcome)
