"""Fourier measures of sharpness, on the cervix at a fixed scale."""

import numpy as np
from PIL import Image

from cervix_models.preprocessing import inner_ellipse

SCALE = 160  # px across the cervix, so that the file's pixel count does not decide
CUTOFF = 24  # cycles across the cervix that the high-pass box removes
FINE, COARSE = (24, 44), (6, 12)  # likewise, the bands that `focus_score` compares

_CYCLES = np.hypot(np.fft.fftfreq(2 * SCALE)[:, None], np.fft.rfftfreq(2 * SCALE)) * SCALE
_BANDS = [((low <= _CYCLES) & (high > _CYCLES))[:, : 2 * high] for low, high in (FINE, COARSE)]
_ON_CERVIX = inner_ellipse(SCALE)


def _spectrum(pixels: np.ndarray, columns: int | None = None) -> np.ndarray:
    """One axis at a time, to skip the columns that are not wanted."""
    grey = np.asarray(
        Image.fromarray(pixels).convert("L").resize((SCALE, SCALE), Image.Resampling.BILINEAR), np.float32
    )
    # Relative to brightness, or every dark or iodine-stained cervix would score as blurred.
    grey = grey * 128 / (grey.mean() + 16)
    # Mirroring removes the jump at the edges, which would count as detail.
    rows = np.fft.rfft(np.hstack([grey, grey[:, ::-1]]))[:, :columns]
    return np.fft.fft(np.vstack([rows, rows[::-1]]), axis=0)


def _magnitude(spectrum: np.ndarray) -> np.ndarray:
    return np.abs(np.fft.irfft(np.fft.ifft(spectrum, axis=0)[:SCALE], 2 * SCALE)[:, :SCALE])


def fine_detail(pixels: np.ndarray) -> np.ndarray:
    """Log magnitude, per pixel, of what a high-pass box filter leaves of a cervix crop."""
    spectrum = _spectrum(pixels)
    spectrum[: 2 * CUTOFF, : 2 * CUTOFF] = spectrum[1 - 2 * CUTOFF :, : 2 * CUTOFF] = 0
    return 20 * np.log10(_magnitude(spectrum) + 0.1)


def fft_score(pixels: np.ndarray) -> float:
    """The score of "Automated Image Clarity Detection for ... Colposcopy". Higher is sharper."""
    return float(fine_detail(pixels).mean())


def focus_score(pixels: np.ndarray) -> float:
    """Fine detail against coarse, in decibels, so that a smooth cervix does not pass for a soft photograph.

    It ignores the finest detail of all, which is mostly noise and changes whenever a file is saved again.
    """
    spectrum = _spectrum(pixels, 2 * FINE[1])
    fine, coarse = (_magnitude(spectrum[:, : band.shape[1]] * band)[_ON_CERVIX].mean() for band in _BANDS)
    return float(20 * np.log10(fine + 1e-3) - 10 * np.log10(coarse + 1e-3))
