"""A batch's memory. Each result is committed to SQLite, under the file's path and a hash of its content."""

import hashlib
import json
import os
import re
import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cervix_models.base.errors import CervixError
from cervix_models.base.files import atomic_write
from cervix_models.base.permissions import make_private
from cervix_models.batch.inputs import Entry
from cervix_models.batch.results import Request, Result

JOURNAL, CSV, JSON_LINES, PDFS = "journal.sqlite", "reports.csv", "reports.jsonl", "pdf"
FORMAT = 2  # in format 1, a path had one row

# The exclusive lock keeps a second run out, and the system releases it however this one ends.
_OPENING = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"
_SCHEMA = f"""
BEGIN;
PRAGMA user_version = {FORMAT};
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE written (name TEXT PRIMARY KEY, digest TEXT);
CREATE TABLE results (
    path BLOB, digest TEXT, file_state TEXT, labels TEXT, woman TEXT, status TEXT, json TEXT, row TEXT,
    PRIMARY KEY (path, digest)
);
COMMIT;
"""
_UPSERT = """
INSERT INTO results VALUES (:path, :digest, '', :labels, :woman, :status, :json, :row)
ON CONFLICT DO UPDATE SET file_state = '', labels = :labels, woman = :woman, status = :status, json = :json, row = :row
"""


@dataclass(frozen=True)
class Record:
    entry: Entry
    file_state: str  # empty, or "replaced" or "removed" since it was read
    report: dict[str, Any]
    row: dict[str, str]


@contextmanager
def open_journal(out: Path, settings: Mapping[str, Any]) -> Iterator["Journal"]:
    """`settings` are what must not differ between the rows of one batch, each under the name the user knows it by."""
    if not (out / JOURNAL).exists() and any((out / name).exists() for name in (CSV, JSON_LINES)):
        raise CervixError(f"{out} holds reports but no {JOURNAL} to continue from. Choose another --out folder.")
    out.mkdir(parents=True, exist_ok=True)
    if not any(out.iterdir()):  # a folder that is used for other things keeps its permissions
        make_private(out)
    if not (out / JOURNAL).exists():
        (out / JOURNAL).touch(0o600)
        make_private(out / JOURNAL)
    try:
        with closing(sqlite3.connect(out / JOURNAL, timeout=1, isolation_level=None)) as database:
            database.executescript(_OPENING)
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                database.executescript(_SCHEMA)
            if database.execute("PRAGMA user_version").fetchone() != (FORMAT,):
                raise CervixError(f"{out} holds another release's batch, which stays as it is. Choose another --out.")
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

    def recall(self, entry: Entry, digest: str) -> Entry:
        """What a sheet once said of this photograph stands, if no sheet lists it now."""
        known = self._find(entry.path, digest, "labels")
        return Entry(entry.path, *json.loads(known[0])) if known and entry.listed_in is None else entry

    def reuse(self, entry: Entry, digest: str, request: Request) -> bool:
        """Bring this photograph's row up to date, if it has one that answers `request`."""
        status, line = self._find(entry.path, digest, "status, json") or ("error", "")
        if status == "error" or json.loads(line)["acetic"] != request.acetic:
            return False
        if request.pdf and not (self.out / _pdf_name(entry.path, digest)).exists():
            return False
        values = _identity(entry, digest)
        self._set_others_aside(values)
        self.database.execute(
            "UPDATE results SET file_state = '', labels = :labels, woman = :woman "
            "WHERE path = :path AND digest = :digest AND (file_state != '' OR labels != :labels)",
            values,
        )
        return True

    def add(self, entry: Entry, digest: str, result: Result) -> None:
        name = _pdf_name(entry.path, digest)
        pdf = self.out / name
        if result.pdf:
            if not pdf.parent.exists():
                pdf.parent.mkdir()
                make_private(pdf.parent)
            with atomic_write(pdf, private=True) as partial:
                partial.write_bytes(result.pdf)
        else:
            pdf.unlink(missing_ok=True)  # it shows the reading at another stage
        row = json.dumps(result.row | {"pdf": name if result.pdf else ""})
        values = _identity(entry, digest) | {"status": result.status, "json": result.json, "row": row}
        self._set_others_aside(values)
        self.database.execute(_UPSERT, values)

    def _set_others_aside(self, values: dict[str, Any]) -> None:
        """Cameras reuse names, so what this path held before may be another woman's."""
        self.database.execute(
            "UPDATE results SET file_state = iif(:digest = '', 'removed', 'replaced') "
            "WHERE path = :path AND digest != :digest AND file_state = ''",
            values,
        )

    def tidy(self, asked_for: set[bytes]) -> int:
        """Drop the rows that say nothing any more. Returns how many others have lost their file."""
        for (key,) in self.database.execute("SELECT path FROM results WHERE file_state = ''").fetchall():
            if key not in asked_for and not os.path.lexists(key):
                self.database.execute(
                    "UPDATE results SET file_state = 'removed' WHERE path = ? AND file_state = ''", (key,)
                )
        # A mistyped name, or a renamed file's old one: that may be a woman's name, and corrected.
        spent = self.database.execute(
            "SELECT path, digest FROM results WHERE file_state != '' AND (digest = '' OR digest IN "
            "(SELECT digest FROM results WHERE file_state = '' AND status != 'error'))"
        )
        for key, digest in spent.fetchall():
            (self.out / _pdf_name(os.fsdecode(key), digest)).unlink(missing_ok=True)
            self.database.execute("DELETE FROM results WHERE path = ? AND digest = ?", (key, digest))
        return self.database.execute("SELECT count(*) FROM results WHERE file_state != ''").fetchone()[0]

    def current(self, path: str) -> Record:
        return next(self._records("WHERE path = ? AND file_state = ''", key_of(path)))

    def records(self) -> Iterator[Record]:
        return self._records("ORDER BY rowid")

    def records_by_woman(self) -> Iterator[Record]:
        return self._records("WHERE woman IS NOT NULL ORDER BY min(rowid) OVER (PARTITION BY woman), rowid")

    def written(self, name: str) -> str | None:
        """The hash that a table had when this batch last wrote it."""
        return self.database.execute("SELECT max(digest) FROM written WHERE name = ?", (name,)).fetchone()[0]

    def note_written(self, name: str, digest: str) -> None:
        self.database.execute("REPLACE INTO written VALUES (?, ?)", (name, digest))

    def _records(self, clause: str, *values: Any) -> Iterator[Record]:
        query = f"SELECT labels, file_state, json, row FROM results {clause}"
        for labels, file_state, line, row in self.database.execute(query, values):
            report = json.loads(line)
            yield Record(Entry(report["file"], *json.loads(labels)), file_state, report, json.loads(row))

    def _find(self, path: str, digest: str, columns: str) -> Any:
        query = f"SELECT {columns} FROM results WHERE path = ? AND digest = ?"
        return self.database.execute(query, (key_of(path), digest)).fetchone()


def digest_of(data: bytes | None) -> str:
    """Size and date would not do: a camera whose clock was never set can repeat both."""
    return "" if data is None else hashlib.sha256(data).hexdigest()


def key_of(path: str) -> bytes:
    """The same however the folder is spelled. Bytes, because a file's name need not be valid text."""
    folder, name = os.path.split(path)
    return os.fsencode(Path(os.path.realpath(folder), name))


def _identity(entry: Entry, digest: str) -> dict[str, Any]:
    labels = json.dumps([entry.stage, entry.patient, entry.listed_in])
    woman = json.dumps(entry.woman) if entry.woman else None
    return {"path": key_of(entry.path), "digest": digest, "labels": labels, "woman": woman}


def _pdf_name(path: str, digest: str) -> str:
    stem = re.sub(r"\W+", "_", Path(path).stem)[:50]
    return f"{PDFS}/{stem}-{hashlib.sha256(key_of(path) + digest.encode()).hexdigest()[:12]}.pdf"
