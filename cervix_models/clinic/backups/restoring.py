"""Reading a backup of either format. Those of format 1 are not encrypted."""

import re
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import pyrage
from pyrage.x25519 import Identity
from sqlalchemy import delete

from cervix_models.base.errors import CervixError
from cervix_models.base.permissions import make_private
from cervix_models.clinic.backups import keys
from cervix_models.clinic.backups.checking import check_database, is_sound_photograph
from cervix_models.clinic.backups.writing import DAMAGED_DATABASE, ENCRYPTED, FAULTS
from cervix_models.clinic.store import DATABASE, PHOTOGRAPHS, Store, require_empty, sync_folder, write_private
from cervix_models.clinic.tables import SignIn

UNFINISHED = "unfinished-restore"
PHOTOGRAPH = re.compile(rf"{PHOTOGRAPHS}/([0-9a-f]{{32}}\.jpg)")


class Archive:
    def __init__(self, file: ZipFile, ask_key: Callable[[], str]) -> None:
        self.file = file
        self.members = {name.removesuffix(ENCRYPTED): name for name in file.namelist()}
        if not self.members.keys() & {DATABASE, DAMAGED_DATABASE}:
            raise BadZipFile
        self.key: Identity | None = keys.parse(ask_key()) if FAULTS in self.members else None
        if self.key and all(self.read(name) is None for name in (FAULTS, DATABASE)):
            raise CervixError("That recovery key does not open this backup. Try the clinic's earlier key, if any.")

    def read(self, name: str) -> bytes | None:
        """None if it is absent or damaged."""
        try:
            content = self.file.read(self.members[name])
            return pyrage.decrypt(content, [self.key]) if self.key else content
        except (KeyError, BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error, pyrage.DecryptError):
            return None


def restore(backup: Path, folder: Path, ask_key: Callable[[], str]) -> list[str]:
    """Into a new or empty folder, which may be a link or a disk of its own. Returns what is not sound."""
    if folder.is_symlink() and not folder.exists():
        raise CervixError(f"{folder} links to {folder.readlink()}, which is not there. Connect that disk first.")
    staging, existed = folder / UNFINISHED, folder.exists()
    if staging.is_dir() and not (folder / DATABASE).exists():  # left by a restore that was killed
        _clear(folder)
    require_empty(folder)
    try:
        with ZipFile(backup) as file:
            archive = Archive(file, ask_key)
            folder.mkdir(0o700, parents=True, exist_ok=True)
            make_private(folder)
            try:
                staging.mkdir(0o700)
                faults = _unpack(archive, staging)
                # The database goes last: without it, the folder is not taken for a clinic.
                for path in sorted(staging.iterdir(), key=lambda path: path.name == DATABASE):
                    path.rename(folder / path.name)
            except BaseException:
                _clear(folder)
                if not existed:
                    folder.rmdir()
                raise
    except BadZipFile as error:
        raise CervixError(f"{backup} is damaged or is not a clinic's backup. Try another copy.") from error
    staging.rmdir()
    sync_folder(folder)
    return faults


def _unpack(archive: Archive, folder: Path) -> list[str]:
    found = archive.read(DATABASE) or b""
    records = check_database(found)
    faults = list(dict.fromkeys((archive.read(FAULTS) or b"").decode().splitlines() + records.faults))
    if damaged := archive.read(DAMAGED_DATABASE) or (records.faults and found):
        write_private(folder / DAMAGED_DATABASE, damaged)
    if archive.key:
        keys.adopt(folder, archive.key)

    (folder / PHOTOGRAPHS).mkdir(0o700)
    present = {match[1] for name in archive.members if (match := PHOTOGRAPH.fullmatch(name))}
    for name in sorted(present | records.digests.keys() if faults else records.digests):
        content = archive.read(f"{PHOTOGRAPHS}/{name}") if name in present else None
        if content and is_sound_photograph(content, records.digests.get(name)):
            write_private(folder / PHOTOGRAPHS / name, content)
        else:
            faults.append(f"the photograph {name} is {'damaged' if name in present else 'missing'}")
    sync_folder(folder / PHOTOGRAPHS)

    if records.database:
        write_private(folder / DATABASE, records.database)
        store = Store(folder)
        try:
            with store.work() as work:
                work.session.execute(delete(SignIn))
                work.log("restored")
        finally:
            store.engine.dispose()
    return faults


def _clear(folder: Path) -> None:
    """Only what a restore makes."""
    for name in (DAMAGED_DATABASE, keys.PUBLIC_KEY):
        (folder / name).unlink(missing_ok=True)
    for name in (PHOTOGRAPHS, "pending", UNFINISHED):
        shutil.rmtree(folder / name, ignore_errors=True)
