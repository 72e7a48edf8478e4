"""Writes that either finish or leave nothing behind."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_write(target: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path at which to build a file or folder; it replaces `target` only if the block finishes."""
    target = Path(target).absolute()
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
        partial = Path(scratch, target.name)
        yield partial
        if partial.is_dir() and target.is_dir():
            _swap_folders(partial, target)
        else:
            partial.replace(target)


def _swap_folders(new: Path, target: Path) -> None:
    old = target.rename(new.with_name(new.name + ".old"))
    try:
        new.rename(target)
    except BaseException:
        shutil.move(old, target)
        raise
