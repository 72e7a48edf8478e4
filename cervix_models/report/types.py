"""What is known about one photograph. Coordinates are fractions of the upright photograph; `None` is not assessed."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np
from PIL import Image

from cervix_models.base.languages import N_, SOURCE
from cervix_models.base.version import __version__
from cervix_models.preprocessing import Box

Status = Literal["ok", "retake", "not_cervix", "error"]
Reading = Literal["negative", "indeterminate", "positive", "suspicious"]
HeadlineCode = Literal[
    "error",
    "not_cervix",
    "retake",
    "not_via",
    "negative",
    "nothing_seen",
    "indeterminate",
    "needs_acid",
    "positive",
    "suspicious",
]
Stain = Literal["unstained", "iodine", "green"]
Point = tuple[float, float]
Ring = list[Point]

NOTICE = N_(
    "This is a research tool, not a medical device, and not a way to check your own health. "
    "Abnormal bleeding or discharge needs a clinician."
)
REFERRAL = N_("A growth, an ulcer or bleeding on touch needs referral, whatever this tool says.")
CANCER_SUSPECTED = "cancer_suspected"


@dataclass(frozen=True)
class Reason:
    code: str
    message: str  # in the report's language


@dataclass(frozen=True)
class Cervix:
    box: Box
    confidence: float


@dataclass(frozen=True)
class Quality:
    blur_probability: float
    glare_fraction: float  # share of the cervix that is burnt out to white
    brightness: float  # of the cervix, 0 to 1
    stage: Stain | None = None
    stage_probability: float | None = None


@dataclass(frozen=True)
class Device:
    cluster: int
    name: str
    familiar: bool
    via_validated: bool
    distance: float  # to the nearest known camera; up to 1 is familiar


@dataclass(frozen=True)
class CervixType:
    label: int
    probabilities: list[float]


@dataclass(frozen=True)
class Findings:
    """What lies behind a reading. A finding that does not apply, or that the model cannot be trusted on, is `None`."""

    acetowhite: Literal["absent", "thin", "dense"] | None
    margin: Literal["diffuse", "sharp"] | None
    junction_visible: bool | None
    covers_over_75: bool | None
    cervix_covered: float | None  # share of the outlined cervix inside the lesion outline
    clock_hours: list[int] | None  # 1 to 12, round the os, where the outline lies; plain geometry


@dataclass(frozen=True)
class Via:
    score: float  # probability of an abnormal reading on teaching sets; never this woman's risk
    reading: Reading  # the score after thresholds
    result: Reading  # the reading after the safety rules
    negative_below: float
    positive_from: float
    findings: Findings
    notes: list[Reason]  # where the outline, the findings and the reading disagree
    ablation_checklist: list[str] | None  # for a positive that nothing bars: what the clinician must check
    do_not_ablate: list[Reason] = field(default_factory=list)  # an empty list is no leave to ablate


@dataclass(frozen=True)
class Regions:
    """Rings are filled even-odd. The lesion is outlined only where VIA was read, and not every segmenter draws all."""

    lesion: list[Ring] | None
    scj: list[Ring] | None
    cervix: list[Ring] | None
    os: Point | None


@dataclass(frozen=True)
class Shot:
    """One of several photographs of the same woman."""

    file: str | None
    status: Status
    score: float | None
    reading: Reading | None
    reasons: list[Reason]
    notes: list[Reason] = field(default_factory=list)
    leads: bool = False  # the report shows this one
    before_acid: bool = False


@dataclass(frozen=True)
class Evidence:
    """What renderers draw. It holds the photograph, so it is never part of `to_dict`."""

    image: Image.Image  # upright sRGB without metadata
    region: Box | None = None  # the part of the image that the networks saw, and that the maps cover
    type_map: np.ndarray | None = None  # a small grid: each patch's push towards (+) or away from (-) the type given
    via_map: np.ndarray | None = None  # a small grid: each patch's push towards abnormal (+) or normal (-)
    camera_distances: dict[str, float] | None = None  # to every known camera; up to 1 is familiar
    before: Image.Image | None = None  # the same cervix before acetic acid
    after: Image.Image | None = None  # and after it, where `image` is from before


@dataclass(frozen=True)
class ReportData:
    """What the renderers draw. `Report` adds `save`, which needs them."""

    file: str | None
    status: Status
    next_step: str  # what to do now, in plain words; every renderer leads with it
    reasons: list[Reason]
    acetic: bool | None = None  # what the user said
    cervix: Cervix | None = None
    quality: Quality | None = None
    device: Device | None = None
    cervix_type: CervixType | None = None
    via: Via | None = None
    regions: Regions | None = None
    shots: list[Shot] | None = None  # only when several photographs were combined
    models: dict[str, str] = field(default_factory=dict)
    version: str = __version__
    notice: str = NOTICE
    evidence: Evidence | None = field(default=None, compare=False, repr=False)
    language: str = SOURCE

    @property
    def headline(self) -> HeadlineCode:
        """Tells apart the three things that an indeterminate `via.result` can mean."""
        via = self.via
        if via is None:
            return "not_via" if self.status == "ok" else self.status
        if via.result == via.reading:
            return via.result
        if via.reading == "positive":
            return "needs_acid"
        return "indeterminate" if any(bar.code == CANCER_SUSPECTED for bar in via.do_not_ablate) else "nothing_seen"

    def to_dict(self) -> dict[str, Any]:
        """The report as JSON types, without any pixels."""
        fields = asdict(replace(self, evidence=None))
        del fields["evidence"]
        return _plain(fields | {"headline": self.headline})


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return round(value, 4) if isinstance(value, float) else value
