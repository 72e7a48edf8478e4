"""A report as a file. Each renderer is imported on use, so that JSON and text do not wait for the others."""

import json
import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType

from cervix_models.base.errors import CervixError
from cervix_models.base.files import atomic_write
from cervix_models.report.replacing import require_replaceable
from cervix_models.report.types import ReportData


def _renderer(name: str) -> ModuleType:
    return import_module(f"{__package__}.{name}")


# ".fhir.json" stands before ".json", since the first ending that fits a name is taken.
FORMATS: dict[str, Callable[[ReportData], bytes]] = {
    ".fhir.json": lambda report: json.dumps(_renderer("fhir").to_fhir(report)).encode() + b"\n",
    ".json": lambda report: json.dumps(report.to_dict()).encode() + b"\n",
    ".pdf": lambda report: _renderer("pdf").render(report),
    ".html": lambda report: _renderer("html").page(report).encode(),
    ".csv": lambda report: _renderer("table").to_csv(report).encode("utf-8-sig"),  # Excel needs the mark
    ".txt": lambda report: _renderer("text").summary(report).encode() + b"\n",
}


def save(report: ReportData, path: str | os.PathLike[str]) -> None:
    target = Path(path)
    ending = next((ending for ending in FORMATS if target.name.lower().endswith(ending)), None)
    if ending is None:
        raise CervixError(f"Cannot tell the format of {target.name!r}. End the name with one of {', '.join(FORMATS)}.")
    if not target.parent.is_dir():
        raise CervixError(f"There is no folder {str(target.parent)!r} to save in. Create it, or choose another.")
    require_replaceable(target)
    with atomic_write(target, private=True) as partial:
        partial.write_bytes(FORMATS[ending](report))
