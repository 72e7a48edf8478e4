"""The one place where numbers become decisions: refusals, thresholds and the safety rules."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np

from cervix_models.base.stages import FINDINGS, MASKS, STAINS
from cervix_models.photos.photo import Photo
from cervix_models.preprocessing import Box, crop_region
from cervix_models.report.report import Report
from cervix_models.report.types import (
    Cervix,
    CervixType,
    Device,
    Evidence,
    Findings,
    Quality,
    Reading,
    Reason,
    Regions,
    Stain,
    Status,
    Via,
)
from cervix_models.runtime.contract import Configs, Numbers
from cervix_models.screening.messages import ABLATION_CHECKLIST, NEXT_STEP, REFERRAL, after, reason
from cervix_models.screening.outlines import Outlines

SAFETY_RULES = ("acid_not_confirmed", "zone_not_visible", "camera_not_validated")
CLOSE_CALL = 1.04
UNREACHABLE = 2.0  # as a threshold on probabilities


def decide(photo: Photo, numbers: Numbers, configs: Configs, acetic: bool | None) -> Report:
    status, reasons = admit(numbers, configs)
    if status == "not_cervix":
        return refusal(status, reasons, acetic, evidence=Evidence(photo.image))
    cervix, quality = locate(numbers), rate_quality(numbers)
    outlined = crop_region(cervix.box, configs["segmenter"])
    # The maps cover the encoder's crop, which a segmenter with its own network need not share.
    region = crop_region(cervix.box, configs["encoder"])
    if status == "retake":
        return refusal(status, reasons, acetic, cervix=cervix, quality=quality, evidence=Evidence(photo.image, region))

    device = identify_camera(numbers, configs["device"])
    probabilities = [float(value) for value in numbers["type_probabilities"]]
    cervix_type = CervixType(int(np.argmax(probabilities)) + 1, probabilities)
    outlines, regions = outline(numbers, outlined, configs["segmenter"], with_lesion=quality.stage == "unstained")
    via = None
    if quality.stage == "unstained":
        reasons = _limits_of_a_negative(numbers, acetic, cervix_type, device)
        findings = _findings(numbers, configs["via"], outlines, regions, photo)
        if cervix_type.label == 3 and findings.junction_visible:  # two heads disagree, and the cautious one stands
            findings = replace(findings, junction_visible=None)
        via = _via(numbers, configs["via"]["thresholds"], findings, regions, reasons)
    else:
        reasons = [reason("not_a_via_view"), reason("refer_if_suspicious")]
    names = [camera["name"] for camera in configs["device"]["cameras"]]
    evidence = Evidence(
        photo.image,
        region,
        type_map=numbers["type_maps"][cervix_type.label - 1] if "type_maps" in numbers else None,
        via_map=numbers.get("via_map") if via else None,
        camera_distances=dict(zip(names, map(float, numbers["camera_distances"]), strict=True)),
    )
    step = next_step(via, reasons)
    return Report(
        None, "ok", step, reasons, acetic, cervix, quality, device, cervix_type, via, regions, evidence=evidence
    )


def refusal(status: Status, reasons: list[Reason], acetic: bool | None, **assessed: Any) -> Report:
    """A report without a reading. It always says that a refusal does not rule out cancer."""
    step = after("Retake:" if status == "retake" else "Not assessed:", reasons[0])
    return Report(None, status, step, [*reasons, reason("refer_if_suspicious")], acetic, **assessed)


def admit(numbers: Numbers, configs: Configs) -> tuple[Status, list[Reason]]:
    """Whether this photograph may be read at all."""
    faults = quality_faults(numbers, configs["detector"]["thresholds"])
    # A spoilt photograph of a cervix looks less like one. It is refused either way, and a retake is the useful advice.
    if not numbers["cervix_probability"] >= configs["encoder"]["thresholds"]["spoilt_cervix" if faults else "cervix"]:
        return "not_cervix", [reason("not_cervix")]
    return ("retake" if faults else "ok"), faults


def quality_faults(numbers: Numbers, limits: Mapping[str, float]) -> list[Reason]:
    # Causes come before blur, which a tiny, dark or washed-out cervix also shows.
    passed = {
        "too_small": numbers["cervix_pixels"] >= limits["fewest_pixels"],
        "too_dark": numbers["brightness"] >= limits["darkest"],
        "overexposed": numbers["paleness"] <= limits["palest"],
        "glare": numbers["glare_fraction"] <= limits["glare"],
        "blurry": numbers["blur_probability"] < limits["blur"],
    }
    return [reason(code) for code, fine in passed.items() if not fine]


def locate(numbers: Numbers) -> Cervix:
    x0, y0, x1, y1 = map(float, numbers["box"])
    return Cervix((x0, y0, x1, y1), float(numbers["confidence"]))


def rate_quality(numbers: Numbers) -> Quality:
    measured = (float(numbers["blur_probability"]), numbers["glare_fraction"], numbers["brightness"])
    if "stain_probabilities" not in numbers:
        return Quality(*measured)
    stains = numbers["stain_probabilities"]
    return Quality(*measured, cast(Stain, STAINS[np.argmax(stains)]), float(max(stains)))


def identify_camera(numbers: Numbers, config: Mapping[str, Any]) -> Device:
    cluster = int(np.argmin(numbers["camera_distances"]))
    camera, distance = config["cameras"][cluster], float(numbers["camera_distances"][cluster])
    familiar = distance <= 1
    # Between two cameras, the one without validation decides.
    rivals = zip(config["cameras"], numbers["camera_distances"], strict=True)
    validated = all(rival["via_validated"] for rival, away in rivals if away <= CLOSE_CALL * distance)
    return Device(cluster, camera["name"], familiar, familiar and validated, distance)


def outline(numbers: Numbers, region: Box, config: Mapping[str, Any], with_lesion: bool) -> tuple[Outlines, Regions]:
    """A mask that has no threshold is one that this segmenter does not draw, so its region is not assessed."""
    undrawn = [name for name in MASKS if name not in config["thresholds"]]
    thresholds = {**config["thresholds"], **dict.fromkeys(undrawn, UNREACHABLE)}
    outlines = Outlines(np.nan_to_num(numbers["masks"]), region, thresholds)
    unknown: dict[str, Any] = dict.fromkeys(undrawn)
    return outlines, replace(outlines.regions(with_lesion), **unknown)


def read_via(score: float, suspicious_score: float, limits: Mapping[str, float]) -> Reading:
    if suspicious_score >= limits["suspicious"]:
        return "suspicious" if score >= limits["positive"] else "indeterminate"
    if score >= limits["positive"]:
        return "positive"
    return "negative" if score < limits["negative"] else "indeterminate"


def apply_safety_rules(reading: Reading, reasons: list[Reason]) -> Reading:
    limited = any(cause.code in SAFETY_RULES for cause in reasons)
    return "indeterminate" if reading == "negative" and limited else reading


def next_step(via: Via | None, reasons: list[Reason]) -> str:
    if via is None:
        return after("No VIA reading:", reasons[0])
    if via.result != via.reading:
        return f"{after('Nothing abnormal seen, but', reasons[0])} {REFERRAL}"
    return NEXT_STEP[via.result]


def _limits_of_a_negative(
    numbers: Numbers, acetic: bool | None, cervix_type: CervixType, device: Device
) -> list[Reason]:
    hidden = cervix_type.label == 3 or _finding(numbers, "junction_visible") is False
    applies = (acetic is not True, hidden, not device.via_validated)
    return [reason(code) for code, holds in zip(SAFETY_RULES, applies, strict=True) if holds]


def _finding(numbers: Numbers, name: str) -> Any:
    return FINDINGS[name][np.argmax(numbers[name])] if name in numbers else None


def _findings(
    numbers: Numbers, config: Mapping[str, Any], outlines: Outlines, regions: Regions, photo: Photo
) -> Findings:
    found = {name: _finding(numbers, name) if name in config["trusted_findings"] else None for name in FINDINGS}
    if _finding(numbers, "acetowhite") == "absent":
        found |= {"margin": None, "covers_over_75": None}
    return Findings(
        **found,
        cervix_covered=outlines.share_covered() if regions.lesion and regions.cervix else None,
        clock_hours=outlines.clock_hours(regions.os, photo.size) if regions.lesion and regions.os else None,
    )


def _via(
    numbers: Numbers, limits: Mapping[str, float], findings: Findings, regions: Regions, reasons: list[Reason]
) -> Via:
    score, suspicion = float(numbers["via_score"]), float(numbers.get("suspicious_score", 0))
    reading = read_via(score, suspicion, limits)
    abnormal, absent = reading in ("positive", "suspicious"), findings.acetowhite == "absent"
    conflicts = {
        "possible_cancer": not abnormal and suspicion >= limits["suspicious"],
        "outline_but_negative": reading == "negative" and regions.lesion,
        "acetowhite_but_negative": reading == "negative" and findings.acetowhite == "dense",
        "abnormal_without_outline": abnormal and not regions.lesion,
        "abnormal_without_acetowhite": abnormal and absent,
        "outline_without_acetowhite": not abnormal and absent and regions.lesion,
    }
    return Via(
        score,
        reading,
        apply_safety_rules(reading, reasons),
        limits["negative"],
        limits["positive"],
        findings,
        notes=[reason(code) for code, holds in conflicts.items() if holds],
        ablation_checklist=list(ABLATION_CHECKLIST) if reading == "positive" else None,
    )
