"""Colour profiles and named colour spaces, to sRGB."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

# Spaces that cameras name without embedding a profile: each level's light, and the matrix to linear sRGB.
_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)
_SRGB_LIGHT = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)
_NAMED_SPACES = {
    "Adobe RGB": (_LEVELS**2.2, [[1.3984, -0.3984, 0], [0, 1, 0], [0, -0.0429, 1.0429]]),
    "BT.2020": (_SRGB_LIGHT, [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]),
    "Display P3": (_SRGB_LIGHT, [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0982]]),
}


def to_srgb(image: Image.Image, profile: bytes | None, named_space: str | None) -> Image.Image:
    if profile and isinstance(profile, bytes):
        if transform := _profile_transform(profile, image.mode):
            return transform.apply(image)
    elif named_space and image.mode == "RGB":
        light, matrix = _NAMED_SPACES[named_space]
        linear = light[np.asarray(image)] @ np.array(matrix, np.float32).T
        levels = np.interp(np.linspace(0, 1, 4096), _SRGB_LIGHT, np.arange(256)).round().astype(np.uint8)
        return Image.fromarray(levels[(linear.clip(0, 1) * 4095 + 0.5).astype(np.uint16)])
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=4)
def _profile_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """`None` for a profile that is sRGB in effect, and for a broken one, which viewers also ignore."""
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    if mode != "RGB":
        return transform
    colours = np.mgrid[15:256:48, 15:256:48, 15:256:48].reshape(3, 1, -1).T
    converted = np.asarray(transform.apply(Image.fromarray(colours.astype(np.uint8))))
    return transform if np.abs(converted - colours).max() > 2 else None


def is_grey(image: Image.Image) -> bool:
    """Black and burnt-out pixels say nothing about colour, and a coloured date stamp does not make a colour picture."""
    red, green, blue = np.asarray(image.resize((48, 48), Image.Resampling.NEAREST), np.float32).T
    most, least = np.maximum(np.maximum(red, green), blue), np.minimum(np.minimum(red, green), blue)
    lit = (most > 12) & (least < 245)
    coloured = most - least > 2 + 0.03 * most
    return bool((coloured & lit).sum() < 0.03 * lit.sum())
