"""The words of a report in the order that a nurse needs them, built once for the page, the PDF and the terminal."""

from dataclasses import dataclass

from cervix_models.base.languages import N_, _, speaking
from cervix_models.report.finding_cards import finding_cards
from cervix_models.report.types import REFERRAL, ReportData
from cervix_models.report.why_cards import why_cards
from cervix_models.report.wording import Card, Headline, headline, printable

_ACID = {
    True: N_("Acetic acid: applied a minute or more earlier"),
    False: N_("Acetic acid: not applied"),
    None: N_("Acetic acid: not confirmed"),
}


@dataclass(frozen=True)
class Account:
    headline: Headline
    limit: str  # why nothing abnormal is not a negative; otherwise empty
    next_step: str
    subject: str  # which photograph this is, and what the user said about it
    findings: list[Card]
    referral: str  # holds for every woman; empty where she is being referred for cancer anyway
    cautions: list[str]  # none of them changes the next step
    why: list[Card]
    provenance: str


def account_of(report: ReportData) -> Account:
    with speaking(report.language):
        limit, acid = _limit(report), _(_ACID[report.acetic])
        said = f"{limit} {report.next_step} {_(REFERRAL)}"
        warnings = [*report.reasons, *(report.via.notes if report.via else [])]
        warnings = [warning for warning in warnings if warning.code != "zone_not_visible"]  # the findings say it
        models = ", ".join(f"{name} {digest[:8]}" for name, digest in report.models.items())
        return Account(
            headline(report),
            limit,
            report.next_step,
            f"{printable(report.file)} \N{MIDDLE DOT} {acid}" if report.file else acid,
            finding_cards(report),
            "" if report.headline == "suspicious" else _(REFERRAL),
            [warning.message for warning in warnings if warning.message not in said],
            why_cards(report),
            f"cervix-models {report.version}" + (f" ({models})" if models else ""),
        )


def _limit(report: ReportData) -> str:
    if report.headline != "nothing_seen":
        return ""
    cause = _("No acetic acid was applied.") if report.acetic is False else report.reasons[0].message
    return _("Not a confirmed negative. {cause}", cause=cause)
