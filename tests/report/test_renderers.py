import csv
import io
import json
import re
import subprocess
import sys
from base64 import b64decode
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from markupsafe import Markup
from PIL import Image, ImageFilter
from pypdf import PdfReader

from cervix_models import CervixError
from cervix_models.report import html, pdf, table, text
from cervix_models.report.finding_cards import clock
from cervix_models.report.formats import FORMATS
from cervix_models.report.pictures import pictures
from cervix_models.report.types import NOTICE, REFERRAL
from cervix_models.screening.messages import ABLATION_CHECKLIST
from tests.support import drawing, encoded, masks, scripted_screener

KINDS = {
    "VIA negative": {},
    "Nothing abnormal seen": {"camera_distances": [1.5, 0.5]},
    "Cannot tell": {"via_score": 0.45},
    "Abnormal area seen, without acid": {"acetic": False, "via_score": 0.8},
    "VIA positive": {"via_score": 0.8},
    "Suspicious of cancer": {"via_score": 0.9, "suspicious_score": 0.9},
    "Not a VIA view": {"stain_probabilities": [0.01, 0.89, 0.1]},
    "Retake needed": {"blur_probability": 0.9},
    "No cervix recognised": {"cervix_probability": 0.1},
}
NAMES = ["<img src=x onerror=alert(1)>&amp;<b>.jpg", "шейка 子宮 عنق 🙂.jpg", "a\x1b[2J\n\u202e\udcff.jpg", "x" * 4000]


def report_of(acetic=True, **numbers):
    return scripted_screener(**numbers)(drawing(), acetic=acetic)


def pdf_words(report):
    (page,) = PdfReader(io.BytesIO(pdf.render(report))).pages
    return page.extract_text()


def html_words(report):
    return Markup(re.sub(r"<style>.*</style>", "", html.render(report), flags=re.DOTALL)).striptags()


@pytest.fixture(params=[text.summary, html_words, pdf_words])
def words(request):
    return lambda report: " ".join(request.param(report).split())


@pytest.mark.parametrize("label", KINDS)
def test_the_next_step_leads_and_the_notice_follows(words, label):
    report = report_of(**KINDS[label])
    shown = words(report)
    assert shown.lower().index(label.lower()) < shown.index(report.next_step) < 220
    assert NOTICE in shown
    assert (REFERRAL in shown) == (report.headline != "suspicious")
    assert all(reason.message.lower() in shown.lower() for reason in report.reasons)
    assert ("Type 1" in shown) == (report.status == "ok")
    assert ("not this woman's risk" in shown) == (report.via is not None)


def test_an_unread_file_gets_its_cause_and_the_referral(words):
    shown = words(scripted_screener()(b""))
    assert "file is empty" in shown
    assert REFERRAL in shown


def test_a_lowered_result_never_looks_negative(words):
    shots = scripted_screener(masks=masks(lesion=False)).combine([drawing(), drawing(seed=1)], acetic=None)
    assert (shots.via.reading, shots.via.result) == ("negative", "indeterminate")
    shown = words(shots).lower()
    assert "not a confirmed negative. acetic acid was not confirmed." in shown
    assert shown.count("negative") == 1
    assert "the score is low, but it cannot rule out disease" in shown


def test_a_positive_shows_findings_and_the_checklist(words):
    shown = words(report_of(via_score=0.8))
    for part in ["Acetowhite: thin", "Margin: sharp", "1 to 2 o'clock", "Extent: about 5%", *ABLATION_CHECKLIST]:
        assert part in shown
    assert shown.count("Extent") == 1


def test_a_contradiction_is_stated(words):
    report = report_of(via_score=0.8, masks=masks(lesion=False))
    assert report.via.notes[0].message in words(report)


def test_each_shot_is_accounted_for(words):
    screener = scripted_screener(via_score=lambda photo: 0.8 if photo.size[0] == 700 else 0.1)
    shown = words(screener.combine([drawing(), drawing((700, 480)), b""], acetic=True))
    for part in [
        "2 of 3 used",
        "Shot 1: Nothing abnormal",
        "Shot 2 (shown): Abnormal area",
        "Shot 3: Not used. The file is empty.",
        "different readings",
    ]:
        assert part in shown


@pytest.mark.parametrize(
    ("hours", "expected"),
    [([3], "3 o'clock"), ([1, 5, 11, 12], "5 and 11 to 1 o'clock"), (list(range(1, 13)), "all round the os")],
)
def test_clock_hours_run_through_twelve(hours, expected):
    assert clock(hours) == expected


@pytest.mark.parametrize("name", NAMES, ids=["markup", "scripts", "controls", "long"])
def test_file_names_stay_text(name, tmp_path):
    report = replace(report_of(), file=name)
    for ending in FORMATS:
        report.save(tmp_path / f"a{ending}")
    assert "<img src=x" not in html.page(report)
    assert text.summary(report).replace("\n", "").isprintable()
    assert NOTICE in " ".join(pdf_words(report).split())


def test_the_pdf_shows_markup_as_typed_and_keeps_any_script_in_its_title():
    assert NAMES[0] in pdf_words(replace(report_of(), file=NAMES[0]))
    assert PdfReader(io.BytesIO(pdf.render(replace(report_of(), file=NAMES[1])))).metadata.title == NAMES[1]


def test_the_pdf_draws_another_script_and_spells_only_what_no_font_has():
    def drawn(name):
        (page,) = PdfReader(io.BytesIO(pdf.render(replace(report_of(), file=name, evidence=None)))).pages
        return len(page.images), page.extract_text()

    pictures, words = drawn("шейка عنق الرحم Zoe\u0308.jpg")
    assert (pictures, "\\u" in words, "Zoë.jpg" in words) == (2, False, True)
    pictures, words = drawn("\U00030000.jpg")
    assert (pictures, "\\U00030000.jpg" in words) == (0, True)


def test_the_pdf_is_a_referral_slip_in_the_readers_time():
    zone = timezone(timedelta(hours=5, minutes=30))
    (page,) = PdfReader(io.BytesIO(pdf.render(report_of(via_score=0.8), zone))).pages
    shown = " ".join(page.extract_text().split())
    made = datetime.fromisoformat("".join(re.search(r"Report made: (.{16}) \(UTC(.{6})\)", shown).groups()))
    assert made.tzinfo == zone
    assert abs(datetime.now(zone) - made) < timedelta(minutes=30)
    for part in ["Name", "Examiner", "Referred to", "1 2 3 4 5 6 7 8 9 10 11 12", "Shaded: the white area"]:
        assert part in shown


def test_numbers_and_cautions_are_folded_away():
    shown = html.render(report_of(via_score=0.8, camera_distances=[1.5, 0.5]))
    unfolded = re.sub(r"<(details|style).*?</\1>", "", shown, flags=re.DOTALL)
    for part in ["0.80", "70%", "has not been validated", "distance"]:
        assert (part in shown, part in Markup(unfolded).striptags()) == (True, False)


@pytest.mark.parametrize("language", ["fr", "es", "pt", "id"])
def test_another_language_changes_the_words_and_nothing_else(words, language):
    def without_words(value):
        if isinstance(value, dict):
            worded = ("message", "next_step", "notice", "language", "ablation_checklist")
            return {key: key in worded or without_words(item) for key, item in value.items()}
        return list(map(without_words, value)) if isinstance(value, list) else value

    screener, shots = scripted_screener(via_score=0.8), [drawing(), drawing((120, 90)), b""]
    english, other = (screener.combine(shots, before=b"", language=code) for code in ("en", language))
    assert without_words(other.to_dict()) == without_words(english.to_dict())
    shown = words(other)
    assert " ".join(other.next_step.split()) in shown
    assert not re.findall(r"\b(?:the|of|is|not|and|cervix(?!-))\b|\\[ux]|[{}]", shown, re.IGNORECASE)


def test_the_longest_report_fits_one_page():
    tall = drawing((480, 900))
    report = scripted_screener(via_score=0.8).combine([tall] * 60, before=tall)
    shown = pdf_words(report)
    assert "Shot 60" in shown
    assert "Before acetic acid" in shown
    assert "cervix-models" in shown


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "a;=1+1", "a\n=1"])
def test_no_cell_starts_a_formula(name):
    cell = table.row(replace(report_of(), file=name))["file"]
    assert not any(piece.lstrip().startswith(tuple("=+-@")) for piece in re.split("[;\t\n]", cell))
    assert cell.replace("'", "") == name


def test_a_row_has_every_column_and_leaves_the_unassessed_empty():
    lowered, refused = table.row(report_of(acetic=False)), table.row(scripted_screener()(b""))
    assert list(lowered) == list(refused) == table.COLUMNS
    assert (lowered["via_result"], lowered["acetic"], lowered["reasons"]) == (
        "indeterminate",
        "no",
        "acid_not_confirmed",
    )
    assert refused["via_result"] == refused["cervix_type"] == ""


def test_save_follows_the_extension(tmp_path):
    report = report_of()
    for name in ["a.json", "a.fhir.json", "a.PDF", "a.csv"]:
        report.save(tmp_path / name)
    assert json.loads((tmp_path / "a.json").read_text()) == report.to_dict()
    assert json.loads((tmp_path / "a.fhir.json").read_text())["resourceType"] == "Bundle"
    assert (tmp_path / "a.PDF").read_bytes().startswith(b"%PDF")
    assert list(csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())) == [table.row(report)]


@pytest.mark.parametrize(("name", "fix"), [("a.docx", r"\.pdf"), ("missing/a.pdf", "Create it")])
def test_save_explains_a_bad_name(tmp_path, name, fix):
    with pytest.raises(CervixError, match=fix):
        report_of().save(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_full_disk_keeps_the_old_file(tmp_path, monkeypatch):
    def half_write(path, content):
        path.write_text("half")
        raise OSError("No space left on device")

    target = tmp_path / "a.pdf"
    report_of().save(target)
    old = target.read_bytes()
    monkeypatch.setattr(type(target), "write_bytes", half_write)
    with pytest.raises(OSError, match="No space"):
        report_of().save(target)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [old]


def test_json_and_text_do_not_import_the_other_renderers(tmp_path):
    script = (
        "import sys; from cervix_models import Report; report = Report(None, 'error', 'Stop.', []);"
        "report.save('a.json'); report.save('a.txt'); assert not {'jinja2', 'reportlab'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_no_output_carries_metadata():
    exif = Image.Exif()
    exif[0x013B] = "SECRET-NAME"
    photo = encoded(drawing(), exif=exif, comment=b"SECRET-NAME")
    report = scripted_screener().combine([photo], before=photo)
    inline = [b64decode(data) for data in re.findall(r"base64,([^\"]+)", html.render(report))]
    assert len(inline) == 5
    for content in [*inline, *(render(report) for render in FORMATS.values())]:
        assert b"SECRET" not in content
        assert b"Exif\0" not in content


def test_the_sharpness_map_is_light_where_there_is_detail():
    texture = Image.fromarray(np.random.default_rng(0).integers(60, 200, (120, 160, 3), np.uint8)).resize((640, 480))
    texture.paste(texture.crop((320, 0, 640, 480)).filter(ImageFilter.GaussianBlur(12)), (320, 0))
    jpeg = pictures(scripted_screener()(texture))["sharpness"].jpeg
    shades = np.asarray(Image.open(io.BytesIO(jpeg)).convert("L"))
    assert shades[:, :50].mean() > shades[:, -50:].mean() + 60
