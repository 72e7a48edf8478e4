"""Scripted models for other processes: run it as the `cervix` command, or preload it on a Dask worker."""

import json
import os
import sys
import time
from pathlib import Path

from cervix_models import Screener
from cervix_models.cli import main
from tests.support import scripted_screener


def score(photo):
    """Differs between drawings, so that a result given to the wrong file shows."""
    if log := os.environ.get("SCRIPTED_LOG"):
        with Path(log).open("a") as file:
            file.write(f"{os.getpid()}\n")
        time.sleep(0.01)
    return photo.image.getpixel((photo.image.width // 3, photo.image.height // 2))[0] / 1000


def from_pretrained(source=None):
    screener = scripted_screener(via_score=score)
    if source:
        screener.hashes = screener.hashes | json.loads(Path(source, "via/config.json").read_text())
    return screener


def dask_setup(worker):
    Screener.from_pretrained = from_pretrained


if __name__ == "__main__":
    Screener.from_pretrained = from_pretrained
    sys.exit(main())
