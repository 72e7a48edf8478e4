"""The same picture gives the same report, on the bundled models and real photographs."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from cervix_models.photos.reading import read_photo
from cervix_models.sheets import read_labels
from tests.pictures import FORMS, oriented
from tests.support import encoded


def filled(rings):
    inside = np.zeros((128, 128), bool)
    for ring in rings or []:
        mask = Image.new("1", inside.shape)
        ImageDraw.Draw(mask).polygon([(128 * x, 128 * y) for x, y in ring], fill=1)
        inside ^= np.asarray(mask)
    return inside


def assert_same_report(report, reference):
    assert report.status == reference.status
    assert report.via.score == pytest.approx(reference.via.score, abs=0.05)
    assert report.cervix.box == pytest.approx(reference.cervix.box, abs=0.03)
    for region in ("cervix", "scj", "lesion"):
        ours, theirs = (filled(getattr(each.regions, region)) for each in (report, reference))
        slack = 0.25 if region == "lesion" else 0.2  # a faint lesion has no sharp edge
        assert (ours ^ theirs).sum() <= slack * (ours | theirs).sum() + 0.005 * ours.size, region


def first_with_a_reading(screener, paths):
    for path in paths:
        if (report := screener(path, acetic=True)).via:
            return Image.open(path), report
    pytest.fail("None of the photographs got a VIA reading.")


@pytest.fixture(scope="module")
def small(data, screener):
    rows = read_labels(data / "cervix").query("split == 'test' and stage == 'acetic' and lesion_mask.notna()")
    return first_with_a_reading(screener, rows.path)


@pytest.fixture(scope="module")
def original(screener, phone_original):
    return first_with_a_reading(screener, [phone_original])


@pytest.mark.parametrize("form", FORMS)
def test_formats_and_profiles(screener, small, form):
    image, reference = small
    assert_same_report(screener(FORMS[form](image.copy()), acetic=True), reference)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations(screener, small, orientation):
    image, reference = small
    assert_same_report(screener(oriented(image, orientation), acetic=True), reference)


@pytest.mark.parametrize("long_side", [480, 640, 1000, 1500, 2000])
def test_smaller_copies(screener, original, long_side):
    image, reference = original
    resized = ImageOps.contain(image, (long_side, long_side), Image.Resampling.LANCZOS)
    report = screener(copy := encoded(resized, quality=92), acetic=True)
    if report.status == "retake":  # one original is so soft that a copy may fall on either side of the bar
        ours, theirs = (screener.measure(read_photo(each)) for each in (copy, reference.file))
        assert [reason.code for reason in report.reasons] == ["blurry", "refer_if_suspicious"]
        assert ours["unreadable_probability"] == pytest.approx(theirs["unreadable_probability"], abs=0.2)
        assert ours["via_score"] == pytest.approx(theirs["via_score"], abs=0.05)
    else:
        assert_same_report(report, reference)


def test_200_megapixels(screener, data):
    image, reference = first_with_a_reading(screener, sorted((data / "originals").glob("*.jpg")))
    enlarged = ImageOps.contain(image, (16320, 16320), Image.Resampling.NEAREST)
    assert_same_report(screener(encoded(enlarged, quality=92), acetic=True), reference)


def test_images_and_arrays(screener, original):
    image, reference = original
    for source in (image, np.asarray(image)):
        assert_same_report(screener(source, acetic=True), reference)


def test_phone_originals_are_read_at_a_quarter_of_their_size(data):
    photos = [read_photo(path) for path in (data / "originals").glob("*.jpg")]
    assert {(photo.size[0] / photo.image.width, photo.size[1] / photo.image.height) for photo in photos} == {(4, 4)}
