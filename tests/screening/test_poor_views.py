import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from cervix_models.imaging.panels import photograph_within
from tests.support import CONFIGS, drawing, encoded, scripted_screener


def report_with(picture=None, **numbers):
    return scripted_screener(**numbers)(picture or drawing(), acetic=True)


def hidden(blood=0.1, mucus=0.1):
    return {"hidden_probability": 0.9, "blood_probability": blood, "mucus_probability": mucus}


@pytest.mark.parametrize(
    ("situation", "code", "words"),
    [
        (hidden(blood=0.9), "hidden_by_blood", "blood"),
        (hidden(mucus=0.9), "hidden_by_mucus", "mucus"),
        (hidden(), "hidden_by_wall", "speculum"),
        ({"stain_probabilities": [0.1, 0.85, 0.05]}, "stain_doubtful", "iodine"),
    ],
)
def test_a_poor_view_names_its_cause_and_hides_no_cancer(situation, code, words):
    report = report_with(**situation)
    assert (report.via.reading, [reason.code for reason in report.reasons]) == ("indeterminate", [code])
    assert words in report.next_step
    assert report_with(**situation, via_score=0.9, suspicious_score=0.9).via.result == "suspicious"


def test_a_growth_is_named_even_under_a_sure_stain():
    stained = {"stain_probabilities": [0.01, 0.98, 0.01]}
    assert "resembles a cancer" not in report_with(**stained).next_step
    report = report_with(**stained, via_score=0.9, suspicious_score=0.9)
    assert report.via is None and "resembles a cancer" in report.next_step


def tissue(seed):
    shades = np.random.default_rng(seed).uniform(0.35, 1, (5, 6, 1)) * (250, 150, 160)
    return Image.fromarray(shades.astype(np.uint8)).resize((480, 360), Image.Resampling.BICUBIC)


def collage(columns, rows, gap):
    picture = Image.new("RGB", (columns * (480 + gap) - gap, rows * (360 + gap) - gap), "white")
    for seed, (column, row) in enumerate(np.ndindex(columns, rows)):
        picture.paste(tissue(seed), (column * (480 + gap), row * (360 + gap)))
    return Image.open(io.BytesIO(encoded(picture, quality=75)))


@pytest.mark.parametrize("gap", [0, 3, 12])
@pytest.mark.parametrize("grid", [(2, 1), (1, 2), (2, 2), (3, 1)])
def test_a_collage_gets_no_reading_unless_the_user_picks_a_cervix(grid, gap):
    report = report_with(collage(*grid, gap))
    assert (report.status, report.reasons[0].code, report.via) == ("retake", "several_cervices", None)
    assert scripted_screener()(collage(*grid, gap), box=(0.02, 0.02, 0.3, 0.45)).via


def test_a_screenshot_and_jpeg_blocks_are_no_collage():
    screenshot = ImageOps.expand(tissue(0), (20, 300), (250, 200, 210))
    ImageDraw.Draw(screenshot).text((30, 60), "Messages", "black", font_size=60)
    assert report_with(screenshot).via and report_with(encoded(tissue(0), quality=15)).via


@pytest.mark.parametrize("border", [(0, 0), (0, 60), (24, 300)])
def test_the_photograph_is_found_within_its_borders(border):
    picture = Image.open(io.BytesIO(encoded(ImageOps.expand(tissue(0), border, "grey"), quality=85)))
    corners = np.multiply(photograph_within(picture), picture.size * 2)
    assert corners == pytest.approx([*border, *np.add(border, (480, 360))], abs=0.01)


@pytest.mark.parametrize(("distance", "reading", "limit"), [(0.9, "negative", 0.3), (1.1, "indeterminate", 0.05)])
def test_an_unfamiliar_camera_needs_a_lower_score_for_a_negative(distance, reading, limit, monkeypatch):
    monkeypatch.setitem(CONFIGS["via"]["thresholds"], "negative_unfamiliar", 0.05)
    via = report_with(via_score=0.1, camera_distances=[distance, 2]).via
    assert (via.reading, via.negative_below) == (reading, limit)
    assert report_with(via_score=0.04, camera_distances=[distance, 2]).via.reading == "negative"


@pytest.mark.parametrize(("distances", "limit"), [([2, 0.9], 0.45), ([0.9, 2], 0.3), ([2, 1.1], 0.3)])
def test_a_cameras_own_threshold_holds_only_for_photographs_that_are_surely_its_own(distances, limit, monkeypatch):
    monkeypatch.setitem(CONFIGS["via"]["thresholds"], "negative on Phone", 0.45)
    via = report_with(via_score=0.4, camera_distances=distances).via
    assert via.negative_below == limit
    assert via.reading == ("negative" if limit > 0.4 else "indeterminate")
    assert via.result == "indeterminate"
