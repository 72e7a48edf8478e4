"""The reading, the findings and the outline come from separate heads. Here they are made to agree."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cervix_models.base.stages import FINDINGS
from cervix_models.report.types import Findings, Reading, Reason, Regions
from cervix_models.runtime.contract import Numbers
from cervix_models.screening.messages import reason
from cervix_models.screening.outlines import Outlines

LARGE = 0.75  # of the cervix


@dataclass(frozen=True)
class Seen:
    findings: Findings
    regions: Regions
    notes: list[Reason]  # what was set aside, or still disagrees


def finding(numbers: Numbers, name: str) -> Any:
    return FINDINGS[name][np.argmax(numbers[name])] if name in numbers else None


def reconcile(
    numbers: Numbers,
    trusted: Collection[str],
    reading: Reading,
    outlines: Outlines,
    regions: Regions,
    size: tuple[int, int],
) -> Seen:
    """The reading never moves. The cautious head stands, unless it is alone against a negative reading."""
    said = {name: finding(numbers, name) if name in trusted else None for name in FINDINGS}
    acetowhite, negative, abnormal = said["acetowhite"], reading == "negative", reading in ("positive", "suspicious")
    said_absent = acetowhite == "absent"
    if said_absent and regions.lesion and negative:
        regions = replace(regions, lesion=[])
    outlined = bool(regions.lesion)
    if said_absent and outlined:
        acetowhite = FINDINGS["acetowhite"][1 + np.argmax(numbers["acetowhite"][1:])]
    elif said_absent and abnormal:
        acetowhite = None

    covered = outlines.share_covered() if outlined and regions.cervix else None
    # These two heads learnt only from lesions.
    margin = None if finding(numbers, "acetowhite") == "absent" and not outlined else said["margin"]
    large = None if negative or (said_absent and not outlined) else said["covers_over_75"]
    understated = bool(large) and covered is not None and covered <= LARGE
    if understated:
        covered = None
    elif covered is not None:
        large = covered > LARGE

    hours = outlines.clock_hours(regions.os, size) if outlined and regions.os and not understated else None
    notes = {
        "outline_but_negative": negative and outlined,
        "acetowhite_but_negative": negative and not outlined and acetowhite == "dense",
        "abnormal_without_outline": abnormal and not outlined and not said_absent,
        "abnormal_without_acetowhite": abnormal and not outlined and said_absent,
        "outline_without_acetowhite": outlined and said_absent and reading != "suspicious",
        "larger_than_outline": understated,
    }
    findings = Findings(acetowhite, margin, said["junction_visible"], large, covered, hours)
    return Seen(findings, regions, [reason(code) for code, holds in notes.items() if holds])
