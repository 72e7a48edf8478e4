"""From a crop to the region that is measured: remove reflections, find the cervix, zoom in."""

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.color import rgb2lab
from sklearn.mixture import GaussianMixture

REFLECTION_EDGE = 0.3  # of the strongest local deviation; the paper gives no threshold


def find_reflections(pixels: np.ndarray) -> np.ndarray:
    """Glare is unsaturated, green-rich and light at once, and has a sharp edge."""
    unsaturated = pixels.min(2) / np.maximum(pixels.max(2), 1)
    shine = unsaturated * pixels[..., 1] / 255 * rgb2lab(pixels)[..., 0] / 100
    variance = ndimage.uniform_filter(shine**2, 3) - ndimage.uniform_filter(shine, 3) ** 2
    deviation = np.sqrt(variance.clip(0).round(12))
    edges = deviation - deviation.min() > REFLECTION_EDGE * np.ptp(deviation)
    # The middle of a wide reflection is flat, but burnt out, which an outlined acetowhite patch is not.
    return ndimage.binary_dilation(ndimage.binary_propagation(edges, mask=edges | (shine > 0.85)))


def remove_reflections(pixels: np.ndarray) -> np.ndarray:
    """Paint each one over from the tissue round it."""
    glare = find_reflections(pixels)
    rows, columns = ndimage.distance_transform_edt(glare, return_distances=False, return_indices=True)
    paint = ndimage.gaussian_filter(pixels[rows, columns].astype(float), 1.5, axes=(0, 1))
    return np.where(glare[..., None], paint.round().astype(np.uint8), pixels)


def find_region(pixels: np.ndarray) -> np.ndarray:
    """The inner of two spherical Gaussians over each pixel's distance from the centre and its redness, Lab's a."""
    across = np.linspace(-100, 100, len(pixels))  # the paper's pixels, so that any size weighs the two alike
    points = np.dstack([np.hypot(across, across[:, None]), rgb2lab(pixels)[..., 1]])
    mixture = GaussianMixture(2, covariance_type="spherical", init_params="kmeans", random_state=0)
    mixture.fit(points[::2, ::2].reshape(-1, 2))
    inner = mixture.predict(points.reshape(-1, 2)) == mixture.means_[:, 0].argmin()
    pieces, _ = ndimage.label(inner.reshape(pixels.shape[:2]))
    return ndimage.binary_fill_holes(pieces == np.bincount(pieces[pieces > 0]).argmax())


def zoom(pixels: np.ndarray, region: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both, enlarged until the region touches every side."""
    mask = Image.fromarray(region)
    bounds = mask.getbbox()
    zoomed = Image.fromarray(pixels).resize(mask.size, Image.Resampling.BILINEAR, bounds)
    return np.asarray(zoomed), np.asarray(mask.resize(mask.size, Image.Resampling.NEAREST, bounds))


def isolate(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    matte = remove_reflections(pixels)
    return zoom(matte, find_region(matte))
