"""Several photographs pasted into one picture, as a before-and-after collage is."""

from itertools import pairwise

import numpy as np
from PIL import Image

LINES = 64  # sampled across each direction
LONGEST = 512  # samples along a line
SEAM = 0.6  # mean log ratio of the step across a line to the steps beside it
NOISE = 6  # levels, summed over the channels
NARROWEST = 0.15  # of the picture, for a panel to count


def count_panels(image: Image.Image) -> int:
    """How many photographs of tissue lie side by side, or one above another.

    Nothing in the body is straight to the pixel, so such an edge is a seam. Borders, captions and the rest of a
    screenshot make seams too, but are not tissue.
    """
    across = image.resize((min(image.width, LONGEST), LINES), Image.Resampling.NEAREST)
    down = image.resize((LINES, min(image.height, LONGEST)), Image.Resampling.NEAREST)
    return max(_panels(np.asarray(across, np.int16)), _panels(np.asarray(down, np.int16).swapaxes(0, 1)))


def _panels(lines: np.ndarray) -> int:
    cuts = [0, *np.flatnonzero(_seam_strength(lines) > SEAM) + 3, lines.shape[1]]
    wide = [(start, end) for start, end in pairwise(cuts) if end - start >= NARROWEST * lines.shape[1]]
    return 1 if len(wide) < 2 else max(sum(_is_tissue(lines[:, start:end]) for start, end in wide), 1)


def _seam_strength(lines: np.ndarray) -> np.ndarray:
    """Steps are two samples long, since resizing smears a seam."""
    red, green, blue = np.abs(lines[:, 2:] - lines[:, :-2]).transpose(2, 0, 1)
    steps = np.log(red + green + blue + np.float32(NOISE)).mean(0)
    strength = steps[2:-2] - np.maximum(steps[:-4], steps[4:])
    return strength - np.quantile(strength, 0.95)  # the edges of JPEG blocks are straight too, but everywhere


def _is_tissue(panel: np.ndarray) -> bool:
    """Much of it is reddish, and not in one flat colour."""
    red, green = panel[..., 0], panel[..., 1]
    reddish = (red > 50) & (red > 1.1 * green)
    return bool(reddish.mean() > 0.12 and np.ptp(np.quantile(green[reddish], [0.25, 0.75])) > 4)
