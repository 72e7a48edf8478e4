import csv
import json
from pathlib import Path

import pytest

from cervix_models import Screener
from tests.support import drawing, scripted_screener

NORMAL, LESION, CANCER = (240, 180), (250, 180), (260, 180)  # a picture's size decides its reading
SHEET = """Photo;Patiente;Étape;IVA
a0;=A;avant;not one of the answers
b1;B;après;
a1;=A;après;
b0;B;avant;
c0;C;avant;
d1;D;;
d2;D;après;
"""


@pytest.fixture
def clinic(cervix, monkeypatch):
    screener = scripted_screener(
        via_score=lambda photo: 0.1 if photo.size == NORMAL else 0.9,
        suspicious_score=lambda photo: float(photo.size == CANCER),
    )
    monkeypatch.setattr(Screener, "from_pretrained", lambda source: screener)
    Path("in").mkdir()
    for seed, name in enumerate(["a0", "a1", "b0", "b1", "c0", "d1", "d2", "unlisted"]):
        drawing({"b0": CANCER, "d2": LESION}.get(name, NORMAL), seed).save(f"in/{name}.jpg")
    Path("in/labels.csv").write_text(SHEET, encoding="utf-8")
    return screener


def table(name):
    with Path("out", name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def results(out):
    return {Path(report["file"]).stem: report["via"]["result"] for report in map(json.loads, out.splitlines())}


def test_each_woman_gets_one_row_and_no_negative_from_before_the_acid(cervix, clinic):
    status, _, err = cervix("in", "--acetic", "--out", "out")
    assert (status, "on their own: 1." in err) == (0, True)
    assert [(row["patient"], row["via_result"], row["file"]) for row in table("women.csv")] == [
        ("'=A", "negative", "in/a1.jpg"),
        ("B", "suspicious", "in/b0.jpg"),
        ("C", "indeterminate", "in/c0.jpg"),
        ("D", "positive", "in/d2.jpg"),
    ]
    rows = {Path(row["file"]).stem: row for row in table("reports.csv")}
    assert [name for name, row in rows.items() if row["via_result"] == "negative"] == ["a1", "b1", "d1", "unlisted"]
    assert rows["b1"]["patient_headline"] == "suspicious"
    hers = json.loads(Path("out/women.jsonl").read_text().splitlines()[1])
    assert hers == clinic.combine(["in/b1.jpg"], acetic=True, before="in/b0.jpg").to_dict() | {"patient": "B"}


def test_the_terminal_shows_women_and_json_shows_files(cervix, clinic):
    out = cervix("in", "--acetic")[1]
    assert [line.split()[0] for line in out.splitlines() if line.startswith("[")] == ["[=A]", "[B]", "[C]", "[D]"]
    assert "SUSPICI" in out.partition("[B]")[2].partition("[C]")[0]
    assert json.loads(cervix("in", "--json")[1].splitlines()[0])["patient"] == "=A"


@pytest.mark.parametrize(
    ("arguments", "negative"),
    [
        (["in"], ["a1", "b1"]),
        (["in", "--no-acetic"], []),
        (["in/a*.jpg", "--acetic"], ["a1"]),
        ([".", "--acetic"], ["a1", "b1", "d1", "unlisted"]),
        (["in/a0.jpg", "--acetic", "--labels", "in/labels.csv"], []),
        (["in/a?.jpg", "--acetic", "--no-labels"], ["a0", "a1"]),
    ],
)
def test_the_stage_is_honoured_however_the_files_are_named(cervix, clinic, arguments, negative):
    found = results(cervix(*arguments, "--json")[1])
    assert found and [name for name, result in found.items() if result == "negative"] == negative


def test_a_data_sets_sheet_serves_one_of_its_folders(cervix, clinic):
    Path("other").mkdir()
    Path("other/a0.jpg").touch()
    Path("all.csv").write_text("file,stage\nother/a0.jpg,acetic\nin/a0.jpg,native")
    assert results(cervix("in", "--acetic", "--labels", "all.csv", "--json")[1])["a0"] == "indeterminate"


def test_two_sheets_may_number_their_women_alike(cervix, clinic):
    Path("in/june").mkdir()
    drawing(LESION).save("in/june/x.jpg")
    Path("in/june/list.csv").write_text("file,patient\nx,C")
    cervix("in", "--acetic", "--out", "out")
    assert [row["via_result"] for row in table("women.csv") if row["patient"] == "C"] == ["indeterminate", "positive"]


def test_a_corrected_sheet_is_heeded_and_a_lost_one_is_remembered(cervix, clinic):
    cervix("in", "--acetic", "--out", "out", "--pdf")
    Path("in/labels.csv").write_text(SHEET.replace("a1;=A;après", "a1;=A;avant").replace(";C;", ";E;"), "utf-8")
    cervix("in", "--acetic", "--out", "out", "--pdf")
    women = table("women.csv")
    assert (women[0]["via_result"], women[2]["patient"]) == ("indeterminate", "E")
    assert len(table("reports.csv")) == len(list(Path("out/pdf").iterdir())) == 8
    Path("in/labels.csv").unlink()
    Path("in/b0.jpg").unlink()
    cervix("in", "--acetic", "--out", "out")
    assert [row["via_result"] for row in table("women.csv")] == [row["via_result"] for row in women]
    assert table("women.csv")[1]["files"] == "in/b0.jpg (removed) | in/b1.jpg"


def test_one_womans_folder(cervix, clinic):
    assert results(cervix("in/b0.jpg", "in/b1.jpg", "--same-woman", "--acetic", "--json")[1]) == {"b0": "suspicious"}
    assert "different women" in cervix("in", "--same-woman")[2]


def test_a_faulty_sheet_stops_only_a_run_that_could_give_a_negative(cervix, clinic):
    Path("in/labels.csv").write_text("file,stage\na9,before")
    status, out, err = cervix("in", "--acetic")
    assert (status, out, "row 2" in err, "--no-labels" in err) == (2, "", True, True)
    assert cervix("in")[0] == 0


def test_ignored_headings_are_listed(cervix, clinic):
    Path("in/labels.csv").write_text("file,When\na0,before")
    assert "no patient or stage column. These headings were not recognised, and so ignored: 'When'" in cervix("in")[2]
    status, _, err = cervix("in", "--labels", "in/labels.csv")
    assert (status, "'When'" in err) == (2, True)
