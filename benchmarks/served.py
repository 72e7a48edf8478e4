"""The app in a process of its own, and a browser with a film for a camera."""

import io
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
from PIL import Image
from playwright.sync_api import Browser, sync_playwright

APP = ("-m", "cervix_models", "app", "--port", "0", "--no-browser")


@dataclass(frozen=True)
class Served:
    url: str
    process: psutil.Process
    log: Path
    temporary: Path

    def leftovers(self) -> list[str]:
        """What lies in the app's temporary folder, and on Linux also what it holds open there without a name."""
        links = map(os.path.realpath, Path(f"/proc/{self.process.pid}/fd").glob("*"))
        held = [link for link in links if link.startswith(str(self.temporary))]
        return held + [str(path) for path in self.temporary.rglob("*") if path.is_file()]


@contextmanager
def served(folder: Path, arguments: Sequence[str] = APP, **variables: str) -> Iterator[Served]:
    """Run Python with `arguments` until the block ends. Its log and temporary folder go in `folder`."""
    log, temporary = folder / "app.log", folder.resolve() / "temporary"
    temporary.mkdir()
    environment = os.environ | {"TMPDIR": str(temporary)} | variables
    with log.open("w") as output:
        process = subprocess.Popen([sys.executable, *arguments], stdout=output, stderr=output, env=environment)
    try:
        deadline = time.monotonic() + 600  # a first start also builds the graph
        while not (address := re.search(r"Running on (\S+) ", log.read_text())):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The app did not start:\n{log.read_text()}")
            time.sleep(0.1)
        yield Served(address[1], psutil.Process(process.pid), log, temporary)
    finally:
        process.kill()
        process.wait()


@contextmanager
def chromium(folder: Path, frames: Iterable[Image.Image]) -> Iterator[Browser]:
    """Its camera plays `frames` in a loop, 30 a second."""
    film = io.BytesIO()
    for frame in frames:
        frame.save(film, "JPEG", quality=90)
    (folder / "film.mjpeg").write_bytes(film.getvalue())
    switches = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={folder / 'film.mjpeg'}",
    ]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium"), args=switches) as browser,
    ):
        yield browser
