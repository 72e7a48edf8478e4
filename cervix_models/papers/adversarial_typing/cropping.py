"""The cervix found without a network: the red, central part of the lit field."""

from functools import cache

import numpy as np
from PIL import Image, ImageCms
from scipy import ndimage
from sklearn.mixture import GaussianMixture

from cervix_models.preprocessing import WHOLE_FRAME, Box

SIDE = 32
UNLIT = 25  # Lab's lightness, of 255
CERVIX_LIKE = np.array([-1, 1])  # near the centre, and red


@cache
def _to_lab() -> ImageCms.ImageCmsTransform:
    return ImageCms.buildTransform(ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB"), "RGB", "LAB")


def classical_box(image: Image.Image) -> Box:
    """Two Gaussians share out the lit pixels by radius and Lab's a. The box is round the cervix's largest piece."""
    lab = _to_lab().apply(image.resize((SIDE, SIDE), Image.Resampling.BOX))
    lightness, redness, _ = (np.asarray(band, float) for band in lab.split())
    lit = lightness > UNLIT
    if len(places := np.argwhere(lit)) < SIDE:
        return WHOLE_FRAME
    points = np.c_[np.hypot(*(places - places.mean(0)).T), redness[lit]]
    points = (points - points.mean(0)) / (points.std(0) + 1e-6)
    start = {"means_init": [CERVIX_LIKE, -CERVIX_LIKE], "precisions_init": np.ones((2, 2)), "weights_init": [0.5, 0.5]}
    mixture = GaussianMixture(2, covariance_type="diag", tol=1e-2, reg_covar=1e-3, **start)
    cervix = np.zeros_like(lit)
    cervix[lit] = mixture.fit_predict(points) == (mixture.means_ @ CERVIX_LIKE).argmax()
    pieces, count = ndimage.label(cervix)
    if not count:
        return WHOLE_FRAME
    down, across = ndimage.find_objects(pieces)[np.bincount(pieces.ravel())[1:].argmax()]
    return across.start / SIDE, down.start / SIDE, across.stop / SIDE, down.stop / SIDE
