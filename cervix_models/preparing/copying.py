"""One original into the data folder: upright, at the benchmark's size, and without its metadata."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from cervix_models.imaging.duplicates import ALIKE, fingerprint
from cervix_models.photos.photo import Photo
from cervix_models.photos.reading import read_photo
from cervix_models.photos.refusals import PhotoError
from cervix_models.preparing import jhpiego
from cervix_models.preparing.annocerv import acetowhite_marked
from cervix_models.preparing.downloads import Original
from cervix_models.sheets.columns import BOXES

QUALITY = 92
REDUCED = "reduced"  # among a row's labels: its boxes were drawn on a larger picture
_OVERHANG = 1.1  # of the frame. Hands drew boxes a little past its edge.


def copy_in(original: Original, name: str, data: Path) -> dict[str, Any]:
    """The labels of its row. Raises `PhotoError`, having written nothing."""
    photo = _best_copy(original)
    width, height = photo.size
    if name.startswith(jhpiego.FOLDER) and height > 1.1 * width:
        raise PhotoError("whole_card", "This looks like a whole card. Crop it to its photograph.")
    side = {"longest": max(photo.size), "shortest": min(photo.size), "height": height}[original.measured]
    scale = min(original.side / side, 1)
    image = photo.image.resize((round(width * scale), round(height * scale)), Image.Resampling.LANCZOS)
    labels = dict(original.labels)
    try:
        masks = {kind: _mask(path, image.size) for kind, path in original.masks.items()}
        labels |= {"acetowhite_marked": acetowhite_marked(original.marks)} if original.marks else {}
    except (OSError, SyntaxError) as error:
        raise PhotoError("damaged", "Its mask or drawing is damaged. Download it again.") from error
    boxes = {kind: np.divide(box, photo.size * 2) for kind, box in original.boxes.items()}
    if any(box.max() > _OVERHANG for box in boxes.values()):
        boxes, labels[REDUCED] = {}, True
    (data / name).parent.mkdir(parents=True, exist_ok=True)
    image.save(data / name, quality=QUALITY)
    for kind, mask in masks.items():
        if extent := mask.getbbox():  # an empty mask proves nothing
            labels[f"{kind}_mask"] = file = f"masks/{Path(name).stem}_{kind}.png"
            (data / "cervix/masks").mkdir(exist_ok=True)
            mask.save(data / "cervix" / file)
            boxes |= {"cervix": np.divide(extent, mask.size * 2)} if kind == "cervix" else {}
    for kind, box in boxes.items():
        low, high = np.sort(box.clip(0, 1).reshape(2, 2), 0).round(4)  # it may be drawn from any corner
        labels |= dict(zip(BOXES[kind], [*low, *high], strict=True)) if (low < high).all() else {}
    return labels


def _best_copy(original: Original) -> Photo:
    """The largest of the sound files that have its name. They must all show one picture."""
    photos, refusals = {}, []
    for path in (original.path, *original.copies):
        try:
            photos[path] = read_photo(path, original.side)
        except PhotoError as error:
            refusals.append(error)
    if not photos:
        raise refusals[0]
    best = max(photos, key=lambda path: np.prod(photos[path].size))
    for path, photo in photos.items():
        if photo != photos[best] and (fingerprint(photo.image) * fingerprint(photos[best].image)).sum() < ALIKE:
            other = path if best == original.path else best
            raise PhotoError("two_pictures", f"{other} is another picture under the same name. Remove the wrong one.")
    return photos[best]


def _mask(path: Path, size: tuple[int, int]) -> Image.Image:
    """They are stored as 0 and 1."""
    with Image.open(path) as stored:
        inside = np.asarray(stored if stored.mode in ("P", "L") else stored.convert("RGB")) > 0
    return Image.fromarray(inside.any(2) if inside.ndim == 3 else inside).resize(size, Image.Resampling.NEAREST)
