"""Files that only their owner may read."""

import logging
import os
import platform
import subprocess
from functools import cache
from pathlib import Path


def make_private(path: Path) -> None:
    """Close a file or folder to the computer's other users. On Windows, what is later made in it follows."""
    try:
        if platform.system() == "Windows":  # where chmod only sets the read-only flag
            rights = "(OI)(CI)F" if path.is_dir() else "F"
            _run("icacls", str(path.absolute()), "/inheritance:r", "/grant:r", f"*{_user_sid()}:{rights}")
        else:
            path.chmod(0o700 if path.is_dir() else 0o600)
    except (OSError, subprocess.CalledProcessError):
        _warn_once()


@cache
def _warn_once() -> None:
    logging.getLogger("cervix_models").warning("This disk has no permissions: whoever holds it can read the files.")


@cache
def _user_sid() -> str:
    return _run("whoami", "/user", "/fo", "csv", "/nh").rpartition(b",")[2].strip(b'"\r\n').decode()


def _run(program: str, *arguments: str) -> bytes:
    # By its whole path, since Windows looks in the current folder first.
    executable = Path(os.environ["SYSTEMROOT"], "System32", f"{program}.exe")
    return subprocess.run([executable, *arguments], check=True, capture_output=True).stdout
