"""A report for the terminal."""

from textwrap import fill

from cervix_models.base.languages import _, speaking
from cervix_models.report.account import account_of
from cervix_models.report.types import ReportData
from cervix_models.report.wording import Card, printable

WIDTH = 100


def summary(report: ReportData) -> str:
    """Plain lines without control characters, and without a final newline."""
    account = account_of(report)
    lead = (f"{account.headline.label.upper()}.", account.limit, account.next_step)
    lines = [account.subject, _wrap(" ".join(filter(None, lead)), "")]
    with speaking(report.language):
        cautions = [Card(_("Cautions"), account.cautions)] if account.cautions else []
        for card in (*account.findings, *cautions):
            lines += [f"  {card.title}", *(_wrap(line, "      ") for line in card.lines)]
            lines += [_wrap(item, "      [ ] ") for item in card.checklist]
        if account.why:
            lines.append("  " + _("Why?"))
    for card in account.why:
        bars = "; ".join(f"{bar.label} {bar.value}" for bar in card.bars)
        lines.append(_wrap(" ".join([f"{card.title} - {bars}.", *card.lines]), "      "))
    return "\n".join([*lines, *(_wrap(text, "") for text in (account.referral, report.notice) if text)])


def _wrap(text: str, lead: str) -> str:
    return fill(printable(text), WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False)
