"""The headlines, and the pieces that a report's words are made of."""

from dataclasses import dataclass, field, replace
from typing import Literal

from cervix_models.base.languages import N_, SOURCE, _, current_language, speaking
from cervix_models.report.types import HeadlineCode, ReportData

MapName = Literal["sharpness", "type", "via"]


@dataclass(frozen=True)
class Headline:
    label: str
    sign: str  # so that colour is never the only signal
    colour: str


@dataclass(frozen=True)
class Bar:
    label: str
    value: str
    length: float  # 0 to 1, as are the ticks
    ticks: tuple[float, ...] = ()


@dataclass(frozen=True)
class Card:
    title: str
    lines: list[str]
    bars: list[Bar] = field(default_factory=list)
    checklist: list[str] = field(default_factory=list)
    map: MapName | None = None
    map_key: str = ""


_NO_READING = "#5f6b7a"
# From the least concerning to the most.
HEADLINES: dict[HeadlineCode, Headline] = {
    "error": Headline(N_("File not read"), "X", _NO_READING),
    "not_cervix": Headline(N_("No cervix recognised"), "X", _NO_READING),
    "retake": Headline(N_("Retake needed"), "X", _NO_READING),
    "not_via": Headline(N_("Not a VIA view"), "X", _NO_READING),
    "negative": Headline(N_("VIA negative"), "\N{EN DASH}", "#1a7f4b"),
    "nothing_seen": Headline(N_("Nothing abnormal seen"), "\N{WHITE CIRCLE}", "#1d6fa8"),
    "indeterminate": Headline(N_("Cannot tell"), "?", "#a86200"),
    "needs_acid": Headline(N_("Abnormal area seen, without acid"), "\N{BLACK UP-POINTING TRIANGLE}", "#7a4bb0"),
    "positive": Headline(N_("VIA positive"), "+", "#c8341f"),
    "suspicious": Headline(N_("Suspicious of cancer"), "!", "#b0124f"),
}


def headline(report: ReportData) -> Headline:
    english = HEADLINES[report.headline]
    with speaking(report.language):
        return replace(english, label=_(english.label))


def concern(report: ReportData) -> int:
    """Orders reports by their headline, from an unread file up to a suspicion of cancer."""
    return list(HEADLINES).index(report.headline)


def printable(text: str) -> str:
    """Text with its control and direction-changing characters spelt out. Joiners stay: some scripts need them."""
    return "".join(char if char.isprintable() or char in "\u00a0\u200c\u200d" else ascii(char)[1:-1] for char in text)


def percent(share: float) -> str:
    # No model is ever certain, so rounding must not say that it is.
    return "<1%" if share < 0.01 else ">99%" if share > 0.99 else f"{share:.0%}"


def decimal(number: float) -> str:
    # Each of our other languages writes a comma.
    return f"{number:.2f}".replace(".", "." if current_language() == SOURCE else ",")
