"""Kaggle's Intel & MobileODT photographs, and the boxes and stains that the competitor vfdev-5 published for them."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cervix_models.base.errors import CervixError
from cervix_models.preparing.downloads import Downloads, Findings, Original

FOLDER = "cervix/mobileodt/"
PHOTOGRAPH = r"(train|additional[^/]*)/Type_([123])/(\d+)\.jpg"
SIZES = {"main": (480, "height"), "additional": (224, "shortest")}
STAGES = {"Natural": "unstained", "Acetic Acid": "unstained", "Lugol iodine": "iodine", "Green": "green"}


def _subset(match: re.Match[str]) -> str:
    return "main" if match[1].lower() == "train" else "additional"


def _name(match: re.Match[str]) -> str:
    return f"{FOLDER}{_subset(match)}_{match[3]}.jpg"


def find(downloads: Downloads, findings: Findings) -> None:
    corrections, kinds = _corrections(downloads), defaultdict(set)
    # The organisers sorted the additional photographs again, into folders that end in _v2.
    for path, match in sorted(downloads.matching(PHOTOGRAPH), key=lambda found: not found[1][1].endswith("_v2")):
        subset, kind = _subset(match), match[2]
        if subset == "additional" and corrections is not None:
            kind = corrections.get(path.name, kind)
        elif subset == "additional" and not match[1].endswith("_v2"):
            kind = ""
        findings.add(_name(match), Original(path, *SIZES[subset], {"subset": subset, "cervix_type": kind}))
        kinds[_name(match)].add(kind)
    photographs = findings.of(FOLDER)
    if uncorrected := {name for name, each in photographs.items() if not each.labels["cervix_type"]}:
        findings.lacks.append(
            f"The types of {len(uncorrected)} additional MobileODT photographs, since many of the first ones were "
            "wrong. Add Kaggle's fixed_labels_v2.csv, or its additional_Type_*_v2 folders."
        )
    if doubtful := [each for name, each in photographs.items() if len(kinds[name] - {""}) > 1]:
        for each in doubtful:
            each.labels["cervix_type"] = ""
        findings.lacks.append(
            f"The types of {len(doubtful)} MobileODT photographs that lie in two Type folders, such as "
            f"{doubtful[0].path}. Keep only Kaggle's own folders."
        )
    for file, what, use in (
        ("cervix_os.json", "boxes, which train and score the detector", _use_box),
        ("imagery_classification.json", "stains, which help to train the gate", _use_stain),
    ):
        if marks := downloads.first(re.escape(file)):
            _read_marks(marks, photographs, use)
        elif photographs:
            findings.lacks.append(f"MobileODT's {what}. Add resources/{file} of github.com/vfdev-5/Intel_MobileODT.")


def _corrections(downloads: Downloads) -> dict[str, str] | None:
    if not (path := downloads.first(r"fixed_labels_v2\.csv")):
        return None
    try:
        rows = csv.DictReader(path.read_text("utf-8-sig").splitlines())
        return {row["filename"]: str(("Type_1", "Type_2", "Type_3").index(row["new_label"]) + 1) for row in rows}
    except (KeyError, ValueError) as error:
        raise CervixError(f"{path} is not Kaggle's list of filename and new_label. Download it again.") from error


def _marks(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for entry in json.loads(path.read_bytes()):
        if match := re.search(PHOTOGRAPH, entry["filename"]):
            yield from ((_name(match), mark) for mark in entry["annotations"])


def _read_marks(path: Path, photographs: dict[str, Original], use: Any) -> None:
    try:
        for name, mark in _marks(path):
            if name in photographs:
                use(photographs[name], mark)
    except (ValueError, KeyError, TypeError) as error:
        raise CervixError(f"{path} is not the annotation file. Download the raw file again, not its page.") from error


def _use_box(original: Original, mark: dict[str, Any]) -> None:
    if mark["class"] in ("cervix", "os"):
        x, y = mark["x"], mark["y"]
        original.boxes.setdefault(mark["class"], (x, y, x + mark["width"], y + mark["height"]))


def _use_stain(original: Original, mark: dict[str, Any]) -> None:
    original.labels["stage"] = STAGES.get(mark["class"])
