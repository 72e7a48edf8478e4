import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from cervix_models import Screener
from cervix_models.evaluation.regions import fill
from cervix_models.metrics.scores import iou
from cervix_models.photos.reading import read_photo
from cervix_models.screening.detection import inspect
from cervix_models.sheets import read_labels
from tests.support import drawing


@pytest.fixture(scope="module")
def colposcope_views(data):
    rows = read_labels(data / "cervix")
    return list(rows[(rows.source == "iarc_via") & (rows.stage == "acetic") & (rows.split == "validation")].path[:8])


def test_judging_focus_beside_the_encoder_changes_no_number(screener, monkeypatch):
    monkeypatch.setattr("cervix_models.runtime.cores.core_count", lambda: 2)
    photo = read_photo(drawing())
    numbers, in_turn = screener.measure(photo), inspect(screener.stages["detector"], photo, None)
    assert in_turn["confidence"] < 1
    for name, value in (in_turn | screener.stages["encoder"](photo, in_turn["box"])).items():
        np.testing.assert_allclose(numbers[name], value, atol=1e-4, err_msg=name)


def test_a_fault_beside_the_encoder_reaches_the_caller(screener, monkeypatch):
    monkeypatch.setattr("cervix_models.runtime.cores.core_count", lambda: 2)
    monkeypatch.setattr("cervix_models.screening.detection.measure_lighting", lambda image, box: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        screener(drawing())


def test_a_processor_without_vnni_gets_the_same_numbers(screener, monkeypatch):
    photo = read_photo(drawing())
    expected = screener.measure(photo)["via_score"]
    monkeypatch.setattr("cervix_models.runtime.sessions._has_vnni", lambda: False)
    assert Screener.from_pretrained().measure(photo)["via_score"] == pytest.approx(expected, abs=1e-4)


def test_drawn_and_blank_pictures_are_refused(screener):
    page = Image.new("RGB", (800, 600), "ivory")
    ImageDraw.Draw(page).multiline_text((40, 40), "Clinic opening hours\n" * 12, "navy", font_size=36)
    noise = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    pictures = [
        drawing(),
        drawing(seed=1).filter(ImageFilter.GaussianBlur(9)),
        Image.new("RGB", (640, 480), "pink"),
        page,
        noise,
    ]
    assert [report.status for report in screener(pictures)] == ["not_cervix"] * 5
    assert [screener.focus(picture).cervix for picture in pictures] == [None] * 5


def test_phone_originals_get_a_full_report(screener, data):
    reports = screener(sorted((data / "originals").glob("*.jpg")), acetic=True)
    assert [report.status for report in reports] == ["ok"] * 4
    assert all(report.cervix_type and report.regions.cervix and not report.device.via_validated for report in reports)


def test_a_result_does_not_depend_on_its_neighbours(screener, colposcope_views):
    together = screener(colposcope_views, acetic=True)
    alone = [screener(path, acetic=True) for path in colposcope_views]
    assert [each.via.score for each in together] == pytest.approx([each.via.score for each in alone], abs=1e-4)


def test_blur_is_judged_on_the_cervix_at_a_fixed_scale(screener, colposcope_views):
    for path in colposcope_views:
        image = read_photo(path).image
        box = tuple(
            round(edge * side) for edge, side in zip(screener.focus(image).cervix.box, image.size * 2, strict=True)
        )
        blurred = image.filter(ImageFilter.GaussianBlur(8))
        sharp_within = blurred.copy()
        sharp_within.paste(image.crop(box), box)
        enlarged = [picture.resize((3200, 2400)) for picture in (image, blurred)]
        statuses = [report.status for report in screener([sharp_within, blurred, *enlarged])]
        assert statuses == ["ok", "retake", "ok", "retake"]


@pytest.mark.parametrize("turn", list(Image.Transpose))
def test_a_mirrored_or_turned_photograph_gets_the_same_report(screener, colposcope_views, turn):
    image = read_photo(colposcope_views[0]).image
    report, turned = screener([image, image.transpose(turn)], acetic=True)
    assert turned.via.score == pytest.approx(report.via.score, abs=0.05)
    outline = Image.fromarray(fill(report.regions.cervix, image.size)).transpose(turn)
    assert iou(fill(turned.regions.cervix, outline.size), np.asarray(outline)) > 0.93
    where = np.asarray(Image.fromarray(report.evidence.via_map).transpose(turn))
    assert np.corrcoef(where.ravel(), turned.evidence.via_map.ravel())[0, 1] > 0.9


def test_swapped_colours_are_named_and_a_green_filter_is_not(screener, data, colposcope_views):
    swapped = screener([np.asarray(read_photo(path).image)[..., ::-1].copy() for path in colposcope_views], acetic=True)
    assert {(report.status, report.reasons[0].code) for report in swapped} == {("retake", "wrong_colours")}
    green = screener(list(read_labels(data / "cervix").query("stage == 'green' and split == 'validation'").path[:8]))
    assert not any(reason.code == "wrong_colours" for report in green for reason in report.reasons)


def test_a_bleeding_cancer_is_not_lost_as_iodine(screener, data):
    assert screener(data / "cervix/jhpiego/jh065.jpg", acetic=True).via.reading in ("positive", "suspicious")


@pytest.mark.parametrize("border", [(0, 48), (30, 200)])
def test_a_border_changes_nothing(screener, colposcope_views, border):
    image = read_photo(colposcope_views[0]).image
    report, bordered = screener([image, ImageOps.expand(image, border, "grey")], acetic=True)
    assert bordered.via.score == pytest.approx(report.via.score, abs=1e-3)
    drawn = Image.fromarray(fill(bordered.regions.cervix, bordered.evidence.image.size))
    inside = drawn.crop((*border, *np.add(border, image.size).tolist()))
    assert iou(np.asarray(inside), fill(report.regions.cervix, image.size)) > 0.98
