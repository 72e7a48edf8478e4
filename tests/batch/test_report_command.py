import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import drawing


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_json_lines_come_in_input_order_and_a_bad_file_stops_nothing(cervix, photos):
    first, second = photos(2)
    Path("empty.jpg").touch()
    files = [second, "empty.jpg", "missing.jpg", first, second]
    status, out, _ = cervix(*files, "--acetic", "--json")
    assert status == 1
    assert [report["file"] for report in lines(out)] == files
    assert [report["status"] for report in lines(out)] == ["ok", "error", "error", "ok", "ok"]
    assert [report["reasons"][0]["code"] for report in lines(out)[1:3]] == ["empty", "not_found"]


@pytest.mark.parametrize(("flags", "result"), [([], "indeterminate"), (["--acetic"], "negative")])
def test_acetic_acid_is_never_assumed(cervix, photos, flags, result):
    status, out, _ = cervix(*photos(1), *flags, "--json")
    assert (status, json.loads(out)["via"]["result"]) == (0, result)


def test_the_summary_is_readable(cervix, photos):
    names = photos(2)
    status, out, _ = cervix("in")
    assert status == 0
    assert all(words in " ".join(out.split()) for words in [*names, "NOTHING ABNORMAL SEEN", "not a medical device"])


def test_folders_give_pictures_by_name_or_by_content(cervix, photos):
    (name,) = photos(1)
    for other in ("in/IM0001", "in/._0.jpg"):
        Path(other).write_bytes(Path(name).read_bytes())
    Path("in/notes.txt").write_text("not a picture")
    Path("in/broken.JPG").write_text("not a picture")
    Path("in/0/loop").symlink_to("..")
    assert [report["file"] for report in lines(cervix("in", "--json")[1])] == [name, "in/IM0001", "in/broken.JPG"]


def test_links_neither_stop_a_run_nor_multiply_its_photographs(cervix):
    names = [f"in/{folder}/a.jpg" for folder in range(5)]
    for seed, name in enumerate(names):
        Path(name).parent.mkdir(parents=True)
        drawing((240, 180), seed).save(name)
        for other in range(5):
            Path(f"in/{seed}/to{other}").symlink_to(f"../{other}")
    Path("in/loop").symlink_to("loop")
    Path("in/0/0.jpg").symlink_to("../4/a.jpg")
    status, out, _ = cervix("in", "in/3", "--json")
    assert (status, [report["file"] for report in lines(out)]) == (0, names)


def test_a_folder_that_may_not_be_read_is_reported(cervix, photos, monkeypatch):
    photos(2)
    monkeypatch.setattr(os, "access", lambda path, mode: not os.fspath(path).endswith("1"))  # root may read anything
    status, out, _ = cervix("in", "--json")
    assert (status, lines(out)[1]["file"], lines(out)[1]["reasons"][0]["code"]) == (1, "in/1", "unreadable")


def test_wildcards_that_the_shell_left_are_expanded(cervix, photos):
    names = photos(2)
    Path("in").rename("[may]")
    status, out, _ = cervix("[may]/*/?.jpg", "*.heic", "--json")
    assert [report["file"] for report in lines(out)] == [*(name.replace("in", "[may]") for name in names), "*.heic"]
    assert status == 1


def test_save_leaves_a_label_sheet_alone(cervix, photos):
    Path("labels.csv").write_text("file,via")
    assert cervix(*photos(1), "--save", "a.json", "--save", "labels.csv")[:2] == (2, "")
    assert Path("labels.csv").read_text() == "file,via"


@pytest.mark.parametrize("count", [1, 2])
def test_reports_come_in_the_language_asked_for(cervix, photos, count):
    assert [report["language"] for report in lines(cervix(*photos(count), "--json", "--language", "fr")[1])] == [
        "fr"
    ] * count


def test_several_shots_of_one_woman_make_one_saved_report(cervix, photos):
    before, *shots = photos(3)
    status, out, _ = cervix(*shots, "--same-woman", "--before", before, "--json", "--save", "a.pdf", "--save", "a.json")
    assert status == 0
    assert [shot["file"] for shot in json.loads(out)["shots"]] == shots
    assert json.loads(Path("a.json").read_text()) == json.loads(out)
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")
    assert cervix(*shots, "missing.jpg", "--same-woman")[0] == 1
    assert cervix(shots[0], "--before", "missing.jpg")[0] == 1


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["in", "--pdf"], "--out"),
        (["in", "--save", "a.pdf"], "--same-woman"),
        (["in", "--same-woman", "--out", "out"], "Leave out"),
        (["in/0/0.jpg", "--save", "in/0/0.jpg"], "another name"),
        (["in/0/0.jpg", "--save", "a.doc"], ".pdf"),
        (["nothing"], "no photographs"),
    ],
)
def test_what_cannot_work_names_the_fix(cervix, photos, arguments, advice):
    photos(2)
    Path("nothing").mkdir()
    status, _, err = cervix(*arguments)
    assert status == 2
    assert advice in err


def test_a_warm_report_on_the_bundled_models_imports_nothing_heavy(data, screener):
    script = "import sys; from cervix_models.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "report", min((data / "originals").glob("*.jpg")), "--json"]
    report, modules = subprocess.check_output(command, text=True).splitlines()
    assert json.loads(report)["cervix"]
    assert not set(modules.split()) & {
        "torch",
        "pandas",
        "gradio",
        "transformers",
        "reportlab",
        "sklearn",
        "cervix_models.sheets",
    }
