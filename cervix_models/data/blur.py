"""Blur labels: Fourier pseudo-labels for real photographs, and lens and shake kernels for synthetic ones."""

from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image

from cervix_models.data.augment import Rng, log_uniform, resense
from cervix_models.imaging.sharpness import fft_score
from cervix_models.photos.photo import Photo
from cervix_models.preprocessing import Box, crop

# Fourier scores between the two mix smooth, sharp cervices with soft ones, so they teach neither class.
BLURRY_BELOW = -6.3
CLEAR_ABOVE = -4.0
# Spread of a kernel as a share of the cervix's width. From 1%, a lesion's margin is lost.
SPREAD = (0.01, 0.03)

Kernel = Callable[[float, Rng], np.ndarray]


def label_score(image: Image.Image, box: Box) -> float:
    """The Fourier score, on the crop that its two limits were set for."""
    return fft_score(crop(image, box, 224, 0.04))


def _grid(spread: float) -> np.ndarray:
    reach = int(3 * spread) + 2
    return np.mgrid[-reach : reach + 1, -reach : reach + 1]


def _trail(points: np.ndarray, spread: float) -> np.ndarray:
    """The kernel of a camera that moved along `points`."""
    points = points - points.mean(0)
    points *= 1.4 * spread / np.sqrt((points**2).sum(1).mean())
    reach = int(np.abs(points).max()) + 2
    edges = np.arange(-reach, reach + 2) - 0.5
    return np.histogram2d(points[:, 0], points[:, 1], [edges, edges])[0]


def gaussian(spread: float, rng: Rng) -> np.ndarray:
    return np.exp(-(_grid(spread) ** 2).sum(0) / (2 * spread**2))


def defocus(spread: float, rng: Rng) -> np.ndarray:
    return (2 * spread + 0.5 - np.hypot(*_grid(spread))).clip(0, 1)


def straight_motion(spread: float, rng: Rng) -> np.ndarray:
    return _trail(np.outer(np.linspace(0, 1, 200), rng.normal(size=2)), spread)


def curved_motion(spread: float, rng: Rng) -> np.ndarray:
    time = np.linspace(-1, 1, 200)[:, None]
    return _trail(np.hstack([time, time**2, time**3]) @ rng.normal(size=(3, 2)), spread)


def ghosting(spread: float, rng: Rng) -> np.ndarray:
    """Several sharp copies on top of each other: fine detail survives, but nothing can be read."""
    return _trail(rng.uniform(size=(rng.integers(3, 40), 2)), spread)


def square_aperture(spread: float, rng: Rng) -> np.ndarray:
    return (1.73 * spread + 0.5 - np.abs(_grid(spread)).max(0)).clip(0, 1)


def ring_aperture(spread: float, rng: Rng) -> np.ndarray:
    return (1 - np.abs(np.hypot(*_grid(spread)) - 1.41 * spread)).clip(0, 1)


def hand_shake(spread: float, rng: Rng) -> np.ndarray:
    return _trail(rng.normal(size=(200, 2)).cumsum(0), spread)


TRAINING_KERNELS: list[Kernel] = [gaussian, defocus, straight_motion, curved_motion, ghosting, ghosting]
UNSEEN_KERNELS: list[Kernel] = [square_aperture, ring_aperture, hand_shake]


def blur(pixels: np.ndarray, cervix_width: float, rng: Rng, kernels: list[Kernel]) -> np.ndarray:
    kernel = kernels[rng.integers(len(kernels))](cervix_width * log_uniform(rng, *SPREAD), rng)
    light = np.linspace(0, 1, 256, dtype=np.float32) ** 2
    # Clipped highlights were brighter than white, which is why a real lens spreads them into discs.
    light[245:] *= np.linspace(1, log_uniform(rng, 1, 3), 11)
    spread = cv2.filter2D(cv2.LUT(pixels, light), -1, (kernel / kernel.sum()).astype(np.float32))
    return (255 * np.sqrt(spread.clip(0, 1))).round().astype(np.uint8)


def blurred_photo(photo: Photo, box: Box, rng: Rng, kernels: list[Kernel]) -> Photo:
    width = np.sqrt((box[2] - box[0]) * photo.image.width * (box[3] - box[1]) * photo.image.height)
    return Photo(Image.fromarray(resense(blur(np.asarray(photo.image), width, rng, kernels), rng)), photo.size)
