"""The Fourier score of "Automated Image Clarity Detection for ... Colposcopy", on the cervix at a fixed scale."""

import numpy as np
from PIL import Image

SCALE = 160  # px across the cervix, so that the file's pixel count does not decide
CUTOFF = 24  # cycles across the cervix that the high-pass box removes


def fine_detail(pixels: np.ndarray) -> np.ndarray:
    """Log magnitude, per pixel, of what a high-pass box filter leaves of a cervix crop."""
    grey = np.asarray(
        Image.fromarray(pixels).convert("L").resize((SCALE, SCALE), Image.Resampling.BILINEAR), np.float32
    )
    # Mirroring removes the jump at the edges, which would count as detail.
    tiled = np.pad(grey, (0, SCALE), mode="symmetric")
    spectrum = np.fft.rfft2(tiled)
    spectrum[: 2 * CUTOFF, : 2 * CUTOFF] = spectrum[1 - 2 * CUTOFF :, : 2 * CUTOFF] = 0
    detail = np.abs(np.fft.irfft2(spectrum)[:SCALE, :SCALE])
    # Relative to brightness, or every dark or iodine-stained cervix would score as blurred.
    return 20 * np.log10(detail * 128 / (grey.mean() + 16) + 0.1)


def fft_score(pixels: np.ndarray) -> float:
    """Higher is sharper."""
    return float(fine_detail(pixels).mean())
