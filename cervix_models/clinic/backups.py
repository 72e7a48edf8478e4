"""A whole clinic as one ZIP file, and back."""

import os
import re
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import cast
from zipfile import BadZipFile, ZipFile

from sqlalchemy import delete, select

from cervix_models.base.errors import CervixError
from cervix_models.base.files import atomic_write
from cervix_models.clinic.store import DATABASE, PHOTOGRAPHS, Store, Work, require_empty, write_private
from cervix_models.clinic.tables import Photograph, SignIn


def back_up(store: Store, target: Path) -> list[str]:
    """Safe while the clinic is in use. Returns the photographs that the clinic's folder has lost."""
    with atomic_write(target) as partial:
        partial.touch(0o600)
        with partial.open("wb") as file:
            with ZipFile(file, "w", strict_timestamps=False) as archive:
                with store.work() as work:
                    early = _files(work)
                # A photograph never changes, so nearly all can be copied without holding up the clinic.
                copied = _copy(store, early, archive)
                with store.work() as work:
                    needed = _files(work)
                    copied |= _copy(store, needed - copied, archive)
                    database = cast(sqlite3.Connection, work.session.connection().connection.driver_connection)
                    archive.writestr(DATABASE, database.serialize())
                    work.log("backed up")
            file.flush()
            os.fsync(file.fileno())
    return sorted(needed - copied)


def restore(backup: Path, folder: Path) -> list[str]:
    """Into a new or empty folder, so that nothing is overwritten. Returns the photographs that the backup lacks."""
    require_empty(folder)
    try:
        with ZipFile(backup) as archive, atomic_write(folder) as partial:
            partial.mkdir(0o700)
            write_private(partial / DATABASE, archive.read(DATABASE))
            store = Store(partial)
            try:
                with store.work() as work:
                    needed, members = _files(work), set(archive.namelist())
                    present = {name for name in needed if f"{PHOTOGRAPHS}/{name}" in members}
                    for name in present:
                        if not re.fullmatch(r"[0-9a-f]{32}\.jpg", name):
                            raise BadZipFile(name)
                        write_private(store.photographs / name, archive.read(f"{PHOTOGRAPHS}/{name}"))
                    work.session.execute(delete(SignIn))
                    work.log("restored")
            finally:
                store.engine.dispose()
    except (BadZipFile, KeyError) as error:
        raise CervixError(f"{backup} is damaged or is not a clinic's backup. Try another copy.") from error
    return sorted(needed - present)


def _files(work: Work) -> set[str]:
    return set(work.session.scalars(select(Photograph.file)))


def _copy(store: Store, names: set[str], archive: ZipFile) -> set[str]:
    copied = set()
    for name in names:
        with suppress(FileNotFoundError):
            archive.write(store.photographs / name, f"{PHOTOGRAPHS}/{name}")
            copied.add(name)
    return copied
