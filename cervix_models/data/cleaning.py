"""Rows that must not be used, which only their pixels can show."""

import logging

import numpy as np
import pandas as pd
from tqdm import tqdm

from cervix_models.imaging.duplicates import duplicate_sets, fingerprint
from cervix_models.photos.reading import read_photo
from cervix_models.photos.refusals import PhotoError

log = logging.getLogger("cervix_models")


def readable(rows: pd.DataFrame) -> pd.DataFrame:
    """Without the files that the app would refuse to decode, each of which is named."""
    looks = {}
    for index, path in tqdm(rows.path.items(), "checking", len(rows), leave=False, mininterval=2):
        try:
            image = read_photo(path).image
        except PhotoError as error:
            log.warning("Left out %s: %s", path, error)
        else:
            red, green, _ = np.asarray(image.reduce(16)).mean((0, 1))
            looks[index] = {"fingerprint": fingerprint(image), "greenish": green > red}
    return rows.loc[list(looks)].join(pd.DataFrame(list(looks.values()), list(looks), ["fingerprint", "greenish"]))


def without_leaks(rows: pd.DataFrame) -> pd.DataFrame:
    """Without the training rows that are near-duplicates of held-out ones, whatever the `patient` column says."""
    training = rows.split == "train"
    leaks = training & (~training).groupby(duplicate_sets(np.stack(list(rows.fingerprint)))).transform("any")
    if leaks.any():
        log.warning("Left out %d training photographs that repeat a validation or test photograph.", leaks.sum())
    return rows[~leaks].drop(columns="fingerprint")
