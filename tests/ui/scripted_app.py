"""Runs app.py on scripted stages, and logs every address that the process looks up or contacts."""

import runpy
import sys
from pathlib import Path

import numpy as np

NEGATIVE, POSITIVE = (640, 480), (700, 480)  # a picture's size decides its reading


def blur(photo):
    steps = np.diff(np.asarray(photo.image.convert("L"), int))
    return 0.05 if np.abs(steps).max() > 20 else 0.9


def screener():
    from tests.support import scripted_screener

    return scripted_screener(via_score=lambda photo: 0.8 if photo.size == POSITIVE else 0.1, blur_probability=blur)


def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        print("CONTACTED", arguments, flush=True)
    if event == "import" and arguments[0] in ("torch", "transformers", "ultralytics"):
        print("IMPORTED", arguments[0], flush=True)


if __name__ == "__main__":
    sys.addaudithook(watch)
    from cervix_models import Screener  # only now, so that what it imports is watched

    Screener.from_pretrained = lambda source: screener()
    runpy.run_path(str(Path(__file__).parents[2] / "app.py"), run_name="__main__")
