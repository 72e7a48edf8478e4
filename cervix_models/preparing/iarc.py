"""IARC's two image banks. Each has a folder for each case, a sheet of cases and a sheet of images."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from cervix_models.base.errors import CervixError
from cervix_models.preparing.downloads import Downloads, Findings, Original
from cervix_models.sheets.workbooks import visible_tabs

SIDE = 640
UNKNOWN = r"^(|not done|not applicable|unknown|n/?a|none|-|99)$"  # 99 is a Swede score that lacks a part

Rules = Mapping[str, str]  # from a pattern to our word. The first that a cell holds decides.
Rows = list[dict[str, str]]


@dataclass(frozen=True)
class Column:
    heading: str  # a pattern for the whole heading, in small letters without spaces
    rules: Rules


_GRADES = {"high.grade|hsil|cin ?[23]": "high_grade", "low.grade|lsil|cin ?1": "low_grade"}
_HISTOLOGY = Column(
    "histopathology|histology(findings)?",
    {"in situ": "high_grade", "cancer|carcinoma": "invasive", **_GRADES, r"\bnormal": "normal", ".": "other"},
)
_JUNCTION = Column(
    "scj|(scj|squamocolumnarjunction)visibility", {r"\bnot\b": "no", "part": "partly", "complete|full": "fully"}
)
_STAGE = Column(
    "type",
    {"iodine|lugol": "iodine", "green": "green", "before|saline|speculum": "native", "acetic": "acetic"},
)
BANKS: dict[str, tuple[str, str, dict[str, list[Column]]]] = {
    "iarc_via": (
        "via",
        "VIA",
        {
            "via": [Column("via", {"suspicious": "suspicious", "positive": "positive", "negative": "negative"})],
            "histology": [_HISTOLOGY],
            "scj_visible": [_JUNCTION],
            "acetowhite": [
                Column("acetowhite(area)?", {"absent|^no$": "absent", "thin": "thin", "dense": "dense", "": ""}),
                Column(".*colou?r", {"thin": "thin", "dense": "dense"}),
            ],
            "margin": [Column(".*margins?", {"diffuse": "diffuse", "sharp": "sharp"})],
            "covers_over_75": [Column(".*size", {"(less than|<) ?75": "no", "(more than|over|>) ?75": "yes"})],
        },
    ),
    "iarc_colposcopy": (
        "colpo",
        "colposcopy",
        {
            "impression": [
                Column(
                    "provisionaldiagnosis",
                    {**_GRADES, "invasi|carcinoma": "invasive", r"\bnormal|congenital": "normal", ".": "other"},
                )
            ],
            "histology": [_HISTOLOGY],
            "scj_visible": [_JUNCTION],
            "cervix_type": [Column("transformationzone", {f"type ?{n}": str(n) for n in (1, 2, 3)})],
            "swede": [Column("swede(final|score)", {rf"^{n}(\.0)?$": str(n) for n in range(11)})],
        },
    ),
}


def find(downloads: Downloads, findings: Findings) -> None:
    for source, (prefix, title, columns) in BANKS.items():
        for path, match in downloads.matching(r"Case ?(\d+)/([A-Z]+\d*)\.jpe?g"):
            findings.add(f"cervix/{source}/{prefix}{int(match[1]):03}_{match[2].upper()}.jpg", Original(path, SIDE))
        if originals := list(findings.of(f"cervix/{source}/").values()):
            homes = {path.parents[1] for original in originals for path in (original.path, *original.copies)}
            for file, pattern, key, wanted in (
                ("Cases Meta data.xlsx", r"Cases.Meta.data[^/]*\.xlsx", "casenumber", columns),
                ("Cases - Images.xlsx", r"Cases.{1,3}Images[^/]*\.xlsx", "file", {"stage": [_STAGE]}),
            ):
                sheets = [path for path, _ in downloads.matching(pattern) if path.parent in homes]
                if not sheets:
                    lack = f'The labels of IARC\'s {title} bank. Put its "{file}" beside its Case folders.'
                    findings.lacks.append(lack)
                    continue
                sheets.sort(key=lambda path: len(path.name))  # both banks' sheets have these names
                own = next((sheet for sheet in sheets if _describes(sheet, originals, key, wanted)), sheets[0])
                findings.lacks += _label(originals, own, key, wanted)
            # A reading without a stage would be taken for that of an acetic view.
            if unstaged := [each.labels.pop("via") for each in originals if _lacks_stage(each.labels)]:
                findings.lacks.append(
                    f"The VIA readings of {len(unstaged)} IARC photographs, which may be from before the acid."
                )


def _lacks_stage(labels: Mapping[str, str]) -> bool:
    return bool(labels.get("via")) and not labels.get("stage")


def _headed(rows: Rows, columns: list[Column]) -> list[tuple[Column, str]]:
    return [(each, heading) for each in columns for heading in rows[0] if re.fullmatch(each.heading, heading)]


def _own_rows(rows: Rows, originals: list[Original], key: str) -> list[dict[str, str] | None]:
    by_key = {_key(row[key]): row for row in rows}
    return [by_key.get(_key(each.path.stem if key == "file" else each.path.parent.name)) for each in originals]


def _describes(sheet: Path, originals: list[Original], key: str, wanted: Mapping[str, list[Column]]) -> bool:
    rows = _rows(sheet, key)
    return bool(_headed(rows, next(iter(wanted.values())))) and any(_own_rows(rows, originals, key))


def _label(originals: list[Original], sheet: Path, key: str, wanted: Mapping[str, list[Column]]) -> list[str]:
    """Returns what the sheet lacks. A word that no rule knows is reported, never guessed at."""
    rows, lacks = _rows(sheet, key), []
    if not _headed(rows, wanted[chief := next(iter(wanted))]):  # both banks number their cases from 1
        return [f"{sheet} has no heading that is known to give `{chief}`, so it may be the other bank's."]
    own = _own_rows(rows, originals, key)
    if None in own:
        lacks.append(f"{sheet} has no row for {own.count(None)} of the photographs.")
    for name, columns in wanted.items():
        if not (headed := _headed(rows, columns)):
            lacks.append(f"{sheet} has no heading that is known to give `{name}`.")
        unknown = set()
        for original, row in zip(originals, own, strict=True):
            for column, heading in headed if row else ():
                assert row
                if re.match(UNKNOWN, text := row[heading].lower()):
                    continue
                word = next((word for pattern, word in column.rules.items() if re.search(pattern, text)), None)
                unknown |= {text} if word is None else set()
                original.labels[name] = original.labels.get(name) or word
        if unknown:
            lacks.append(f"`{name}` where {sheet} says {', '.join(map(repr, sorted(unknown)[:5]))}.")
    return lacks


def _key(text: str) -> str:
    """One form for "Case 007" and "7", and for a file's name with or without its ending."""
    return re.sub(r"^(case ?)?0*|\.(jpe?g|0)$", "", text.lower())


def _rows(sheet: Path, key: str) -> Rows:
    """The colposcopy bank has a row of group titles above its headings."""
    for grid in visible_tabs(sheet).values():
        lines = list(grid.values())
        for place, cells in enumerate(lines[:5]):
            headings = [re.sub(r"[^a-z0-9]", "", cell.lower()) for cell in cells]
            if key in headings and lines[place + 1 :]:
                return [dict(zip(headings, row + [""] * len(headings), strict=False)) for row in lines[place + 1 :]]
    heading = "File" if key == "file" else "Case Number"
    raise CervixError(f'{sheet} has no "{heading}" column with rows under it. Use the sheet as IARC gives it.')
