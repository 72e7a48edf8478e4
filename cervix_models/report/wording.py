"""The words of a report, built once for the page, the PDF and the terminal."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from cervix_models.report.types import Cervix, CervixType, Device, Findings, Quality, ReportData, Shot, Via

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
    result: str
    lines: list[str]
    bars: list[Bar] = field(default_factory=list)
    checklist: list[str] = field(default_factory=list)
    map: MapName | None = None
    map_key: str = ""


_NO_READING = "#5f6b7a"
_HEADLINES = {
    "error": Headline("File not read", "X", _NO_READING),
    "not_cervix": Headline("No cervix recognised", "X", _NO_READING),
    "retake": Headline("Retake needed", "X", _NO_READING),
    "ok": Headline("Not a VIA view", "X", _NO_READING),
    "negative": Headline("VIA negative", "\N{EN DASH}", "#1a7f4b"),
    "indeterminate": Headline("VIA indeterminate", "?", "#a86200"),
    "positive": Headline("VIA positive", "+", "#c8341f"),
    "suspicious": Headline("Suspicious of cancer", "!", "#b0124f"),
}
_ACID = {True: "applied a minute or more earlier", False: "not applied", None: "not confirmed"}
_STAINS = {"unstained": "White light, no iodine", "iodine": "Iodine stain", "green": "Green filter"}
_ZONES = {1: "wholly on the ectocervix", 2: "partly in the canal, but fully visible", 3: "not fully visible"}


def headline(report: ReportData) -> Headline:
    return _HEADLINES[report.via.result if report.via else report.status]


def concern(report: ReportData) -> int:
    """Orders reports by their headline, from an unread file up to a suspicion of cancer."""
    return list(_HEADLINES.values()).index(headline(report))


def cautions(report: ReportData) -> list[str]:
    """The reasons and notes that the next step has not already given."""
    reasons = [*report.reasons, *(report.via.notes if report.via else [])]
    return [reason.message for reason in reasons if reason.message.lower() not in report.next_step.lower()]


def subject(report: ReportData) -> str:
    """Which photograph this is, and what the user said about it."""
    acid = f"Acetic acid: {_ACID[report.acetic]}"
    return f"{printable(report.file)} \N{MIDDLE DOT} {acid}" if report.file else acid


def provenance(report: ReportData) -> str:
    models = ", ".join(f"{name} {digest[:8]}" for name, digest in report.models.items())
    return f"cervix-models {report.version}" + (f". Models: {models}" if models else "")


def printable(text: str) -> str:
    """Text with its control and direction-changing characters spelt out. Joiners stay: some scripts need them."""
    return "".join(char if char.isprintable() or char in "\u200c\u200d" else ascii(char)[1:-1] for char in text)


def cards(report: ReportData) -> list[Card]:
    """One card for each stage that was assessed, the most important first."""
    found = []
    if report.via:
        found.append(_via(report.via))
    if report.via and report.via.ablation_checklist:
        advice = "A photograph cannot settle these, and this is not a treatment decision."
        found.append(Card("Before any ablation", "Check each yourself", [advice], [], report.via.ablation_checklist))
    if report.shots:
        found.append(_shots(report.shots))
    if report.cervix_type:
        found.append(_type(report.cervix_type))
    if report.quality:
        found.append(_quality(report.quality, usable=report.status == "ok"))
    if report.cervix and report.quality:
        found.append(_view(report.cervix, report.quality))
    if report.device:
        distances = report.evidence.camera_distances if report.evidence else None
        found.append(_camera(report.device, distances or {report.device.name: report.device.distance}))
    return found


def _via(via: Via) -> Card:
    if via.result != via.reading:
        # A low score beside its thresholds would be read as a negative.
        lines, bars = ["The score is low, but it cannot rule out disease here, for the reasons given above."], []
    else:
        bars = [Bar("Score", f"{via.score:.2f}", via.score, (via.negative_below, via.positive_from))]
        lines = [
            f"Scores from {via.negative_below:.2f} to {via.positive_from:.2f} are unclear, and higher ones abnormal. "
            "The score compares with teaching photographs: it is not this woman's risk."
        ]
    key = "Light yellow raised the score; dark blue lowered it."
    return Card("VIA", via.result.capitalize(), [*_findings(via.findings), *lines], bars, map="via", map_key=key)


def _findings(findings: Findings) -> Iterator[str]:
    if findings.acetowhite:
        yield f"Acetowhite: {findings.acetowhite}."
    if findings.margin:
        yield f"Margin: {findings.margin}."
    if findings.clock_hours:
        yield f"Position: {clock(findings.clock_hours)} (plain geometry, with 12 at the top of the photograph)."
    if findings.cervix_covered is not None:
        yield f"The outline covers {_percent(findings.cervix_covered)} of the cervix."
    if findings.covers_over_75 is not None:
        yield f"Extent, judged apart from the outline: {'over' if findings.covers_over_75 else 'under'} 75%."
    if findings.junction_visible is not None:
        yield f"Junction: {'fully' if findings.junction_visible else 'not fully'} visible."


def clock(hours: list[int]) -> str:
    """Hours as clockwise runs: 1, 5, 11 and 12 are "5 and 11 to 1 o'clock"."""
    if len(hours) == 12:
        return "all round the os"
    runs = []
    for first in hours:
        if (first - 2) % 12 + 1 not in hours:
            last = first
            while last % 12 + 1 in hours:
                last = last % 12 + 1
            runs.append(str(first) if first == last else f"{first} to {last}")
    return f"{' and '.join(runs)} o'clock"


def _shots(shots: list[Shot]) -> Card:
    lines = [f"{printable(shot.file or f'Shot {number}')}: {_outcome(shot)}." for number, shot in enumerate(shots, 1)]
    used = sum(shot.reading is not None for shot in shots)
    if used:
        lines.append("The most concerning shot is the one shown.")
    return Card("Shots of this woman", f"{used} of {len(shots)} used", lines)


def _outcome(shot: Shot) -> str:
    if shot.reading is None:
        return f"not used. {shot.reasons[0].message.split('. ')[0].rstrip('.')}"
    # A shot's reading comes before the safety rules, so it is never called negative.
    return "nothing abnormal seen in this shot" if shot.reading == "negative" else shot.reading


def _type(cervix_type: CervixType) -> Card:
    label = cervix_type.label
    return Card(
        "Transformation zone",
        f"Type {label}",
        [f"The zone is {_ZONES[label]}. This is anatomy, not a stage of disease."],
        [Bar(f"Type {number}", _percent(share), share) for number, share in enumerate(cervix_type.probabilities, 1)],
        map="type",
        map_key=f"Light yellow spoke for type {label}; dark blue against.",
    )


def _quality(quality: Quality, usable: bool) -> Card:
    measured = {
        "Chance of blur": quality.blur_probability,
        "Under glare": quality.glare_fraction,
        "Brightness": quality.brightness,
    }
    return Card(
        "Focus and light",
        "Good enough to read" if usable else "Not good enough to read",
        [],
        [Bar(label, _percent(share), share) for label, share in measured.items()],
        map="sharpness",
        map_key="Light yellow is sharp; dark blue is blurred or smooth.",
    )


def _view(cervix: Cervix, quality: Quality) -> Card:
    bars = [Bar("Sure of its place", _percent(cervix.confidence), cervix.confidence)]
    if quality.stage is None or quality.stage_probability is None:
        return Card("View", "Cervix found", [], bars)
    bars.append(Bar("Sure of the stain", _percent(quality.stage_probability), quality.stage_probability))
    return Card("View", "Cervix found", [f"{_STAINS[quality.stage]}."], bars)


def _camera(device: Device, distances: dict[str, float]) -> Card:
    longest = max(2.0, *distances.values())
    return Card(
        "Camera",
        f"Resembles: {printable(device.name)}" if device.familiar else "Unfamiliar camera",
        [
            f"VIA readings {'have' if device.via_validated else 'have not'} been validated for this camera.",
            "Bars show the distance to each known camera; up to 1 is familiar.",
        ],
        [Bar(printable(name), f"{far:.2f}", far / longest, (1 / longest,)) for name, far in distances.items()],
    )


def _percent(share: float) -> str:
    # No model is ever certain, so rounding must not say that it is.
    return "<1%" if share < 0.01 else ">99%" if share > 0.99 else f"{share:.0%}"
