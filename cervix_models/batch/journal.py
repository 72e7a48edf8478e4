"""A batch's output folder. Each result is committed to SQLite, and the CSV and JSON Lines are made from that."""

import csv
import hashlib
import json
import os
import re
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from cervix_models.base.errors import CervixError
from cervix_models.base.files import atomic_write
from cervix_models.batch.results import Result
from cervix_models.report.table import COLUMNS

JOURNAL, CSV, JSON_LINES, PDFS = "journal.sqlite", "reports.csv", "reports.jsonl", "pdf"

# The exclusive lock keeps a second run out, and the system releases it however this one ends.
_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE IF NOT EXISTS results (path BLOB PRIMARY KEY, stamp TEXT, status TEXT, json TEXT, row TEXT);
"""
_UPSERT = """
INSERT INTO results VALUES (:path, :stamp, :status, :json, :row)
ON CONFLICT DO UPDATE SET stamp = :stamp, status = :status, json = :json, row = :row
"""


@contextmanager
def open_journal(out: Path, settings: Mapping[str, Any]) -> Iterator["Journal"]:
    """`settings` are what must not differ between the rows of one batch, each under the name the user knows it by."""
    if not (out / JOURNAL).exists() and any((out / name).exists() for name in (CSV, JSON_LINES)):
        raise CervixError(f"{out} holds reports but no {JOURNAL} to continue from. Choose another --out folder.")
    out.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(out / JOURNAL, timeout=1, isolation_level=None)) as database:
            database.executescript(_SCHEMA)
            journal = Journal(out, database)
            journal.require(settings)
            for leftover in [*out.glob(".partial-*"), *out.glob(f"{PDFS}/.partial-*")]:
                shutil.rmtree(leftover)
            yield journal
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise CervixError(f"Another run is writing to {out}. Wait for it, or choose another --out.") from error
        raise CervixError(f"Cannot write to {out} ({error}). Free some space and run the command again.") from error
    except sqlite3.DatabaseError as error:
        raise CervixError(f"{out / JOURNAL} is damaged ({error}). Choose another --out folder.") from error


class Journal:
    def __init__(self, out: Path, database: sqlite3.Connection) -> None:
        self.out, self.database = out, database

    def require(self, settings: Mapping[str, Any]) -> None:
        # Until a photograph has been read, as after a mistyped folder, there is nothing to mix with.
        if not self.database.execute("SELECT 1 FROM results WHERE status != 'error'").fetchone():
            self.database.executescript("DELETE FROM results; DELETE FROM settings")
        for name, setting in settings.items():
            value = json.dumps(setting, sort_keys=True)
            self.database.execute("INSERT OR IGNORE INTO settings VALUES (?, ?)", (name, value))
            if self.database.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone() != (value,):
                raise CervixError(
                    f"{self.out} holds a batch that differs in its {name}, and the two must not be mixed. "
                    "Repeat the earlier command to continue it, or choose another --out folder."
                )

    def to_do(self, paths: Iterable[str], pdf: bool) -> dict[str, str]:
        """Files that are new, changed, unread or without their PDF, each with its stamp as of now."""
        waiting: dict[bytes, str] = {}
        for path in paths:
            stamp, status = self._find(path, "stamp, status") or (None, None)
            if stamp != _stamp(path) or status == "error" or (pdf and not (self.out / _pdf_name(path)).exists()):
                waiting.setdefault(_key(path), path)
        # The user has dealt with an unreadable file by removing it.
        for (key,) in self.database.execute("SELECT path FROM results WHERE status = 'error'").fetchall():
            if key not in waiting and not os.path.lexists(key):
                self.database.execute("DELETE FROM results WHERE path = ?", (key,))
        return {path: _stamp(path) for path in waiting.values()}

    def add(self, path: str, stamp: str, result: Result) -> None:
        pdf = self.out / _pdf_name(path)
        if result.pdf:
            pdf.parent.mkdir(exist_ok=True)
            with atomic_write(pdf) as partial:
                partial.write_bytes(result.pdf)
        else:
            pdf.unlink(missing_ok=True)  # it shows what the file held before
        row = json.dumps(result.row | {"pdf": _pdf_name(path) if result.pdf else ""})
        values = {"path": _key(path), "stamp": stamp, "status": result.status, "json": result.json, "row": row}
        self.database.execute(_UPSERT, values)

    def forget_old_names(self) -> int:
        """Drop the rows that renamed files left behind. Returns how many other rows have lost their file."""
        # A name may be a woman's, and corrected. The file is known again by its size, date and report.
        gone, present = {}, set()
        for key, stamp, line in self.database.execute("SELECT path, stamp, json FROM results WHERE status != 'error'"):
            digest = hashlib.sha256(json.dumps(json.loads(line) | {"file": stamp}).encode()).digest()
            if os.path.lexists(key):
                present.add(digest)
            else:
                gone[key] = digest
        renamed = [key for key, digest in gone.items() if digest in present]
        for key in renamed:
            (self.out / _pdf_name(os.fsdecode(key))).unlink(missing_ok=True)
            self.database.execute("DELETE FROM results WHERE path = ?", (key,))
        return len(gone) - len(renamed)

    def status(self, path: str) -> str:
        return self._find(path, "status")[0]

    def json(self, path: str) -> str:
        return self._find(path, "json")[0]

    def write_json_lines(self) -> None:
        with atomic_write(self.out / JSON_LINES) as partial, partial.open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in self._all("json"))

    def write_csv(self) -> None:
        with atomic_write(self.out / CSV) as partial, partial.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.DictWriter(file, [*COLUMNS, "pdf"])
            writer.writeheader()
            writer.writerows(map(json.loads, self._all("row")))

    def _find(self, path: str, columns: str) -> Any:
        return self.database.execute(f"SELECT {columns} FROM results WHERE path = ?", (_key(path),)).fetchone()

    def _all(self, column: str) -> Iterator[str]:
        return (value for (value,) in self.database.execute(f"SELECT {column} FROM results ORDER BY rowid"))


def _key(path: str) -> bytes:
    """The same however the folder is spelled. Bytes, because a file's name need not be valid text."""
    folder, name = os.path.split(path)
    return os.fsencode(Path(folder).resolve() / name)


def _stamp(path: str) -> str:
    try:
        facts = Path(path).stat()
    except OSError:
        return ""
    return f"{facts.st_size} {facts.st_mtime_ns}"


def _pdf_name(path: str) -> str:
    stem = re.sub(r"\W+", "_", Path(path).stem)[:50]
    return f"{PDFS}/{stem}-{hashlib.sha256(_key(path)).hexdigest()[:12]}.pdf"
