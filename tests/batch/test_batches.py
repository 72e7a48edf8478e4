import csv
import json
import os
import signal
import sqlite3
import sys
import tracemalloc
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import drawing

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals, limits and file names")


def test_a_folder_becomes_csv_json_lines_and_pdfs(cervix, photos, written):
    names = photos(3)  # all called 0.jpg
    status, out, err = cervix("in", "--out", "out", "--pdf")
    assert (status, out) == (0, "")
    assert "3/3" in err
    assert [report["file"] for report in written()] == names
    with Path("out/reports.csv").open(encoding="utf-8-sig") as file:
        pdfs = {Path("out", row["pdf"]) for row in csv.DictReader(file)}
    assert len(pdfs) == 3
    assert pdfs == set(Path("out/pdf").iterdir())
    assert list(map(json.loads, cervix("in", "--out", "out", "--json")[1].splitlines())) == written()


@linux_only
def test_any_file_name_stays_text(cervix, written):
    names = ["=1+1.jpg", "two\nlines.jpg", "шейка.jpg", os.fsdecode(b"\xff.jpg")]
    for name in names:
        drawing().save(name)
    assert cervix(*names, "--out", "out", "--pdf")[0] == 0
    assert [report["file"] for report in written()] == names
    assert "\n'=1+1.jpg," in Path("out/reports.csv").read_text(encoding="utf-8-sig")


def test_a_second_run_does_only_what_has_changed(cervix, photos, written, tmp_path, monkeypatch):
    names = photos(3)
    Path("in/mended.jpg").touch()
    Path("in/removed.jpg").touch()
    assert cervix("in", "--out", "out")[0] == 1
    before = written()
    Path("in/removed.jpg").unlink()
    for name in (names[1], "in/mended.jpg", "in/new.jpg"):
        drawing(seed=99).save(name)
    monkeypatch.setenv("SCRIPTED_LOG", "log")
    assert cervix(str(tmp_path / "in"), "--out", "out")[0] == 0
    assert len(Path("log").read_text().split()) == 3 * 2  # the scripted stage is also the detector
    assert [(Path(report["file"]).name, report.get("file_state")) for report in written()] == [
        ("0.jpg", None),
        ("0.jpg", "replaced"),
        ("0.jpg", None),
        ("mended.jpg", "replaced"),
        ("removed.jpg", "removed"),
        ("0.jpg", None),
        ("mended.jpg", None),
        ("new.jpg", None),
    ]
    assert [report["via"] for report in written()[:5]] == [report["via"] for report in before]
    cervix("in", "--out", "out", "--pdf")
    assert len(list(Path("out/pdf").iterdir())) == 5


def test_a_reused_name_keeps_both_rows_and_both_pdfs(cervix, written):
    def load_card(seed):  # with the size and the date unchanged
        drawing((240, 180), seed).save("card/IMG_0001.bmp")
        os.utime("card/IMG_0001.bmp", (0, 0))
        cervix("card", "--out", "out", "--pdf")
        return written(), {path: path.read_bytes() for path in Path("out/pdf").iterdir()}

    Path("card").mkdir()
    (first,), first_pdfs = load_card(0)
    (kept, second), pdfs = load_card(1)
    assert kept == first | {"file_state": "replaced"}
    assert second["via"] != first["via"]
    assert len(pdfs) == 2 and first_pdfs.items() < pdfs.items()
    assert load_card(0) == ([first, second | {"file_state": "replaced"}], pdfs)


def test_notes_in_the_table_are_not_overwritten(cervix, photos):
    photos(1)
    cervix("in", "--out", "out")
    Path("out/reports.csv").write_text("called her back")
    assert "kept as reports-edited-1.csv" in cervix("in", "--out", "out")[2]
    assert "kept as" not in cervix("in", "--out", "out")[2]
    assert Path("out/reports-edited-1.csv").read_text() == "called her back"


@linux_only
def test_only_the_owner_may_read_a_batch(cervix, photos):
    photos(1)
    Path("in/labels.csv").write_text("file,patient\n0.jpg,A")
    cervix("in", "--out", "out", "--pdf")
    assert [path.stat().st_mode & 0o077 for path in [Path("out"), *Path("out").rglob("*")]] == [0] * 8


def test_a_batch_of_the_first_release_is_left_whole(cervix, photos):
    photos(1)
    Path("out").mkdir()
    with closing(sqlite3.connect("out/journal.sqlite")) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE results (path BLOB PRIMARY KEY, stamp TEXT)")
    before = Path("out/journal.sqlite").read_bytes()
    status, _, err = cervix("in", "--out", "out")
    assert (status, "another release" in err, Path("out/journal.sqlite").read_bytes()) == (2, True, before)


def test_a_renamed_file_has_one_row_and_a_removed_one_is_counted(cervix, photos, written):
    renamed, removed, same = photos(3)
    cervix("in", "--out", "out", "--pdf")
    Path(renamed).rename("in/right woman.jpg")
    Path(removed).unlink()
    assert "no longer there: 1." in cervix("in", "--out", "out", "--pdf")[2]
    assert [report["file"] for report in written()] == [removed, same, "in/right woman.jpg"]
    assert len(list(Path("out/pdf").iterdir())) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["in", "--acetic"], "--acetic"),
        (["in", "--models", "models"], "models"),
        (["in/0"], "folders"),
        (["in", "--language", "fr"], "--language"),
    ],
)
def test_different_batches_are_never_mixed(cervix, photos, written, other_models, arguments, cause):
    photos(2)
    cervix("in", "--out", "out")
    before = written()
    status, _, err = cervix(*arguments, "--out", "out")
    assert (status, written()) == (2, before)
    assert cause in err


def test_a_mistyped_folder_does_not_claim_the_output(cervix, photos, written):
    names = photos(2)
    assert cervix("inn", "--out", "out")[0] == 1
    assert cervix("in", "--out", "out")[0] == 0
    assert [report["file"] for report in written()] == names


def test_reports_from_elsewhere_are_not_overwritten(cervix, photos):
    photos(1)
    Path("reports.csv").write_text("mine")
    assert cervix("in", "--out", ".")[0] == 2
    assert Path("reports.csv").read_text() == "mine"


@linux_only
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_a_stopped_batch_resumes_with_no_row_lost_or_doubled(cervix, photos, written, processes, stop):
    photos(60)
    # A shell that runs the tests in the background makes its children ignore Ctrl-C.
    run = processes.report("in", "--out", "out", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    processes.wait_until(lambda: processes.screened_by(run) > 50)
    run.send_signal(signal.SIGSTOP)
    assert "Another run" in cervix("in", "--out", "out")[2]
    run.send_signal(signal.Signals[stop])
    run.send_signal(signal.SIGCONT)
    assert "Traceback" not in run.communicate()[1]
    assert not Path("out/reports.csv").exists()
    assert all(json.loads(line) for line in Path("out/reports.jsonl").read_text().splitlines())
    again = processes.report("in", "--out", "out")
    assert again.wait() == 0
    assert 0 < processes.screened_by(again) < 2 * 60
    cervix("in", "--out", "whole")
    assert written() == written("whole")
    assert {path.name for path in Path("out").iterdir()} == {"journal.sqlite", "reports.csv", "reports.jsonl"}


@linux_only
def test_a_full_disk_leaves_nothing_half_written(cervix, photos, written, processes):
    import resource

    names = photos(30)
    run = processes.report(
        "in", "--out", "out", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (150_000,) * 2)
    )
    assert "Free some space" in run.communicate()[1]
    assert run.returncode == 2
    assert all(json.loads(line) for line in Path("out/reports.jsonl").read_text().splitlines())
    assert cervix("in", "--out", "out")[0] == 0
    assert [report["file"] for report in written()] == names


def test_memory_holds_names_but_not_reports(cervix, photos):
    def peak(count):
        photos(count)
        tracemalloc.start()
        cervix("in", "--out", f"out{count}")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(2)  # imports
    few = peak(30)
    assert peak(230) - few < 200 * 2500
