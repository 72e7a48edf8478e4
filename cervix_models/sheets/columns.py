"""The columns of a label sheet: what people call them, and what their cells may say."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

Parser = Callable[[str], Any]  # raises ValueError with what to write instead

BOXES = {name: [f"{name}_{edge}" for edge in ("x0", "y0", "x1", "y1")] for name in ("cervix", "os", "zone")}
MASKS = ["cervix_mask", "lesion_mask", "scj_mask"]
NOT_LABELLED = {"", "na", "n/a", "#n/a", "nan", "null"}


@lru_cache(maxsize=1024)
def squash(text: str) -> str:
    """The text without case, spaces or punctuation, but with signs that carry a meaning."""
    return re.sub(r"[\s_.:#*()/]|(?<=\w)-(?=\w)", "", text.casefold())


def _spellings(synonyms: Mapping[str, str]) -> dict[str, str]:
    return {squash(word): name for name, words in synonyms.items() for word in [name, *words.split()]}


def _one_of(**synonyms: str) -> Parser:
    known = _spellings(synonyms)

    def parse(text: str) -> str:
        if squash(text) not in known:
            raise ValueError(f"Write one of {', '.join(synonyms)}")
        return known[squash(text)]

    return parse


def _number(highest: int, advice: str, whole: bool = False) -> Parser:
    def parse(text: str) -> float:
        # No value reaches a thousand, so a comma can only be a decimal mark.
        match = re.fullmatch(r"(\+?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?) ?(%?)", text)
        value = float(match[1].replace(",", ".")) / (100 if match[2] else 1) if match else -1.0
        if not 0 <= value <= highest or (whole and not value.is_integer()):
            raise ValueError(advice)
        return value

    return parse


def cervix_type(text: str) -> float:
    match = re.fullmatch(r"(?:tz|t)?[ _-]*(?:type)?[ _-]*0*([123]|i{1,3})(?:[.,]0+)?", text.casefold())
    if not match:
        raise ValueError("Write 1, 2 or 3")
    return float(match[1] if match[1].isdigit() else len(match[1]))


_SPLIT_WORDS = {"train": "training", "validation": "val valid dev", "test": "testing"}
SPLITS = _spellings(_SPLIT_WORDS)

_yes_or_no = _one_of(yes="y true 1", no="n false 0")
_grade = _one_of(
    normal="negative",
    low_grade="lsil cin1",
    high_grade="hsil cin2 cin3 cin2/3",
    invasive="cancer invasive_cancer carcinoma",
    other="",
)
_fraction = _number(1, "Write a fraction of the frame, from 0 to 1 (not pixels)")

PARSERS: dict[str, Parser] = {
    "file_name": str,
    "source": str,
    "subset": str.lower,
    "patient": str,
    "split": _one_of(**_SPLIT_WORDS),
    "fold": _number(99, "Write a whole number from 0 to 99", whole=True),
    "stage": _one_of(
        native="saline before_acetic_acid",
        acetic="acetic_acid after_acetic_acid",
        iodine="lugol lugols lugol's lugol's_iodine",
        green="green_filter",
        unstained="",
    ),
    "cervix_type": cervix_type,
    # Not 0, 1 or a dash: sheets use those for negative, positive and not done alike.
    "via": _one_of(
        negative="neg -ve via- via_negative",
        positive="pos +ve via+ via_positive",
        suspicious="suspect suspected_cancer suspicious_of_cancer suspicious_for_cancer suspicious_of_invasive_cancer",
    ),
    "impression": _grade,
    "histology": _grade,
    "swede": _number(10, "Write a whole number from 0 to 10", whole=True),
    "scj_visible": _one_of(fully="full completely yes", partly="partial partially", no="not_visible"),
    "acetowhite": _one_of(absent="none no", thin="", dense="thick"),
    "margin": _one_of(diffuse="", sharp="", sharp_regular="", sharp_irregular="", sharp_raised=""),
    "covers_over_75": _yes_or_no,
    "ablation_eligible": _yes_or_no,
    "usable": _yes_or_no,
    **{edge: _fraction for edges in BOXES.values() for edge in edges},
    **dict.fromkeys(MASKS, str),
}
NUMERIC = {"fold", "cervix_type", "swede", *(edge for edges in BOXES.values() for edge in edges)}

_SYNONYMS = {
    "file_name": "file file_path path image image_name image_file image_filename image_path image_id img "
    "photo photo_name photo_file photo_id photograph picture",
    "patient": "patient_id patient_no patient_number patient_code pid mrn woman woman_id client client_id "
    "subject subject_id participant participant_id case case_id case_no case_number",
    "split": "set partition",
    "cervix_type": "type tz tz_type transformation_zone transformation_zone_type",
    "via": "via_result via_reading via_label via_outcome via_diagnosis",
    "impression": "colposcopic_impression",
    "histology": "histopathology biopsy biopsy_result",
    "swede": "swede_score",
    "scj_visible": "scj_visibility",
}
_HEADINGS = _spellings(dict.fromkeys(PARSERS, "") | _SYNONYMS)


def column_named(heading: str) -> str | None:
    return _HEADINGS.get(squash(heading))
