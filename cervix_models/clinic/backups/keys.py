"""The recovery key. The clinic keeps only its public half, which can write a backup and cannot read one."""

from pathlib import Path

from pyrage import IdentityError, RecipientError
from pyrage.x25519 import Identity, Recipient

from cervix_models.base.errors import CervixError
from cervix_models.base.files import atomic_write
from cervix_models.clinic.store import write_private

PUBLIC_KEY = "backup-public-key.txt"  # not in the database, which may be what is damaged


def new_key() -> Identity:
    return Identity.generate()


def has_key(folder: Path) -> bool:
    return (folder / PUBLIC_KEY).exists()


def adopt(folder: Path, key: Identity) -> None:
    with atomic_write(folder / PUBLIC_KEY) as partial:
        write_private(partial, f"{key.to_public()}\n".encode())


def public_key(folder: Path) -> Recipient:
    try:
        return Recipient.from_str((folder / PUBLIC_KEY).read_text("ascii", "replace").strip())
    except FileNotFoundError as error:
        raise CervixError(
            f"Backups need a recovery key. Make it once, with: cervix clinic backup-key {folder}"
        ) from error
    except RecipientError as error:
        raise CervixError(f"{PUBLIC_KEY} is damaged. Run: cervix clinic backup-key {folder} --replace") from error


def parse(typed: str) -> Identity:
    try:
        return Identity.from_str("".join(typed.split()).upper())
    except IdentityError as error:
        raise CervixError("That is not a whole recovery key. It begins AGE-SECRET-KEY-1. Check each letter.") from error
