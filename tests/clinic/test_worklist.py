"""Due dates, the worklist and follow-up. The clock starts on 15 March 2030."""

import re

import pytest

from cervix_models.clinic import worklist
from cervix_models.clinic.tables import Patient
from tests.clinic.staff import entry, phone_screener

pytestmark = pytest.mark.usefixtures("wait")


def due(store, number=1):
    with store.work() as work:
        patient = work.session.get(Patient, number)
        return patient.need, patient.due_on and str(patient.due_on)


def text(page):
    return " ".join(re.sub("<[^>]*>", "", page).split())


@pytest.mark.parametrize(
    ("findings", "need", "general", "with_hiv"),
    [
        ({}, "routine", "2033-03-15", "2033-03-15"),
        ({"hpv_result": "negative"}, "routine", "2035-03-15", "2033-03-15"),
        ({"hpv_result": "positive"}, "hpv_test", "2032-03-15", "2031-03-15"),
        ({"reading": "positive", "action": "ablation"}, "check", "2031-03-15", "2031-03-15"),
        ({"reading": "positive", "action": "declined"}, "treatment", "2030-09-15", "2030-09-15"),
        ({"reading": "inadequate", "action": "return"}, "repeat", "2030-04-15", "2030-04-15"),
        ({"action": "referral"}, "referred", "2030-04-15", "2030-04-15"),
    ],
)
def test_each_exam_ends_with_a_next_step_and_a_date(examiner, store, findings, need, general, with_hiv):
    examiner.examine(**findings)
    assert due(store) == (need, general)
    examiner.update(hiv="positive")
    assert due(store) == (need, with_hiv)


def test_a_woman_never_examined_is_due_when_of_age_or_hpv_positive(examiner, store):
    for details in ({}, {"age": "26"}, {"age": "22", "hiv": "positive"}, {"age": "26", "hpv": "positive"}):
        examiner.register(**details)
    expected = [("first", "2030-03-15"), ("first", "2034-01-01"), ("first", "2033-01-01"), ("triage", "2030-03-15")]
    assert [due(store, number) for number in range(1, 5)] == expected
    assert examiner.recalled() == [4, 1]


@pytest.mark.parametrize(
    ("hiv", "then"), [("negative", ("routine", "2034-03-15")), ("positive", ("check", "2032-03-15"))]
)
def test_checks_after_treatment(wait, examiner, store, hiv, then):
    examiner.examine(reading="positive", action="excision", details={"hiv": hiv})
    wait(days=30)
    examiner.examine_again()
    assert due(store) == ("check", "2031-03-15")
    wait(days=335)
    examiner.examine_again()
    assert due(store) == then


def test_the_clinic_sets_its_own_intervals(cervix, examiner, store, capsys):
    exam = examiner.examine()
    for wrong in ("via_negative_months=0", "no_such=1", "via_negative_months"):
        assert cervix("settings", store.folder, "clinic_name=Lost", wrong) == 2
    assert "Lost" not in examiner.read(f"{exam}/slip")
    assert cervix("settings", store.folder, "via_negative_months=11", "clinic_name=Clinic <A>") == 0
    assert "via_negative_months=11" in capsys.readouterr().out
    assert due(store) == ("routine", "2031-02-15")
    assert "Clinic &lt;A&gt;" in examiner.read(f"{exam}/slip")


def test_her_slip_gives_the_agreed_date_and_keeps_hiv_to_itself(wait, examiner):
    exam = examiner.examine(reading="positive", until="action", details={"hiv": "positive"})
    assert examiner.get(f"{exam}/slip").status_code == 404
    assert "must be a date" in examiner.refused(exam, do="action", action="return", return_on="2029-03-22")
    examiner.submit(exam, do="action", action="return", return_on="2030-03-22")
    slip = text(examiner.read(f"{exam}/slip"))
    assert "Patient A, no. 1" in slip and "Come for it by the date below. 22 Mar 2030" in slip and "HIV" not in slip
    for days, stale in ((8, False), (180, True)):
        wait(days=days)
        assert "Overdue" in examiner.read("/recall") and ("Examine her again" in examiner.read("/recall")) == stale


def test_the_worklist_is_ordered_filtered_and_printed_whole(wait, examiner, supervisor, monkeypatch):
    examiner.examine("Routine")
    examiner.examine("Treated", reading="positive", action="ablation")
    wait(days=1090)
    examiner.examine("Positive", reading="positive")
    examiner.examine("Cancer", reading="suspicious")
    assert supervisor.recalled() == [4, 3, 2]
    assert supervisor.recalled("when=soon") == [4, 3, 2, 1]
    assert supervisor.recalled("when=overdue") == [2]
    assert supervisor.recalled("need=routine&when=any") == [1]
    assert supervisor.get("/recall?need=other").status_code == 400
    wait(days=6)
    monkeypatch.setattr(worklist, "PAGE_SIZE", 2)
    assert (supervisor.recalled(), supervisor.recalled("all=yes")) == ([4, 3], [4, 3, 2, 1])
    assert "Show all 4" in supervisor.read("/recall") and "data-print" not in supervisor.read("/recall")


def test_a_line_says_who_found_what_and_what_she_was_told(examiner, verifier, supervisor):
    examiner.examine()
    verifier.verify(cancer="yes")
    assert (
        "Verifier verifier1 found: Suspicious of cancer. Examiner examiner1 found: Negative. "
        "She was told: Negative. Routine screening. The graver reading came after she left."
    ) in text(supervisor.read("/recall"))


def test_suspected_cancer_stays_in_sight_until_there_is_a_diagnosis(wait, examiner, supervisor):
    examiner.examine(reading="suspicious")
    for kind in ("not_reached", "reached", "declined", "lost", "left", "treated"):
        wait(days=200)
        examiner.follow_up(kind)
        assert supervisor.recalled("need=cancer") == [1]
    examiner.examine_again(action="urgent_referral")
    assert supervisor.recalled("need=cancer") == [1]
    supervisor.follow_up("cancer_care")
    assert (supervisor.recalled(), supervisor.recalled("need=cancer_care")) == ([], [1])


def test_ruling_out_cancer_needs_a_supervisor_a_note_and_a_yes_and_can_be_taken_back(examiner, supervisor):
    examiner.examine(reading="suspicious")
    form = "/patients/1/follow-up"
    examiner.refused(form, **entry("no_disease"), confirmed="no_disease")
    assert "who ruled it out" in supervisor.refused(form, **entry("no_disease") | {"note": ""})
    assert "This lifts the suspicion of cancer" in supervisor.post(form, **entry("no_disease")).text
    assert ">Note</textarea>" in supervisor.post(form, **entry("no_disease"), confirmed="no").text
    assert supervisor.recalled() == [1]
    supervisor.follow_up("no_disease")
    assert supervisor.recalled() == []
    assert "Only a supervisor" in examiner.refused("/follow-ups/1", withdraw="yes", reason="Wrong woman")
    supervisor.submit("/follow-ups/1", withdraw="yes", reason="Wrong woman")
    assert supervisor.recalled("need=cancer") == [1]
    assert "supervisor1 · Wrong woman" in examiner.read("/patients/1")


def test_lost_can_become_treated_and_later_treatment_counts(wait, examiner, supervisor, store):
    for name in ("Found again", "Came back", "Never seen again"):
        examiner.examine(name, reading="positive")
    examiner.follow_up("lost")
    assert supervisor.recalled() == [2, 3, 1]
    wait(days=40)
    for day in ("2030-03-14", "2030-04-25", "soon"):
        assert "must be a date" in examiner.refused("/patients/1/follow-up", **entry("treated") | {"on": day})
    examiner.submit("/follow-ups/1", **entry("treated") | {"on": "2030-04-01"}, reason="Letter came")
    assert "<del>Lost to follow-up</del> → <ins>Treated</ins>" in examiner.read("/patients/1")
    assert due(store) == ("check", "2031-04-01")
    examiner.examine_again(2, reading="positive", action="ablation")
    assert supervisor.recalled() == [3]
    assert "Positives treated</dt><dd>75% (3 of 4)" in supervisor.read("/figures")


def test_an_outcome_does_not_answer_a_graver_reading_that_came_later(examiner, verifier, supervisor):
    examiner.examine(reading="positive")
    supervisor.follow_up("no_disease")
    older_tab = supervisor.open("/patients/1/follow-up")
    verifier.verify(cancer="yes")
    assert supervisor.recalled() == [1]
    assert "out of date" in supervisor.refused("/patients/1/follow-up", **entry("no_disease"), **older_tab)
    supervisor.submit("/follow-ups/1", **entry("no_disease") | {"note": "Spelling mended"}, reason="Reason")
    assert supervisor.recalled() == [1]


def test_answering_the_model_s_advice_does_not_answer_a_verifier(app, examiner, verifier, supervisor):
    app.state.screener = phone_screener()
    examiner.examine(model="suspicious")
    supervisor.follow_up("no_disease")
    assert supervisor.recalled() == []
    verifier.verify(cancer="yes")
    assert supervisor.recalled("need=cancer") == [1]


def test_diagnosed_precancer_needs_treatment_whatever_a_later_via_says(wait, examiner, supervisor, store):
    examiner.examine(reading="suspicious")
    supervisor.follow_up("precancer")
    wait(days=10)
    examiner.examine_again()
    assert due(store) == ("treatment", "2030-09-15")
    examiner.follow_up("treated")
    assert due(store) == ("check", "2031-03-25")


def test_a_well_woman_who_is_lost_is_tried_again_and_a_death_can_be_a_slip(wait, examiner, supervisor, store):
    examiner.examine()
    wait(days=1096)
    examiner.follow_up("lost")
    assert due(store) == ("routine", "2034-03-15")
    supervisor.follow_up("died")
    assert (supervisor.recalled("when=any"), supervisor.recalled("need=died")) == ([], [1])
    examiner.examine_again(reading="positive")
    assert supervisor.recalled() == [1]


def test_an_abandoned_exam_is_listed_the_next_day(wait, examiner, supervisor):
    examiner.examine(until="after")
    assert supervisor.recalled() == []
    wait(days=1)
    assert supervisor.recalled("need=unfinished") == [1]
