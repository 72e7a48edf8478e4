"""Random changes of viewpoint, colour, focus and sensor that leave the labels true."""

import cv2
import numpy as np

Rng = np.random.Generator


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def recolour(pixels: np.ndarray, rng: Rng, strength: float = 1.0) -> np.ndarray:
    """Another camera's white balance, saturation, exposure, contrast and tone curve."""
    saturation = np.exp(rng.uniform(-0.45, 0.35) * strength)
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.59, 0.11])
    mix = mix * np.exp(rng.normal(0, 0.08 * strength, (3, 1)) + rng.uniform(-0.4, 0.15) * strength)
    contrast = np.exp(rng.uniform(-0.45, 0.25) * strength)
    offset = (1 - contrast) * mix @ np.array(cv2.mean(pixels)[:3])
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.3, 0.3) * strength)
    return cv2.LUT(cv2.transform(pixels, np.c_[contrast * mix, offset]), curve.round().astype(np.uint8))


def resense(pixels: np.ndarray, rng: Rng) -> np.ndarray:
    """Another sensor's noise and another file's compression."""
    if rng.random() < 0.4:
        noise = rng.standard_normal((*pixels.shape[:2], 1), np.float32) * rng.uniform(0.5, 4)
        pixels = (pixels + noise + 0.5).clip(0, 255).astype(np.uint8)
    return _compress(pixels, int(rng.integers(50, 96))) if rng.random() < 0.5 else pixels


def soften(pixels: np.ndarray, rng: Rng) -> np.ndarray:
    """As a phone or a scanned print would show it: still readable, but without the finest detail."""
    side = round(len(pixels) * rng.uniform(0.4, 0.7))
    small = cv2.GaussianBlur(cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA), (0, 0), 0.6)
    return cv2.resize(cv2.medianBlur(small, 3) if rng.random() < 0.5 else small, pixels.shape[:2])


def _compress(pixels: np.ndarray, quality: int) -> np.ndarray:
    _, stream = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(stream, cv2.IMREAD_COLOR_RGB))


def blur_surroundings(pixels: np.ndarray, box: np.ndarray, sigma: float) -> np.ndarray:
    """A square picture, blurred outside the ellipse that fits `box`."""
    side = len(pixels)
    centre, radius = (box[:2] + box[2:]) / 2 * side, (box[2:] - box[:2]) / 2 * side
    y, x = np.ogrid[:side, :side]
    distance = np.hypot((x - centre[0]) / radius[0], (y - centre[1]) / radius[1])
    outside = ((distance - 0.9) / 0.2).clip(0, 1).astype(np.float32)
    return cv2.blendLinear(cv2.GaussianBlur(pixels, (0, 0), sigma), pixels, outside, 1 - outside)


def restyle(pixels: np.ndarray, rng: Rng) -> np.ndarray:
    """The same crop through another lens, lamp and camera."""
    return resense(recolour(_relight(_refocus(pixels, rng), rng), rng), rng)


def _refocus(pixels: np.ndarray, rng: Rng) -> np.ndarray:
    """Colposcopes sharpen and phones are soft. Each is made to look like the other, so neither look means disease."""
    chance = rng.random()
    if chance < 0.1:
        return cv2.medianBlur(pixels, 3)  # also wipes out specks of glare
    if chance < 0.25:
        return cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.5, 1))
    if chance > 0.7:
        amount = rng.uniform(0.3, 1.5)
        return cv2.addWeighted(pixels, 1 + amount, cv2.GaussianBlur(pixels, (0, 0), 1.5), -amount, 0)
    return pixels


def _relight(pixels: np.ndarray, rng: Rng) -> np.ndarray:
    """An uneven lamp, whose bright patch must not pass for acetowhite."""
    if rng.random() < 0.5:
        return pixels
    light = cv2.resize(
        np.exp(rng.normal(-0.03, 0.15, (3, 3))).astype(np.float32), pixels.shape[:2], interpolation=cv2.INTER_CUBIC
    )
    return (pixels * light[..., None]).clip(0, 255).astype(np.uint8)
