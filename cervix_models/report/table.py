"""A report as one row of a spreadsheet."""

import csv
import io
import re
from typing import Any

from cervix_models.report.types import ReportData

# Each column, and where `Report.to_dict` keeps its value.
_SOURCES = {
    "file": "file",
    "status": "status",
    "via_result": "via.result",
    "next_step": "next_step",
    "reasons": "reasons",
    "acetic": "acetic",
    "via_reading_before_safety_rules": "via.reading",
    "via_score": "via.score",
    "acetowhite": "via.findings.acetowhite",
    "margin": "via.findings.margin",
    "junction_visible": "via.findings.junction_visible",
    "cervix_covered": "via.findings.cervix_covered",
    "clock_hours": "via.findings.clock_hours",
    "notes": "via.notes",
    "cervix_type": "cervix_type.label",
    "stage": "quality.stage",
    "blur_probability": "quality.blur_probability",
    "glare_fraction": "quality.glare_fraction",
    "camera": "device.name",
    "camera_familiar": "device.familiar",
    "camera_validated": "device.via_validated",
    "via_model": "models.via",
    "version": "version",
    "notice": "notice",
    "headline": "headline",
    "do_not_ablate": "via.do_not_ablate",
}
COLUMNS = list(_SOURCES)

# Where semicolons separate cells, a spreadsheet also starts one in the middle of ours.
FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def row(report: ReportData) -> dict[str, str]:
    """Cells that no spreadsheet runs as a formula. What was not assessed is empty."""
    fields = report.to_dict()
    cells = {}
    for column, source in _SOURCES.items():
        value: Any = fields
        for key in source.split("."):
            value = value.get(key) if value else None
        cells[column] = safe_cell(_words(value))
    return cells


def safe_cell(text: str) -> str:
    # A file name that is not valid Unicode could not be written at all.
    return FORMULA.sub(r"\1'", text.encode(errors="backslashreplace").decode())


def to_csv(report: ReportData) -> str:
    stream = io.StringIO()
    csv.writer(stream).writerows([COLUMNS, row(report).values()])
    return stream.getvalue()


def _words(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(item["code"] if isinstance(item, dict) else str(item) for item in value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)
