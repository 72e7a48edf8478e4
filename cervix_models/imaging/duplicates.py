"""Near-duplicates: one picture resized, saved again, brightened, turned or mirrored, or shot twice without moving."""

import numpy as np
from PIL import Image
from scipy.fft import dctn
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cervix_models.preprocessing import crop

ALIKE = 0.8  # correlation of two fingerprints

_MIDDLE = (0.15, 0.15, 0.85, 0.85)  # the edges hold what a camera's pictures share: vignette, speculum, timer
_WAVES = np.arange(12)
_FREQUENCY = np.hypot(_WAVES, _WAVES[:, None])
# Every cervix is a bright disc, so the broadest waves say little. The weight evens out the rest.
_WEIGHT = np.where(_FREQUENCY < 3, 0, _FREQUENCY**1.5)
_MIRROR = (-1) ** _WAVES


def fingerprint(image: Image.Image) -> np.ndarray:
    """The picture's coarse cosine transform, at unit length. That of a blank picture matches nothing."""
    grey = crop(image, _MIDDLE, 32).mean(2)
    waves = dctn(grey, norm="ortho")[: len(_WAVES), : len(_WAVES)] * _WEIGHT
    return (waves / max(float(np.linalg.norm(waves)), 100)).astype(np.float32)


def duplicate_sets(fingerprints: np.ndarray) -> np.ndarray:
    """For each picture, a number that it shares with its near-duplicates and theirs."""
    count = len(fingerprints)
    flat, pairs = fingerprints.reshape(count, -1), []
    for turned in (fingerprints, fingerprints.swapaxes(1, 2)):
        for signs in (1, _MIRROR, _MIRROR[:, None], _MIRROR * _MIRROR[:, None]):
            view = (turned * signs).astype(np.float32).reshape(count, -1)
            for start in range(0, count, 256):
                pairs.append(start + np.argwhere(view[start : start + 256] @ flat[start:].T >= ALIKE))
    first, second = np.concatenate(pairs).T
    return connected_components(coo_array((np.ones(len(first)), (first, second)), (count, count)), directed=False)[1]
