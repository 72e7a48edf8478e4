"""Writes that either finish or leave nothing behind."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from cervix_models.base.errors import CervixError
from cervix_models.base.permissions import make_private


@contextmanager
def atomic_write(target: str | os.PathLike[str], private: bool = False) -> Iterator[Path]:
    """Yield a path at which to build a file or folder; it replaces `target` only if the block finishes.

    What holds a photograph or a patient's details must be `private`. Anything else keeps its forerunner's permissions.
    """
    target = Path(target).absolute()
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
        partial = Path(scratch, target.name)
        if private:
            make_private(Path(scratch))
        yield partial
        if private:
            make_private(partial)
        elif target.is_file() and partial.is_file():
            with suppress(OSError):  # a disk without permissions
                shutil.copymode(target, partial)
        if partial.is_dir() and target.is_dir():
            _swap_folders(partial, target)
        else:
            partial.replace(target)


def replaceable_folder(target: Path) -> Path:
    """Where `atomic_write` can put the folder that a user named. A link is followed: it may lead to another disk."""
    real = target.resolve()
    if os.path.ismount(real) or real == Path.cwd():
        what = "the working folder" if real == Path.cwd() else "the top of a disk"
        raise CervixError(f"{real} is {what}, which cannot be replaced whole. Give a new folder inside it.")
    return real


def keep_edited(target: Path) -> None:
    """Rename a table that is about to be written again. People keep their notes and decisions in it."""
    names = (target.with_stem(f"{target.stem}-edited-{number}") for number in count(1))
    kept = target.rename(next(path for path in names if not path.exists()))
    print(f"{target.name} had been edited, and is kept as {kept.name}.", file=sys.stderr)


def _swap_folders(new: Path, target: Path) -> None:
    old = target.rename(new.with_name(new.name + ".old"))
    try:
        new.rename(target)
    except BaseException:
        shutil.move(old, target)
        raise
