"""Putting slips right, and tabs that stayed open."""

import csv
import io
import re

import pytest

from tests.clinic.staff import ABLATION, DETAILS, VISIT, alert, phone_screener, picture, steps


def rows(supervisor):
    return list(csv.DictReader(io.StringIO(supervisor.get("/export/exams.csv").content.decode("utf-8-sig"))))


def test_every_step_can_be_gone_back_to(examiner, supervisor):
    exam = examiner.examine(until="reading")
    for _ in range(4):
        examiner.submit(exam, do="back")
    examiner.submit(exam, do="visit", **VISIT | {"hpv_result": "positive"})
    examiner.submit(exam, do="keep", stage="before")
    examiner.submit(exam, do="inspect", cancer="no")
    for _, fields in steps()[-3:]:
        examiner.submit(exam, **fields)
    assert [(row["hpv_result"], row["retakes"]) for row in rows(supervisor)] == [("positive", "0")]
    assert "<del>No new test</del> → <ins>Positive</ins>" in examiner.read("/patients/1")


@pytest.mark.parametrize("until", ["action", None])
def test_a_reading_is_changed_and_the_blind_one_counts_for_agreement(examiner, supervisor, until):
    exam = examiner.examine(model="positive", until=until)
    if until is None:
        assert "Reason" in examiner.refused(
            f"{exam}/correct", do="answers", reading="positive", junction="yes", **VISIT
        )
    examiner.amend(exam, reading="positive")
    assert [(row["examiner_reading"], row["first_reading"]) for row in rows(supervisor)] == [("positive", "negative")]
    assert "Examiner and model</dt>\n    <dd>0% (0 of 1)" in supervisor.read("/figures")
    assert re.search(
        r"<del>Negative</del> → <ins>Positive</ins><br>[^<]* · examiner1 · \w", examiner.read("/patients/1")
    )


def test_a_suspicion_is_withdrawn_only_when_confirmed_and_only_the_examiner_s_own(examiner, verifier, supervisor):
    exam = examiner.examine(reading="suspicious")
    amended = VISIT | {"do": "answers", "reading": "negative", "junction": "yes", "reason": "Wrong tap"}
    assert "Withdraw the reading" in alert(examiner.post(f"{exam}/correct", **amended))
    assert "<del>" not in examiner.read("/patients/1")
    examiner.submit(f"{exam}/correct", **amended)
    supervisor.submit(f"{exam}/correct", do="action", action="routine", reason="Wrong tap")
    assert supervisor.recalled() == []
    verifier.verify(cancer="yes")
    examiner.amend(exam, reading="negative")
    assert "only a supervisor" in examiner.refused(f"{exam}/correct", do="void", reason="Reason", confirmed="void")
    assert supervisor.recalled() == [1]


@pytest.mark.parametrize("slip", ["suspect", "stop"])
def test_an_exam_cut_short_by_a_slip_resumes_and_is_verified_again(examiner, verifier, supervisor, slip):
    exam = examiner.examine(until="inspect")
    examiner.submit(exam, do=slip)
    examiner.refused(f"{exam}/correct", do="answers", reading="negative", junction="yes", **VISIT)
    case = verifier.verify()
    examiner.submit(exam, do="resume")
    examiner.examine(exam=exam)
    assert (supervisor.recalled(), verifier.queue()) == ([], [case])


def test_resuming_does_not_shake_off_the_model_s_suspicion(app, examiner, supervisor):
    app.state.screener = phone_screener()
    exam = examiner.examine(model="suspicious", until="reading")
    for step in ("stop", "resume"):
        examiner.submit(exam, do=step)
    for fields in ({"do": "photograph", "photo": picture()}, {"do": "skip"}, {"do": "keep", "box": "0,0,1,1"}):
        assert "stays as it is" in examiner.refused(exam, stage="after", **fields)
    assert supervisor.recalled("need=review") == [1]


def test_a_photograph_taken_after_resuming_moves_her_up_the_worklist(examiner, supervisor):
    exam = examiner.examine(until="after")
    for step in ("stop", "resume"):
        examiner.submit(exam, do=step)
    examiner.submit(exam, do="photograph", stage="after", photo=picture("suspicious"))
    assert supervisor.recalled("need=cancer") == [1]


def test_a_void_exam_counts_nowhere_until_it_is_reinstated(examiner, verifier, supervisor):
    exam = examiner.examine(reading="positive")
    assert "Void this exam of Patient A?" in alert(examiner.post(f"{exam}/correct", do="void", reason="Practice"))
    examiner.submit(f"{exam}/correct", do="void", reason="Practice")
    assert supervisor.recalled("need=treatment") == verifier.queue() == rows(supervisor) == []
    assert "This exam is void" in examiner.read(exam) and "Practice" in examiner.read("/patients/1")
    supervisor.submit(f"{exam}/correct", do="reinstate", reason="Reason")
    assert supervisor.recalled("need=treatment") == [1]


def test_an_exam_moves_to_the_right_woman_without_the_other_s_outcome(cervix, examiner, supervisor, store):
    exam = examiner.examine("Wrong woman", reading="suspicious")
    examiner.register("Right one", hiv="positive", age="30")
    supervisor.follow_up("no_disease")
    move = {"do": "move", "patient_id": "2", "reason": "Namesake"}
    assert re.search("from Wrong woman .* to Right one", alert(examiner.post(f"{exam}/correct", **move)))
    examiner.submit(f"{exam}/correct", **move)
    assert (supervisor.recalled("need=cancer"), supervisor.recalled("need=first")) == ([2], [1])
    assert [(row["patient"], row["hiv"], row["age"]) for row in rows(supervisor)] == [("2", "positive", "30")]
    assert "<del>41</del>" in examiner.read("/patients/2")
    assert cervix("erase", store.folder, 1, "--yes") == 0
    assert re.findall("<del>(.*?)</del>", examiner.read("/patients/2")) == ["1"]


def test_she_has_one_open_exam_which_a_colleague_can_take_over(examiner, supervisor, user):
    exam, colleague = examiner.examine(reading="positive", until="action"), user("examiner2")
    tab = examiner.open(exam)
    assert colleague.submit("/patients/1/exams") == exam
    colleague.submit(f"{exam}/take-over", reason="End of shift")
    assert "with examiner2" in alert(examiner.post(exam, **ABLATION, **tab))
    colleague.submit(exam, **ABLATION)
    assert "<strong>examiner1</strong>. Exams: 1" in supervisor.read("/figures")
    assert "out of date" in examiner.refused(f"{exam}/take-over", reason="Reason")


def test_an_older_tab_joins_her_open_exam_and_starts_no_second_one(examiner):
    page = examiner.read(her := examiner.register())
    tab = {"exams": re.search(r'name="exams" value="(\d+)"', page)[1]}
    exam = examiner.submit(f"{her}/exams", **tab)
    assert examiner.submit(f"{her}/exams", **tab) == exam
    examiner.examine(exam=exam)
    assert "out of date" in examiner.refused(f"{her}/exams", **tab)
    assert "Routine screening</h2>" in examiner.read(f"{her}/exams")


def test_an_older_details_tab_resets_nothing_and_keeps_its_own_edit(examiner):
    exam = examiner.examine(reading="positive", until="action")
    details_tab, exam_tab = examiner.open("/patients/1/details"), examiner.open(exam)
    examiner.update(pregnant="yes", hiv="positive")
    edit = DETAILS | {"name": "Patient A", "contact": "0733 111 222", "reason": "New phone"}
    page = examiner.post("/patients/1/details", **edit, **details_tab).text
    assert "out of date" in page and 'value="0733 111 222"' in page and 'value="New phone"' in page
    offered = dict(re.findall(r'name="(\w+)" value="(\w+)" required checked', page))
    assert (offered["pregnant"], offered["hiv"]) == ("yes", "positive")
    assert "out of date" in examiner.refused(exam, **ABLATION, **exam_tab)
    assert 'value="ablation"' not in examiner.read(exam)


def test_an_older_exam_tab_neither_deletes_the_retake_nor_restarts_the_timer(examiner):
    exam = examiner.examine(until="acid")
    acid_tab = examiner.open(exam)
    examiner.submit(exam, do="acid")
    examiner.submit(exam, do="photograph", stage="after", photo=picture("blurry"))
    blurry_tab = examiner.open(exam)
    examiner.submit(exam, do="photograph", stage="after", photo=picture())
    before = examiner.read(exam), examiner.get(f"{exam}/after.jpg").content
    assert "out of date" in examiner.refused(exam, do="acid", **acid_tab)
    for step in ("skip", "override", "photograph", "acid", "back", "stop"):
        assert "out of date" in examiner.refused(exam, do=step, stage="after", photo=picture(seed=1), **blurry_tab)
    assert (examiner.read(exam), examiner.get(f"{exam}/after.jpg").content) == before
