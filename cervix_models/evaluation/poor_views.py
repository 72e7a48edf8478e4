"""Figures for pictures that must not be read as negative: hidden views, no acid, collages and swapped colours."""

from typing import Any

import pandas as pd
from PIL import Image, ImageOps

from cervix_models.data.sources import is_stained, screening_views
from cervix_models.data.targets import woman_via
from cervix_models.evaluation.predictions import Chain, observe
from cervix_models.metrics.intervals import Figures, average
from cervix_models.photos.photo import Photo
from cervix_models.photos.reading import read_photo

PER_SOURCE = 30


def given(seen: pd.DataFrame, code: str) -> pd.Series:
    """Whether each report has a reason that starts so."""
    return seen.report.map(lambda report: any(reason.code.startswith(code) for reason in report.reasons)).astype(bool)


def view_figures(seen: pd.DataFrame) -> Figures:
    read, hidden, no_acid = seen[seen.result.notna()], given(seen, "hidden_by"), given(seen, "acid_not_seen")
    paired = read[read.source.isin(read.source[read.stage == "native"])]
    before, after = paired[paired.stage == "native"], paired[paired.stage == "acetic"]
    abnormal_before = before[woman_via(before) > 0]
    return {
        "hidden_found": average("Model-labelled obscured views called hidden", read[read.model_obscured == 1], hidden),
        "hidden_false": average("Model-labelled adequate views called hidden", read[read.model_adequate == 1], hidden),
        "no_acid_found": average("Views from before the acid seen to be so", before, no_acid),
        "no_acid_false": average("Views after the acid taken for views before it", after, no_acid),
        "no_acid_negative": average(
            "Abnormal women's views from before the acid given a negative result, if said to be after it",
            abnormal_before,
            seen.result == "negative",
        ),
        "collage_false": average("Single photographs taken for a collage", seen, given(seen, "several_cervices")),
        "swapped_false": average("True colours taken for swapped ones", seen, given(seen, "wrong_colours")),
    }


def misuse_figures(chain: Chain, seen: pd.DataFrame) -> Figures:
    views = screening_views(seen[seen.result.notna() & ~is_stained(seen)])
    rows = views.sample(frac=1, random_state=0).groupby("source").head(PER_SOURCE)
    rows = rows.assign(neighbour=rows.groupby("source").path.shift(1).fillna(rows.path))

    def swapped(photo: Photo, row: Any) -> Photo:
        return Photo(Image.merge("RGB", photo.image.split()[::-1]), photo.size)

    def collage(photo: Photo, row: Any) -> Photo:
        both = Image.new("RGB", (2 * photo.image.width, photo.image.height))
        both.paste(photo.image)
        both.paste(ImageOps.fit(read_photo(row.neighbour).image, photo.image.size), (photo.image.width, 0))
        return Photo(both, both.size)

    tried = {
        "swapped_found": ("Red and blue swapped, and said so", swapped, "wrong_colours"),
        "collage_found": ("Two photographs side by side, and said so", collage, "several_cervices"),
    }
    return {
        name: average(title, rows, given(observe(chain, rows, name, change), code))
        for name, (title, change, code) in tried.items()
    }
