"""The one table of stages, and the labels of their numbers. `runtime.contract` says what each stage returns."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class StageFacts:
    folder: str  # in a model folder, on the Hub and in a report's `models`
    settings: tuple[str, ...] = ()  # what its config.json must hold
    part: str = "head"  # what its own tensors, and their graph, are named after
    method: str | None = None  # the published method that can stand in for it
    tuned_head: bool = False  # a head that is trained by gradient descent, rather than fitted in closed form
    behind_validation: bool = False  # a camera is validated with these crops, clusters and readings


STAGES = {
    "detector": StageFacts(
        "blur-detector", ("thresholds", "blur_calibration"), "detector", "yolo-blur", behind_validation=True
    ),
    "encoder": StageFacts("encoder", ("thresholds",), "gate"),
    "device": StageFacts("device-clusters", ("cameras",), method="device-clustering", behind_validation=True),
    "cervix_type": StageFacts("cervix-type", method="adversarial-typing", tuned_head=True),
    "via": StageFacts(
        "via", ("thresholds", "trusted_findings"), method="ivanet", tuned_head=True, behind_validation=True
    ),
    "segmenter": StageFacts("segmenter", ("thresholds",), method="ynet", tuned_head=True),
}
FOLDERS = {stage: facts.folder for stage, facts in STAGES.items()}
METHODS = {facts.method: stage for stage, facts in STAGES.items() if facts.method}
TUNED_HEADS = tuple(stage for stage, facts in STAGES.items() if facts.tuned_head)
BEHIND_VALIDATION = tuple(stage for stage, facts in STAGES.items() if facts.behind_validation)

STAINS = ("unstained", "iodine", "green")
SIGNS = ("swapped", "unreadable", "hidden", "blood", "mucus", "no_acid")  # of a poor photograph
MASKS = ("cervix", "scj", "lesion", "os")
FINDINGS: dict[str, tuple[Any, ...]] = {
    "acetowhite": ("absent", "thin", "dense"),
    "margin": ("diffuse", "sharp"),
    "junction_visible": (False, True),
    "covers_over_75": (False, True),
}
