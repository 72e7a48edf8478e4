"""What lies under "Why?": each stage's probabilities, maps and distances."""

from cervix_models.base.languages import N_, _
from cervix_models.report.types import Cervix, CervixType, Device, Quality, ReportData, Via
from cervix_models.report.wording import Bar, Card, decimal, percent, printable

_STAINS = {"unstained": N_("White light, no iodine."), "iodine": N_("Iodine stain."), "green": N_("Green filter.")}


def why_cards(report: ReportData) -> list[Card]:
    """One for each stage that was assessed, the most important first."""
    found = []
    if report.via:
        found.append(_via(report.via))
    if report.cervix_type:
        found.append(_type(report.cervix_type))
    if report.quality:
        found.append(_quality(report.quality))
    if report.cervix and report.quality:
        found.append(_view(report.cervix, report.quality))
    if report.device:
        distances = report.evidence.camera_distances if report.evidence else None
        found.append(_camera(report.device, distances or {report.device.name: report.device.distance}))
    return found


def _via(via: Via) -> Card:
    lines = [
        _(
            "Scores from {low} to {high} are unclear, and higher ones abnormal.",
            low=decimal(via.negative_below),
            high=decimal(via.positive_from),
        ),
        _("The score compares with teaching photographs: it is not this woman's risk."),
    ]
    if via.score < via.negative_below and via.result != "negative":
        lines.insert(0, _("The score is low, but it cannot rule out disease here."))
    bars = [Bar(_("Score"), decimal(via.score), via.score, (via.negative_below, via.positive_from))]
    return Card(_("VIA score"), lines, bars, map="via", map_key=_("Yellow raised the score; blue lowered it."))


def _type(cervix_type: CervixType) -> Card:
    shares = dict(enumerate(cervix_type.probabilities, 1))
    likeliest = max(shares, key=shares.__getitem__)
    lines = [_("The type is anatomy, not a stage of disease.")]
    if cervix_type.label != likeliest:
        lines.append(_("Type 3 is given because another check found the junction hidden."))
    bars = [Bar(_("Type {number}", number=number), percent(share), share) for number, share in shares.items()]
    key = _("Yellow spoke for type {number}; blue against.", number=likeliest)
    return Card(_("Transformation zone"), lines, bars, map="type", map_key=key)


def _quality(quality: Quality) -> Card:
    measured = {
        _("Chance of blur"): quality.blur_probability,
        _("Under glare"): quality.glare_fraction,
        _("Brightness"): quality.brightness,
    }
    bars = [Bar(label, percent(share), share) for label, share in measured.items()]
    key = _("Yellow is sharp; blue is blurred or smooth.")
    return Card(_("Focus and light"), [], bars, map="sharpness", map_key=key)


def _view(cervix: Cervix, quality: Quality) -> Card:
    bars = [Bar(_("Sure of its place"), percent(cervix.confidence), cervix.confidence)]
    if quality.stage is None or quality.stage_probability is None:
        return Card(_("Cervix"), [], bars)
    bars.append(Bar(_("Sure of the stain"), percent(quality.stage_probability), quality.stage_probability))
    return Card(_("Cervix"), [_(_STAINS[quality.stage])], bars)


def _camera(device: Device, distances: dict[str, float]) -> Card:
    longest = max(2.0, *distances.values())
    lines = [
        _("Resembles: {camera}.", camera=printable(device.name)) if device.familiar else _("Unfamiliar camera."),
        _("Validated for VIA.") if device.via_validated else _("Not validated for VIA."),
        _("Bars show the distance to each known camera; up to 1 is familiar."),
    ]
    bars = [Bar(printable(name), decimal(far), far / longest, (1 / longest,)) for name, far in distances.items()]
    return Card(_("Camera"), lines, bars)
