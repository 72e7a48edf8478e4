"""The pictures and outlines of a report, shared by the page and the PDF."""

import io
from base64 import b64encode
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from cervix_models import preprocessing
from cervix_models.base.languages import _
from cervix_models.imaging import sharpness
from cervix_models.report.types import Evidence, ReportData, Ring

PHOTO_SIDE, BEFORE_SIDE, MAP_SIDE = 800, 400, 200
BYTES_PER_PIXEL = 0.13  # keeps the answer to one upload under 400 kB, however noisy the photograph
BLURRED, SHARP = -7.0, 0.0  # on the scale of `sharpness.fine_detail`
_LIGHT_YELLOW, _DARK_BLUE = (255, 236, 70), (10, 30, 130)


@dataclass(frozen=True)
class Picture:
    jpeg: bytes
    width: int
    height: int

    @property
    def source(self) -> str:
        return f"data:image/jpeg;base64,{b64encode(self.jpeg).decode()}"


@dataclass(frozen=True)
class Outline:
    name: str
    label: str
    colour: str
    dashes: tuple[float, ...]  # each outline differs in line as well as in colour
    rings: list[Ring]


def pictures(report: ReportData) -> dict[str, Picture]:
    """Whichever of `photo`, `before`, `after` and the cards' maps there is evidence for."""
    evidence = report.evidence
    if evidence is None:
        return {}
    found = {"photo": encode(evidence.image, PHOTO_SIDE)}
    for name, image in (("before", evidence.before), ("after", evidence.after)):
        if image is not None:
            found[name] = encode(image, BEFORE_SIDE)
    return found | {name: encode(image, MAP_SIDE) for name, image in _maps(evidence).items()}


def outlines(report: ReportData) -> list[Outline]:
    regions = report.regions
    cervix = (regions.cervix if regions else None) or []
    if not cervix and report.cervix:
        x0, y0, x1, y1 = report.cervix.box
        cervix = [[(x0, y0), (x1, y0), (x1, y1), (x0, y1)]]
    found = [Outline("cervix", _("Cervix"), "#ffffff", (2, 4), cervix)]
    if regions:
        hidden = report.cervix_type is not None and report.cervix_type.label == 3
        junction = _("Junction (uncertain)") if hidden else _("Junction")
        found.append(Outline("scj", junction, "#3fe0ff", (8, 4), regions.scj or []))
        found.append(Outline("lesion", _("White area"), "#ffe433", (), regions.lesion or []))
    if regions and regions.os:
        x, y = regions.os
        cross = [[(x - 0.015, y), (x + 0.015, y)], [(x, y - 0.015), (x, y + 0.015)]]
        found.append(Outline("os", _("Os"), "#7dff8a", (), cross))
    return [outline for outline in found if outline.rings]


def _maps(evidence: Evidence) -> dict[str, Image.Image]:
    if evidence.region is None:
        return {}
    pixels = preprocessing.crop(evidence.image, evidence.region, sharpness.SCALE)
    # Bytes hold the detail only while it is smoothed; the offset keeps them from clipping it.
    detail = Image.fromarray((4 * sharpness.fine_detail(pixels) + 128).clip(0, 255).astype(np.uint8))
    smoothed = (np.asarray(detail.filter(ImageFilter.GaussianBlur(5)), float) - 128) / 4
    values = {"sharpness": np.interp(smoothed, (BLURRED, SHARP), (-1, 1))}
    for name, pushes in (("type", evidence.type_map), ("via", evidence.via_map)):
        if pushes is not None:
            values[name] = pushes / max(np.abs(pushes).max(), 1e-9)
    x0, y0, x1, y1 = evidence.region
    shape = np.array([(x1 - x0) * evidence.image.width, (y1 - y0) * evidence.image.height])
    width, height = np.ceil(shape / shape.max() * MAP_SIDE).astype(int)
    grey = Image.fromarray(pixels).convert("L").resize((width, height))
    return {name: _tint(grey, value) for name, value in values.items()}


def _tint(grey: Image.Image, values: np.ndarray) -> Image.Image:
    """Lighten towards yellow where `values` near 1, and darken towards blue where they near -1."""
    spread = np.asarray(Image.fromarray(values.astype(np.float32)).resize(grey.size, Image.Resampling.BICUBIC))
    strength = 0.6 * np.abs(spread).clip(0, 1)[..., None]
    colour = np.where(spread[..., None] > 0, _LIGHT_YELLOW, _DARK_BLUE)
    return Image.fromarray((np.asarray(grey)[..., None] * (1 - strength) + colour * strength).astype(np.uint8))


def encode(image: Image.Image, side: int) -> Picture:
    """A small JPEG without metadata."""
    if max(image.size) > side:
        image = ImageOps.contain(image, (side, side), Image.Resampling.BILINEAR)
    for quality in (85, 70, 50, 25, 10):
        stream = io.BytesIO()
        image.save(stream, "JPEG", quality=quality, comment=b"")
        if stream.tell() <= max(BYTES_PER_PIXEL * side * side, 7_000):
            break
    return Picture(stream.getvalue(), *image.size)
