"""The `Report` that users hold: its data, and the way to a file."""

import os
from dataclasses import dataclass

from cervix_models.report.formats import save
from cervix_models.report.types import ReportData


@dataclass(frozen=True)
class Report(ReportData):
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report in the format that the file's extension names."""
        save(self, path)
