"""Due dates, the worklist and follow-up. The clock starts on 15 March 2030."""

import re

import pytest

from cervix_models.clinic import worklist
from cervix_models.clinic.tables import Patient
from tests.clinic.staff import entry, phone_screener, picture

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


def unread(user):
    return [int(number) for number in re.findall(r'id="unread-(\d+)"', user.read("/recall"))]


@pytest.mark.parametrize("validated", [True, False])
@pytest.mark.parametrize(("cancer", "need"), [("yes", "cancer"), ("no", "unfinished")])
def test_a_suspicion_in_an_abandoned_exam_reaches_all_but_the_examiner(
    app, wait, store, examiner, verifier, supervisor, validated, cancer, need
):
    if not validated:
        app.state.screener = phone_screener()
    examiner.examine("Patient A", model="suspicious", until="reading")
    examiner.examine("Patient B", until="reading")
    assert unread(supervisor) == verifier.queue() == []
    wait(hours=2)
    assert (unread(supervisor), unread(examiner), len(verifier.queue())) == ([1], [], 1)
    assert "priority" in verifier.read("/cases") and "Patient A" not in verifier.read(verifier.queue()[0])

    def shown(number):
        pages = (examiner.read(f"/{kind}/{number}") for kind in ("patients", "exams"))
        return [re.sub(r"Patient [AB]|no\. \d", "", text(page)) for page in pages]

    assert shown(1) == shown(2)
    verifier.verify(cancer=cancer)
    assert (due(store)[0], unread(supervisor), verifier.queue()) == (need, [], [])
    assert (shown(1) == shown(2)) == (cancer == "no")
    assert ("verifier1 found: Suspicious" in text(examiner.read("/recall"))) == (cancer == "yes")


@pytest.mark.parametrize("model", ["suspicious", "negative"])
def test_an_unread_photograph_is_not_voided_or_retaken_away(wait, examiner, supervisor, model):
    exam = examiner.examine(model=model, until="reading")
    wait(days=30)
    assert "Record your reading" in examiner.refused(f"{exam}/correct", do="void", reason="Old", confirmed="void")
    for step in ("back", "acid"):
        examiner.submit(exam, do=step)
    for fields in ({"do": "photograph", "photo": picture()}, {"do": "skip"}):
        assert "earlier day" in examiner.refused(exam, stage="after", **fields)
    assert unread(supervisor) == [1] * (model == "suspicious")
    examiner.submit(exam, do="stop")
    assert (unread(supervisor), supervisor.recalled("need=cancer")) == ([], [1] * (model == "suspicious"))


def test_a_resumed_exam_that_needs_a_verifier_is_in_their_queue(app, examiner, verifier, supervisor):
    app.state.screener = phone_screener()
    exam = examiner.examine(model="suspicious", until="reading")
    for step in ("stop", "resume"):
        examiner.submit(exam, do=step)
    assert supervisor.recalled("need=review") == [1]
    verifier.verify()
    assert supervisor.recalled("need=review") == verifier.queue() == []


def test_cancer_found_in_an_exam_that_was_voided_meanwhile_is_not_lost(examiner, verifier, supervisor):
    exam = examiner.examine()
    (case,) = verifier.queue()
    examiner.submit(f"{exam}/correct", do="void", reason="Reason")
    verifier.verify(case, cancer="yes")
    assert supervisor.recalled("need=cancer") == [1]
    supervisor.submit(f"{exam}/correct", do="void", reason="A practice model")
    verifier.verify(case, cancer="yes", reason="Looked again")
    assert supervisor.recalled("need=cancer") == []


@pytest.mark.parametrize(("days", "need"), [(30, "check"), (300, "treatment")])
def test_precancer_diagnosed_long_after_a_treatment_needs_another(wait, examiner, supervisor, store, days, need):
    examiner.examine(reading="positive", action="excision")
    wait(days=days)
    supervisor.follow_up("precancer")
    assert due(store)[0] == need


def test_an_old_negative_hpv_test_does_not_hide_a_newer_positive_one(wait, examiner, store):
    examiner.examine(hpv_result="negative")
    wait(days=365)
    examiner.update(hpv="positive", age="42")
    examiner.examine_again(hpv_result="none")
    assert due(store) == ("hpv_test", "2033-03-15")


def test_an_old_open_exam_taken_up_today_is_not_cleared_by_a_negative_in_between(wait, examiner, supervisor, store):
    old = examiner.begin("Patient A")
    wait(days=60)
    examiner.examine("Patient B")
    supervisor.submit("/patients/1/merge", patient_id="2", reason="Same woman")
    wait(days=305)
    assert examiner.examine_again(reading="positive") == old
    assert due(store) == ("treatment", "2031-09-15")
    assert "15 Mar 2030 → 15 Mar 2031" in text(examiner.read("/patients/1"))
