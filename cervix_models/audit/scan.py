"""One pass of the networks over each photograph, keeping a few numbers and no pixels."""

import hashlib
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from cervix_models.imaging.duplicates import fingerprint
from cervix_models.photos.reading import read_photo
from cervix_models.photos.refusals import PhotoError
from cervix_models.runtime.cores import map_on_cores
from cervix_models.screening.decisions import decide
from cervix_models.screening.screener import Screener

_COLUMNS = [
    "status",
    "faults",
    "advice",
    "blur_probability",
    "short_side",
    "stain",
    "known_camera",
    "camera_features",
    "fingerprint",
    "pixels",
]


def scan(screener: Screener, paths: pd.Series) -> pd.DataFrame:
    files = list(dict.fromkeys(paths))
    rows = tqdm(map_on_cores(partial(_examine, screener), files), total=len(files), unit="photo", mininterval=1)
    found = dict(zip(files, rows, strict=True))
    return pd.DataFrame([found[path] for path in paths], paths.index, _COLUMNS)


def _examine(screener: Screener, path: str) -> dict[str, Any]:
    try:
        photo = read_photo(path)
    except PhotoError as error:
        return {"status": "error", "faults": error.code, "advice": str(error)}
    numbers = screener.measure(photo)
    report = decide(photo, numbers, screener.configs, None)
    faults = [] if report.status == "ok" else [each for each in report.reasons if each.code != "refer_if_suspicious"]
    row = {
        "status": report.status,
        "faults": " ".join(fault.code for fault in faults),
        "advice": " ".join(fault.message for fault in faults),
    }
    if report.quality is None:
        return row
    return row | {
        "blur_probability": report.quality.blur_probability,
        "short_side": min(photo.size),
        "stain": report.quality.stage,
        "known_camera": report.device and (report.device.name if report.device.familiar else "Unfamiliar"),
        "camera_features": np.array(numbers["camera_features"], np.float32).ravel(),
        "fingerprint": fingerprint(photo.image),
        "pixels": hashlib.sha256(repr(photo.size).encode() + photo.image.tobytes()).hexdigest(),
    }
