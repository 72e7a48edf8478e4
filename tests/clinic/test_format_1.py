"""A clinic and a backup of release 0.1.0. Never regenerate format_1.sql: it stands for the clinics that exist."""

import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path
from zipfile import ZipFile

import pytest
from sqlalchemy import Engine, event

from cervix_models.clinic.backups import keys
from cervix_models.clinic.clock import day_of, months_after
from cervix_models.clinic.store import Store
from cervix_models.clinic.web.server import build_app
from cervix_models.clinic.web.site import Site
from tests.clinic.staff import clinic_screener, picture, steps
from tests.clinic.test_corrections import rows
from tests.clinic.test_storage import assert_current, contents
from tests.clinic.test_worklist import due


def run(folder, script):
    with closing(sqlite3.connect(folder / "clinic.db")) as database:
        database.executescript(script)


def table(folder, name):
    with closing(sqlite3.connect(folder / "clinic.db")) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(f"SELECT * FROM {name} ORDER BY rowid")]


def zipped(folder):
    """As 0.1.0 wrote a backup."""
    with ZipFile(backup := folder.with_suffix(".zip"), "w") as archive:
        for path in (*folder.glob("photographs/*"), folder / "clinic.db"):
            archive.write(path, path.relative_to(folder))
    return backup


@pytest.fixture
def first(tmp_path):
    (folder := tmp_path / "first").mkdir()
    run(folder, Path(__file__).with_name("format_1.sql").read_text("utf-8"))
    (folder / "photographs").mkdir()
    for seed, row in enumerate(table(folder, "photographs")):
        (folder / "photographs" / row["file"]).write_bytes(picture(seed=seed))
    return folder


@pytest.fixture
def staff_of(user):
    def open_it(folder):
        app = build_app(Store(folder), clinic_screener(), Site())
        return [user(f"{role}1", app) for role in ("examiner", "verifier", "supervisor")]

    return open_it


@pytest.mark.parametrize("source", ["folder", "backup"])
def test_it_opens_whole(first, cervix, staff_of, tmp_path, source):
    old = {
        name: table(first, name)
        for name in ("accounts", "patients", "exams", "photographs", "verifications", "audit_log")
    }
    folder, photographs = first, contents(first / "photographs")
    if source == "backup":
        folder = tmp_path / "restored"
        assert cervix("restore", folder, zipped(first)) == 0
    assert_current(Store(folder))
    for name, before in old.items():
        assert [
            {column: new[column] for column in row} for row, new in zip(before, table(folder, name), strict=False)
        ] == before
    assert contents(folder / "photographs") == photographs

    examiner, verifier, supervisor = staff_of(folder)
    assert [
        tuple(row[name] for name in ("name", "told", "verifier_reading", "outcome_note", "next_step"))
        for row in rows(supervisor)
    ] == [
        ("Patient A", "positive", "positive", "Note A", "check"),
        ("Patient B", "suspicious", "", "", "cancer"),
    ]
    assert "HIV.D.DE670" in supervisor.read("/export/exams.fhir.json")
    assert supervisor.recalled("when=any") == [2, 3, 1]
    assert len(verifier.queue()) == 1
    assert examiner.search("Patiant B")[0] == 2 and "no case to practise on" in examiner.read("/learning")
    assert "<dd>2</dd>" in supervisor.read("/report?from=2027-01-01&to=2027-01-31")
    assert examiner.get("/exams/1/after.jpg").content in photographs.values()
    for path in ("/patients/1", "/exams/1", "/exams/1/slip", "/exams/1/correct", "/exams/2/correct", "/follow-ups/1"):
        examiner.read(path)
    for _, fields in steps()[1:]:
        examiner.submit("/exams/3", **fields)
    assert "The exam is saved" in examiner.read("/exams/3")
    keys.adopt(folder, keys.new_key())
    assert cervix("backup", folder, tmp_path / "new.zip") == 0
    assert cervix("erase", folder, 1, "--yes") == 0


def test_a_cancer_that_was_marked_lost_comes_back_into_sight(first, staff_of):
    run(
        first,
        "INSERT INTO outcomes VALUES (2, 2, 'supervisor1', '2027-01-02 09:00:00.000000', 'lost', '', 'suspicious')",
    )
    assert staff_of(first)[2].recalled("need=cancer") == [2]


@pytest.mark.parametrize(("step", "shown"), [("done", "She was told: Positive"), ("action", "may not have been told")])
def test_a_positive_that_only_an_unvalidated_model_gave_stays_her_result(first, staff_of, step, shown):
    run(
        first,
        f"""DELETE FROM outcomes; DELETE FROM verifications;
        UPDATE exams SET reading = 'negative', step = '{step}', action = iif('{step}' = 'done', 'referral', NULL)
        WHERE id = 1;
        UPDATE photographs SET report = json_set(report, '$.device.via_validated', json('false'))""",
    )
    assert shown in staff_of(first)[2].read("/recall?need=treatment")


def closed_late(second_reading):
    """Patient A's second exam, after which her first was marked "treated"."""
    return f"""UPDATE exams SET patient_id = 1, started_at = '2027-09-01 12:00:00.000000', cancer_suspected = 0,
            reading = '{second_reading}', action = 'declined' WHERE id = 2;
        UPDATE outcomes SET at = '2027-09-05 12:00:00.000000';"""


def test_marking_a_treatment_of_the_day_as_treated_is_no_second_one(first, staff_of):
    run(first, "UPDATE outcomes SET at = '2027-09-05 12:00:00.000000'")
    supervisor = staff_of(first)[2]
    assert due(Store(first)) == ("check", str(months_after(day_of(datetime(2027, 1, 2, 8, 37)), 12)))
    assert supervisor.read("/export/exams.fhir.json").count('"Procedure"') == 1


@pytest.mark.parametrize(("second", "recalled"), [("positive", "yes"), ("negative", "no")])
def test_an_outcome_recorded_late_answers_its_own_exam_and_no_later_one(first, staff_of, second, recalled):
    run(first, closed_late(second) + "UPDATE exams SET action = 'referral' WHERE id = 1")
    found = [(row["treated"], row["on_recall"], row["outcome"]) for row in rows(staff_of(first)[2])]
    assert found == [("yes", "no", "treated"), ("no", recalled, "")]


def test_closing_her_other_exam_does_not_undo_her_death(first, staff_of):
    death = "INSERT INTO outcomes VALUES (2, 2, 'supervisor1', '2027-09-03 12:00:00.000000', 'died', '', 'positive')"
    run(first, closed_late("positive") + death)
    assert staff_of(first)[2].recalled("need=died") == [1]


def test_its_duplicate_records_can_be_merged(first, staff_of):
    run(
        first,
        """UPDATE exams SET action = 'referral' WHERE id = 1;
        UPDATE exams SET started_at = '2026-12-01 12:00:00.000000', cancer_suspected = 0, reading = 'positive'
        WHERE id = 2""",
    )
    supervisor = staff_of(first)[2]
    assert supervisor.recalled("need=treatment") == [2]
    supervisor.submit("/patients/2/merge", patient_id="1", reason="Same woman")
    assert supervisor.recalled("need=check&when=any") == [2]


@pytest.mark.parametrize(("at_her_exam", "need"), [("positive", "check"), ("unknown", "triage")])
def test_a_positive_hpv_test_needs_via_only_if_it_came_after_her_exam(first, staff_of, at_her_exam, need):
    run(
        first,
        f"""UPDATE patients SET history = json_set(history, '$.hpv', 'positive');
        UPDATE exams SET history = json_set(history, '$.hpv', '{at_her_exam}');
        INSERT INTO audit_log VALUES
            (999, '2027-03-01 12:00:00.000000', 'examiner1', 'updated details', 'patient 1')""",
    )
    assert staff_of(first)[2].recalled(f"need={need}&when=any") == [1]


def test_the_audit_log_shows_which_photographs_were_late(first):
    run(first, "UPDATE audit_log SET at = '2027-01-02 11:37:10.933044' WHERE action = 'took photograph after acid'")
    Store(first)
    assert [row["seconds_after_acid"] for row in table(first, "photographs")] == [None, pytest.approx(10800), None]


def test_a_migration_that_fails_changes_nothing(first):
    def fail(connection, cursor, statement, *_):
        if "CREATE TABLE changes" in statement:
            raise OSError

    before = (first / "clinic.db").read_bytes()
    event.listen(Engine, "before_cursor_execute", fail)
    try:
        with pytest.raises(OSError):
            Store(first)
    finally:
        event.remove(Engine, "before_cursor_execute", fail)
    assert (first / "clinic.db").read_bytes() == before


@pytest.mark.parametrize("harm", ["empty", "cut short", "zeroed sector"])
def test_its_photographs_are_checked_without_a_digest(first, cervix, tmp_path, capsys, harm):
    bad = next((first / "photographs").iterdir())
    jpeg = bad.read_bytes()
    bad.write_bytes(
        {"empty": b"", "cut short": jpeg[:-500], "zeroed sector": jpeg[:1024] + bytes(512) + jpeg[1536:]}[harm]
    )
    assert cervix("restore", tmp_path / "restored", zipped(first)) == 1
    assert capsys.readouterr().err.count("is damaged") == 1
    assert bad.name not in contents(tmp_path / "restored" / "photographs")
