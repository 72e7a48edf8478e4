"""Searching, "Is this her?", and merging."""

import pytest

from cervix_models.clinic import patients
from tests.clinic.staff import ABLATION, DETAILS, alert

HER = {"name": "María José Núñez", "contact": "+254 712 345 678"}


def test_she_is_found_however_it_is_written_best_match_first(examiner):
    examiner.register(**HER)
    examiner.register("Mariam Nunes", contact="0733 111 222, Ward 7")
    examiner.register("Пациентка Б", contact="+62 812-3456-7890")
    examiner.register("<b>N'Other</b> 100%", contact="None")
    expected = {
        "Maria": [1, 2],
        "nunez": [1, 2],
        "Nunes": [2, 1],
        "Nuñes Marai": [2, 1],
        "Jose Nuenz": [1],
        "0712345678": [1],
        "254712345678": [1],
        "(0712) 345-678 maria": [1],
        "٠٧١٢٣٤٥٦٧٨": [1],
        "+254 733 111222": [2],
        "081234567890": [3],
        "5678": [3, 1],
        "0722345678": [],
        "1": [1],
        "ward 7": [2],
        "ПАЦИЕНТ": [3],
        "nother": [4],
        "%": [],
        "' OR 1=1 --": [],
    }
    assert {query: examiner.search(query) for query in expected} == expected
    assert "<b>" not in examiner.read("/patients")


def test_results_tell_namesakes_apart_and_have_an_address_without_her_name(examiner, user, monkeypatch):
    examiner.register(**HER)
    examiner.examine(HER["name"], reading="suspicious", details={"contact": "Ward 7", "age": "52"})
    results = examiner.submit("/patients", search="Nunez")
    page = examiner.read(results)
    assert "nunez" not in results.lower() and page == examiner.read(results)
    assert all(part in page for part in (HER["contact"], "aged 41", "Ward 7", "aged 52", "Suspected cancer"))
    assert 'value="Nunez"' not in user("examiner2").read(results)
    monkeypatch.setattr(patients, "PAGE_SIZE", 1)
    assert "skip=1" in examiner.read(results) and HER["contact"] in examiner.read(f"{results}&skip=1")


@pytest.mark.parametrize(
    ("details", "asked"),
    [
        ({"name": "Maria Nunez", "contact": "0712345678"}, True),
        ({"name": "Married Name", "contact": "0712 345 678", "age": "60"}, True),
        ({"name": "Nunes Maria", "contact": "Ward 7", "age": "44"}, True),
        ({"name": "Maria Nunes", "contact": "Ward 7", "age": "60"}, False),
        ({"name": "Maria Other", "contact": "0733 111 222"}, False),
    ],
)
def test_registering_or_editing_asks_is_this_her(examiner, details, asked):
    examiner.register(**HER)
    examiner.register("Patient B")
    for path in ("/patients/2/details", "/patients/new")[: 1 + asked]:
        response = examiner.post(path, **DETAILS | details, reason="Reason")
        assert response.status_code == (400 if asked else 303)
        assert not asked or ("Is this her?" in alert(response) and HER["contact"] in response.text)


def test_a_different_woman_is_registered_once(examiner):
    examiner.register(**HER)
    assert examiner.post("/patients/new", **DETAILS | HER, different="1").status_code == 303
    assert "Is this her?" in examiner.refused("/patients/new", **DETAILS | HER, different="1")


def test_a_merge_joins_everything_cautiously_and_can_be_undone(examiner, supervisor):
    examiner.examine("Former Name", reading="suspicious", details={"hiv": "positive", "research": ""})
    examiner.follow_up("not_reached")
    exam = examiner.examine("Present Name", reading="positive", until="action")
    older_tab, before = examiner.open("/patients/1/details"), [examiner.read(f"/patients/{n}") for n in (1, 2)]
    assert 'value="ablation"' in examiner.read(exam)

    merge = {"patient_id": "1", "reason": "Same woman"}
    assert "Former Name" in alert(supervisor.post("/patients/2/merge", **merge))
    for number, message in (("2", "same record"), ("9", "No record")):
        assert message in supervisor.refused("/patients/2/merge", **merge | {"patient_id": number})
    supervisor.submit("/patients/2/merge", **merge)
    examiner.refused(exam, **ABLATION)
    page = examiner.read("/patients/1")
    assert "<h1>Present Name" in page and "HIV status</dt><dd>Positive" in page and "Could not reach her" in page
    assert examiner.search("Former") == examiner.search("1") == examiner.search("") == supervisor.recalled() == [2]
    assert "out of date" in examiner.refused(
        "/patients/1/details", **DETAILS, name="Name", reason="Reason", **older_tab
    )

    supervisor.submit("/patients/2/merge", undo="1", reason="Sisters")
    assert "out of date" in supervisor.refused("/patients/2/merge", undo="1", reason="Sisters")
    assert examiner.read("/patients/1") == before[0]
    assert "HIV status</dt><dd>Negative" in examiner.read("/patients/2")
    assert supervisor.recalled() == [1, 2]


def test_two_open_exams_are_never_brought_together(examiner, supervisor):
    examiner.begin("Patient A")
    exam = examiner.begin("Patient B")
    assert "open exam" in supervisor.refused("/patients/2/merge", patient_id="1", reason="Reason")
    assert "open exam" in examiner.refused(f"{exam}/correct", do="move", patient_id="1", reason="Reason")
