"""Does the reading survive what happens to a photograph on its way to us, and what is printed on it?"""

import io
from collections.abc import Callable
from typing import Any

import pandas as pd
from PIL import Image, ImageDraw, ImageOps

from cervix_models.evaluation.observing import observe
from cervix_models.evaluation.readings import CALLED_ABNORMAL, via_rows
from cervix_models.evaluation.regions import fill
from cervix_models.evaluation.statistics import Figures, average
from cervix_models.photo import Photo, read_photo
from cervix_models.screening.screener import Screener


def _recompressed(image: Image.Image, row: Any) -> Image.Image:
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=60)
    return read_photo(stream.getvalue()).image


def _with_timer(image: Image.Image, row: Any) -> Image.Image:
    stamped = image.copy()
    position = (0.62 * image.width, 0.08 * image.height)
    ImageDraw.Draw(stamped).text(
        position, "T01:24", "yellow", font_size=image.height / 14, stroke_width=1, stroke_fill="black"
    )
    return stamped


def _without_surroundings(image: Image.Image, row: Any) -> Image.Image:
    """Everything outside the outlined cervix, the speculum included, is smeared out."""
    smeared = image.reduce(48).resize(image.size, Image.Resampling.BICUBIC)
    return Image.composite(image, smeared, Image.fromarray(fill(row.report.regions.cervix, image.size)))


Edit = Callable[[Image.Image, Any], Image.Image]
HANDLING: dict[str, Edit] = {
    "mirrored": lambda image, row: ImageOps.mirror(image),
    "recompressed": _recompressed,
    "rescaled": lambda image, row: ImageOps.scale(image, 0.7),
    "screenshot": lambda image, row: ImageOps.expand(image, (image.width // 20, image.height // 3), (245, 245, 245)),
}
DISTRACTIONS: dict[str, Edit] = {"timer added": _with_timer, "speculum hidden": _without_surroundings}


def robustness_figures(screener: Screener, seen: pd.DataFrame) -> Figures:
    rows = via_rows(seen[seen.result.notna()])
    if rows.empty:
        return {}
    handled, distracted = (_edited(screener, rows, edits) for edits in (HANDLING, DISTRACTIONS))
    both = pd.concat([handled, distracted], ignore_index=True)
    return {
        "same_reading": average("Same reading after handling", handled, handled.same, "edit"),
        "reversed_reading": average("Negative against positive after handling", handled, handled.reversed, "edit"),
        "same_without_distractions": average(
            "Same reading with a distraction changed", distracted, distracted.same, "edit"
        ),
        "score_shift": average("Mean change in score", both, both.shift_in_score, "edit"),
    }


def _edited(screener: Screener, rows: pd.DataFrame, edits: dict[str, Edit]) -> pd.DataFrame:
    def compare(name: str) -> pd.DataFrame:
        def change(photo: Photo, row: Any) -> Photo:
            image = edits[name](photo.image, row)
            return Photo(image, image.size)

        after = observe(screener, rows, name, change)
        reading = after.reading.where(after.result.notna())  # a refusal is not the same reading
        opposed = (rows.called & (reading == "negative")) | (
            (rows.reading == "negative") & reading.isin(CALLED_ABNORMAL)
        )
        return rows.assign(
            edit=name, same=reading == rows.reading, reversed=opposed, shift_in_score=(after.score - rows.score).abs()
        )

    return pd.concat(map(compare, edits), ignore_index=True)
