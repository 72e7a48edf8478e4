"""Photographs within a picture: several in a collage, or one in a screenshot.

Nothing in the body is straight to the pixel, so such an edge is a seam.
"""

from itertools import pairwise

import numpy as np
from PIL import Image

from cervix_models.preprocessing import WHOLE_FRAME, Box

LINES = 64  # sampled across each direction
LONGEST = 512  # samples along a line
SEAM = 0.6  # mean log ratio of the step across a line to the steps beside it
NOISE = 6  # levels, summed over the channels
NARROWEST = 0.15  # of the picture, for a panel to count
MIDDLE = 0.4, 0.6  # where a thin line parts two photographs. Further out, it may be the speculum's edge.


def count_panels(image: Image.Image) -> int:
    """How many photographs of tissue lie side by side, or one above another."""
    return max(_count(_lines(image, WHOLE_FRAME, axis)) for axis in (0, 1))


def photograph_within(image: Image.Image) -> Box:
    """The picture without any borders, captions or rest of a screenshot."""
    frame = list(WHOLE_FRAME)
    for axis in (1, 0):
        within = frame[0], frame[1], frame[2], frame[3]
        sampled = _lines(image, within, axis)
        if len(panels := _panels(sampled, _steps(sampled))) == 1 and panels[0] != (0, 1):
            lines = _lines(image, within, axis, image.size[axis])
            frame[axis], frame[axis + 2] = (_to_the_pixel(lines, edge) for edge in panels[0])
    return frame[0], frame[1], frame[2], frame[3]


def _to_the_pixel(lines: np.ndarray, edge: float) -> float:
    if edge in (0, 1):
        return edge
    start = max(round(edge * lines.shape[1]) - 5, 0)
    steps = np.abs(np.diff(lines[:, start : start + 10], axis=1)).sum((0, 2))
    return (start + 1 + int(steps.argmax())) / lines.shape[1]


def _lines(image: Image.Image, frame: Box, axis: int, longest: int = LONGEST) -> np.ndarray:
    """Lines across the frame (axis 0) or down it."""
    x0, y0, x1, y1 = np.multiply(frame, image.size * 2)
    length = min(image.size[axis], longest)
    sampled = image.resize((LINES, length) if axis else (length, LINES), Image.Resampling.NEAREST, (x0, y0, x1, y1))
    return np.asarray(sampled, np.int16).swapaxes(0, axis)


def _count(lines: np.ndarray) -> int:
    steps = _steps(lines)
    return max(len(_panels(lines, steps)), 1 + _is_parted(lines, steps))


def _panels(lines: np.ndarray, steps: np.ndarray) -> list[tuple[float, float]]:
    """Where each photograph of tissue starts and ends. Without any, the whole counts as one."""
    length, seams = lines.shape[1], _seams(steps, 2)
    wide = [(start, end) for start, end in pairwise([0, *seams, length]) if NARROWEST <= (end - start) / length < 1]
    return [(start / length, end / length) for start, end in wide if _is_tissue(lines[:, start:end])] or [(0.0, 1.0)]


def _is_parted(lines: np.ndarray, steps: np.ndarray) -> bool:
    """By a line so thin that each of its edges hides the other from `_panels`."""
    central = (seam for seam in _seams(steps, 4) if MIDDLE[0] <= seam / lines.shape[1] <= MIDDLE[1])
    return any(_is_tissue(lines[:, :seam]) and _is_tissue(lines[:, seam:]) for seam in central)


def _steps(lines: np.ndarray) -> np.ndarray:
    """Two samples long, since resizing smears a seam."""
    red, green, blue = np.abs(lines[:, 2:] - lines[:, :-2]).transpose(2, 0, 1)
    return np.log(red + green + blue + np.float32(NOISE)).mean(0)


def _seams(steps: np.ndarray, apart: int) -> list[int]:
    """Where a step outdoes those `apart` samples away."""
    if len(steps) <= 2 * apart:
        return []
    strength = steps[apart:-apart] - np.maximum(steps[: -2 * apart], steps[2 * apart :])
    strength -= np.quantile(strength, 0.95)  # the edges of JPEG blocks are straight too, but everywhere
    return (np.flatnonzero(strength > SEAM) + apart + 1).tolist()


def _is_tissue(panel: np.ndarray) -> bool:
    """Much of it is reddish, and not in one flat colour."""
    red, green = panel[..., 0], panel[..., 1]
    reddish = (red > 50) & (red > 1.1 * green)
    return bool(reddish.mean() > 0.12 and np.ptp(np.quantile(green[reddish], [0.25, 0.75])) > 4)
