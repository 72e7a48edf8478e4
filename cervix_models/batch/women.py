"""One report for each woman, from the stored reports on her photographs."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from cervix_models.batch.inputs import Entry
from cervix_models.report.report import Report
from cervix_models.screening.shots import combine


def her_report(photographs: Sequence[tuple[Entry, dict]]) -> Report:
    """Each photograph comes with its report's `to_dict`."""
    reports = _reader().validate_python([fields for _, fields in photographs])
    return combine_by_stage([entry for entry, _ in photographs], reports)


@cache
def _reader() -> Any:
    from pydantic import ConfigDict, TypeAdapter  # slow to import, and only a sheet with patients needs it

    return TypeAdapter(list[Report], config=ConfigDict(arbitrary_types_allowed=True))


def combine_by_stage(entries: Sequence[Entry], reports: Sequence[Report]) -> Report:
    pairs = list(zip(entries, reports, strict=True))
    shots = [report for entry, report in pairs if not entry.before_acid]
    return combine(shots, [report for entry, report in pairs if entry.before_acid])
