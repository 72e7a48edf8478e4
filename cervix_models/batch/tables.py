"""The CSV and JSON Lines files of a batch, made from its journal."""

import csv
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from cervix_models.base.files import atomic_write, keep_edited
from cervix_models.batch.journal import CSV, JSON_LINES, Journal, Record, digest_of
from cervix_models.batch.women import her_report
from cervix_models.report.table import COLUMNS, row, safe_cell

WOMEN_CSV, WOMEN_JSON_LINES = "women.csv", "women.jsonl"


def json_line(report: dict[str, Any], **about: str | None) -> str:
    return json.dumps(report | {key: value for key, value in about.items() if value}) + "\n"


def lines_of(records: Iterable[Record]) -> Iterator[str]:
    return (json_line(each.report, patient=each.entry.patient, file_state=each.file_state) for each in records)


def write_json_lines(journal: Journal) -> None:
    with atomic_write(journal.out / JSON_LINES, private=True) as partial, partial.open("w", encoding="utf-8") as file:
        file.writelines(lines_of(journal.records()))


def write_tables(journal: Journal) -> list[str]:
    """Returns the names of the files."""
    write_json_lines(journal)
    headlines = _write_women(journal) if any(journal.records_by_woman()) else {}
    with _csv(journal, CSV, [*COLUMNS, "pdf", "patient", "patient_headline", "file_state"]) as writer:
        for record in journal.records():
            patient, headline = safe_cell(record.entry.patient or ""), headlines.get(record.entry.woman)
            writer.writerow(
                record.row | {"patient": patient, "patient_headline": headline, "file_state": record.file_state}
            )
    return [CSV, JSON_LINES, *([WOMEN_CSV, WOMEN_JSON_LINES] if headlines else [])]


def _write_women(journal: Journal) -> dict[Any, str]:
    headlines: dict[Any, str] = {}
    with (
        _csv(journal, WOMEN_CSV, ["patient", *COLUMNS, "files", "files_not_read"]) as writer,
        atomic_write(journal.out / WOMEN_JSON_LINES, private=True) as partial,
        partial.open("w", encoding="utf-8") as lines,
    ):
        for woman, group in groupby(journal.records_by_woman(), lambda record: record.entry.woman):
            hers = list(group)
            report, patient = her_report([(each.entry, each.report) for each in hers]), hers[0].entry.patient
            headlines[woman] = report.headline
            unread = [each for each in hers if each.report["status"] != "ok"]
            about = {"patient": safe_cell(patient or ""), "files": _names(hers), "files_not_read": _names(unread)}
            writer.writerow(row(report) | about)
            lines.write(json_line(report.to_dict(), patient=patient))
    return headlines


def _names(records: list[Record]) -> str:
    return safe_cell(" | ".join(each.entry.path + f" ({each.file_state})" * bool(each.file_state) for each in records))


@contextmanager
def _csv(journal: Journal, name: str, columns: list[str]) -> Iterator[csv.DictWriter]:
    target = journal.out / name
    with atomic_write(target, private=True) as partial:
        with partial.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.DictWriter(file, columns)
            writer.writeheader()
            yield writer
        digest = digest_of(partial.read_bytes())
        if target.exists() and digest_of(target.read_bytes()) not in (journal.written(name), digest):
            keep_edited(target)
    journal.note_written(name, digest)
