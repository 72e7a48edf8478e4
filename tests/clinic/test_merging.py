"""A woman's care adds up alike, whichever record each part of it was written in. The clock starts on 15 March 2030."""

import pytest

from tests.clinic.staff import ABLATION
from tests.clinic.test_corrections import rows
from tests.clinic.test_worklist import due

pytestmark = pytest.mark.usefixtures("wait")
either_way = pytest.mark.parametrize("kept", [1, 2])


def merge(supervisor, kept=1, absorbed=None):
    supervisor.submit(f"/patients/{kept}/merge", patient_id=str(absorbed or 3 - kept), reason="Same woman")


def undo(supervisor, kept=1, number=1):
    supervisor.submit(f"/patients/{kept}/merge", undo=str(number), reason="Sisters")


@either_way
def test_treatment_on_a_second_record_answers_her_positive_until_they_are_parted(
    wait, examiner, supervisor, store, kept
):
    examiner.examine(reading="positive")
    wait(days=20)
    examiner.register("Other name")
    examiner.follow_up("treated", 2)
    merge(supervisor, kept)
    assert (due(store, kept), supervisor.recalled()) == (("check", "2031-04-04"), [])
    assert [(row["treated"], row["outcome"]) for row in rows(supervisor)] == [("yes", "treated")]
    assert "Positives treated</dt><dd>100% (1 of 1)" in supervisor.read("/figures")
    undo(supervisor, kept)
    assert (due(store, 1), due(store, 2)) == (("treatment", "2030-09-15"), ("check", "2031-04-04"))
    assert "Positives treated</dt><dd>0% (0 of 1)" in supervisor.read("/figures")


@pytest.mark.parametrize("how", ["moved", "reinstated"])
def test_treatment_answers_an_exam_that_joins_her_record_afterwards(examiner, store, how):
    exam = examiner.examine(reading="positive") + "/correct"
    examiner.register("Right one")
    examiner.submit(exam, do="void", reason="Reason")
    examiner.follow_up("treated", her := 2 if how == "moved" else 1)
    examiner.submit(exam, do="reinstate", reason="Reason")
    if how == "moved":
        examiner.submit(exam, do="move", patient_id="2", reason="Namesake")
    assert due(store, her) == ("check", "2031-03-15")


def test_treatment_never_answers_a_positive_that_was_found_after_it(examiner, supervisor, store):
    exam = examiner.examine(until="reading")
    examiner.register("Other name")
    for number in (1, 2):
        examiner.follow_up("treated", number)
    examiner.submit(exam, do="reading", reading="positive", junction="yes")
    examiner.submit(exam, do="action", action="referral")
    merge(supervisor)
    assert due(store)[0] == "treatment"


@pytest.mark.parametrize(
    ("findings", "diagnosis", "need"),
    [
        ({"reading": "positive"}, "no_disease", "routine"),
        ({"reading": "positive", "action": "excision"}, "precancer", "check"),
        ({"reading": "suspicious"}, "cancer_care", "cancer_care"),
        ({"reading": "suspicious"}, "no_disease", "cancer"),  # nobody was asked to rule it out
        ({"reading": "suspicious"}, "precancer", "cancer"),
    ],
)
def test_a_diagnosis_on_a_second_record_counts_but_rules_out_no_cancer(
    wait, examiner, supervisor, store, findings, diagnosis, need
):
    examiner.examine(**findings)
    wait(days=30)
    examiner.register("Other name")
    supervisor.follow_up(diagnosis, 2)
    merge(supervisor)
    assert due(store)[0] == need


def test_a_diagnosis_on_a_second_record_does_not_answer_a_later_verifier(examiner, verifier, supervisor, store):
    examiner.examine()
    examiner.register("Other name")
    supervisor.follow_up("no_disease", 2)
    verifier.verify(via="positive")
    merge(supervisor)
    assert due(store)[0] == "treatment"


@either_way
def test_a_new_positive_hpv_test_is_not_hidden_by_an_old_one(wait, examiner, supervisor, store, kept):
    examiner.examine(details={"hpv": "positive"}, hpv_result="negative")
    wait(days=800)
    examiner.register("Other name", hpv="positive")
    merge(supervisor, kept)
    assert (due(store, kept)[0], supervisor.recalled()) == ("triage", [kept])
    undo(supervisor, kept)
    assert (due(store, 1), due(store, 2)[0]) == (("routine", "2035-03-15"), "triage")


@either_way
def test_an_old_positive_hpv_test_does_not_outdo_a_newer_negative(wait, examiner, supervisor, store, kept):
    examiner.examine(details={"hpv": "positive"})
    wait(days=731)
    examiner.examine("Other name", hpv_result="negative")
    merge(supervisor, kept)
    assert due(store, kept) == ("routine", "2037-03-15")


def test_an_older_exam_moved_to_her_does_not_triage_a_newer_hpv_test(wait, examiner, store):
    exam = examiner.examine()
    wait(days=100)
    examiner.register("Right one", hpv="positive")
    examiner.submit(f"{exam}/correct", do="move", patient_id="2", reason="Namesake")
    assert due(store, 2)[0] == "triage"


def test_an_hpv_result_put_back_after_a_slip_is_no_new_test(wait, examiner, store):
    examiner.examine(details={"hpv": "positive"})
    wait(days=10)
    for answer in ("negative", "positive"):
        examiner.update(hpv=answer)
    assert due(store) == ("hpv_test", "2032-03-15")


@either_way
def test_a_woman_who_moved_away_and_registered_again_is_back(wait, examiner, supervisor, store, kept):
    examiner.register()
    examiner.follow_up("left")
    wait(days=400)
    examiner.register("Other name")
    merge(supervisor, kept)
    assert (due(store, kept), supervisor.recalled()) == (("first", "2030-03-15"), [kept])
    examiner.follow_up("reached", kept, on="2030-03-20")


def test_being_lost_on_a_second_record_does_not_undo_her_death(wait, examiner, supervisor, store):
    examiner.examine(reading="positive")
    examiner.register("Other name")
    supervisor.follow_up("died")
    wait(days=30)
    examiner.follow_up("lost", 2)
    merge(supervisor)
    assert due(store) == ("died", None)


@either_way
def test_parting_takes_the_other_s_hiv_status_out_of_her_exam(wait, examiner, supervisor, kept):
    exam = examiner.examine(reading="positive", until="action")
    examiner.register("Sister", hiv="positive", earlier_treatment="excision")
    merge(supervisor, kept)
    examiner.submit(exam, **ABLATION)
    wait(days=1)
    assert [row["hiv"] for row in rows(supervisor)] == ["positive"]
    undo(supervisor, kept)
    assert [(row["hiv"], row["earlier_treatment"]) for row in rows(supervisor)] == [("negative", "none")]


def test_merges_are_undone_from_the_last_so_that_each_keeps_her_own_details(examiner, supervisor):
    examiner.register()
    for number, name in ((2, "Sister"), (3, "Cousin")):
        examiner.register(name, hiv="positive")
        merge(supervisor, 1, number)
    assert "later merge first" in supervisor.refused("/patients/1/merge", undo="1", reason="Sisters")
    for number, status in ((2, "Positive"), (1, "Negative")):
        undo(supervisor, 1, number)
        assert f"HIV status</dt><dd>{status}" in examiner.read("/patients/1")
