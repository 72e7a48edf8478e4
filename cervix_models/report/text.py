"""A report for the terminal."""

from textwrap import fill

from cervix_models.report.types import ReportData
from cervix_models.report.wording import cards, cautions, headline, printable, subject

WIDTH = 100


def summary(report: ReportData) -> str:
    """Plain lines without control characters, and without a final newline."""
    lines = [subject(report), _wrap(f"{headline(report).label.upper()}. {report.next_step}", "")]
    lines += [_wrap(caution, "  ! ") for caution in cautions(report)]
    for card in cards(report):
        bars = "; ".join(f"{bar.label} {bar.value}" for bar in card.bars)
        lines.append(f"  {card.title}: {card.result}")
        lines += [_wrap(line, "      ") for line in (bars, *card.lines) if line]
        lines += [_wrap(item, "      [ ] ") for item in card.checklist]
    return "\n".join([*lines, _wrap(report.notice, "")])


def _wrap(text: str, lead: str) -> str:
    return fill(printable(text), WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False)
