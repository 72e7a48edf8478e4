import io
from datetime import timedelta

import pytest
from PIL import Image

from cervix_models.clinic import patients, rules
from cervix_models.clinic.tables import Exam
from tests.clinic.staff import CHECKLIST, DETAILS, clinic_screener, picture, steps
from tests.support import drawing, encoded


def stored(store, number=1):
    with store.work() as work:
        exam = work.session.get(Exam, number)
        return exam, {stage: photograph.report for stage, photograph in exam.photographs.items()}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"consent": ""}, "consent"),
        ({"age": "4x"}, "whole number"),
        ({"hiv": ""}, "HIV"),
        ({"contact": " "}, "contact"),
    ],
)
def test_a_bad_registration_is_explained_and_keeps_what_was_typed(examiner, change, message):
    response = examiner.post("/patients/new", **DETAILS | {"name": "Patient A"} | change)
    assert response.status_code == 400
    assert message in response.text.split('role="alert">')[1].split("<")[0]
    assert 'value="Patient A"' in response.text
    assert "No patient is registered" in examiner.read("/patients")


def test_a_second_tap_registers_and_starts_nothing_twice(examiner):
    patient = examiner.register()
    assert "as patient 1" in examiner.post("/patients/new", **DETAILS, name="patient a").text
    assert examiner.submit(f"{patient}/exams") == examiner.submit(f"{patient}/exams")


def test_search_ignores_case_in_any_script_and_text_stays_text(examiner, monkeypatch):
    examiner.register("Пациент Б")
    examiner.register("<b>Patient</b> 100%", contact="Ward 7")
    for words, found in {"ПАЦИЕНТ": [1], "%": [2], "ward PATIENT": [2], "2": [2], "' OR 1=1 --": []}.items():
        page = examiner.post("/patients", search=words).text
        assert [number for number in (1, 2) if f'"/patients/{number}"' in page] == found
        assert "<b>" not in page
    monkeypatch.setattr(patients, "PAGE_SIZE", 1)
    assert 'name="skip" value="1"' in examiner.read("/patients")
    assert "Пациент Б" in examiner.post("/patients", skip="1").text


def test_the_model_is_hidden_until_the_examiner_has_read(examiner):
    pages = set()
    for number, model in enumerate(("negative", "suspicious"), 1):
        exam = examiner.examine(f"Patient {number}", model=model, until="reading")
        page = examiner.read(exam) + examiner.read(f"/patients/{number}")
        pages.add(page.translate(str.maketrans("", "", "12")))
        assert examiner.get(f"{exam}/report").status_code == 400
    assert len(pages) == 1
    examiner.submit(exam, do="reading", reading="negative")
    assert "<dt>Model</dt><dd>Suspicious of cancer" in examiner.read(exam)
    assert "data:image/jpeg" in examiner.read(f"{exam}/report")
    assert examiner.post(exam, do="reading", reading="suspicious").status_code == 400


@pytest.mark.parametrize(("before", "result"), [("suspicious", "Suspicious of cancer"), ("positive", "Negative")])
def test_before_acid_the_model_can_suspect_cancer_and_nothing_else(examiner, before, result):
    exam = examiner.begin()
    examiner.submit(exam, do="photograph", stage="before", photo=picture(before))
    for _, fields in steps()[1:-1]:
        assert "Refer urgently" not in examiner.read(exam)
        examiner.submit(exam, **fields)
    assert f"Result: {result}" in examiner.read(exam)
    assert f'data-result="{result.split()[0].lower()}"' in examiner.read(f"{exam}/report")
    assert ('value="ablation"' in examiner.read(exam)) == (result == "Negative")


@pytest.mark.parametrize(
    ("reading", "model", "result"),
    [
        ("positive", "negative", "Positive"),
        ("suspicious", "positive", "Suspicious of cancer"),
        ("inadequate", "negative", "Inadequate"),
        ("negative", "positive", "Positive"),
        ("negative", "indeterminate", "Negative"),
        ("positive", "blurry", "Positive"),
    ],
)
def test_the_model_never_lowers_the_examiner(examiner, reading, model, result):
    exam = examiner.examine(reading=reading, model=model, until="action")
    assert f"Result: {result}<" in examiner.read(exam)
    assert examiner.post(exam, do="action", action="routine").status_code == (303 if result == "Negative" else 400)


def test_a_negative_from_an_unvalidated_camera_is_not_shown_as_negative(app, examiner):
    app.state.screener = clinic_screener(camera_distances=[1.8, 0.7])
    assert "<dt>Model</dt><dd>No clear reading" in examiner.read(examiner.examine())


def assert_only_urgent_referral(examiner, exam):
    assert "Refer urgently. Do not ablate." in examiner.read(exam)
    for action in ("ablation", "excision", "routine", "referral"):
        assert examiner.post(exam, do="action", action=action, **CHECKLIST).status_code == 400
    examiner.submit(exam, do="action", action="urgent_referral")


@pytest.mark.parametrize("step", ["before", "inspect", "acid", "after", "reading", "action"])
def test_cancer_can_be_suspected_at_any_step(examiner, step):
    exam = examiner.examine(until=step)
    assert "I suspect cancer" in examiner.read(exam)
    examiner.submit(exam, do="suspect")
    assert_only_urgent_referral(examiner, exam)


def test_anyone_s_suspicion_forbids_ablation(examiner, verifier):
    exam = examiner.examine("Patient A", reading="positive", until="action")
    verifier.verify(cancer="yes")
    assert_only_urgent_referral(examiner, exam)

    exam = examiner.examine("Patient B", until="inspect")
    examiner.submit(exam, do="inspect", cancer="yes", junction="yes")
    assert_only_urgent_referral(examiner, exam)

    assert_only_urgent_referral(examiner, examiner.examine("Patient C", model="suspicious", until="action"))


@pytest.mark.parametrize("outcome", [None, "lost", "no_disease"])
def test_an_earlier_suspicion_stands_until_it_is_ruled_out(examiner, supervisor, outcome):
    examiner.examine(reading="suspicious", action="urgent_referral")
    if outcome:
        supervisor.submit("/recall/1", concern="suspicious", outcome=outcome)
    again = examiner.examine(exam=examiner.submit("/patients/1/exams"), reading="positive", until="action")
    if outcome == "no_disease":
        examiner.submit(again, do="action", action="ablation", **CHECKLIST)
    else:
        assert_only_urgent_referral(examiner, again)


def test_a_hidden_junction_cannot_end_negative_or_be_ablated(examiner):
    exam = examiner.examine(junction="no", until="reading")
    assert 'value="negative"' not in examiner.read(exam)
    assert examiner.post(exam, do="reading", reading="negative").status_code == 400
    examiner.submit(exam, do="reading", reading="positive")
    assert examiner.post(exam, do="action", action="ablation", **CHECKLIST).status_code == 400


def test_ablation_needs_the_checklist_and_no_pregnancy(examiner, store):
    exam = examiner.examine(reading="positive", until="action", details={"pregnant": "unknown"})
    assert examiner.post(exam, do="action", action="ablation", **CHECKLIST).status_code == 400
    assert 'value="unknown" required checked' in examiner.read("/patients/1/details")
    examiner.submit("/patients/1/details", **DETAILS, name="Patient A")
    assert examiner.post(exam, do="action", action="ablation", **CHECKLIST | {"checked.3": ""}).status_code == 400
    examiner.submit(exam, do="action", action="ablation", **CHECKLIST)

    examiner.submit("/patients/1/details", **DETAILS | {"pregnant": "yes"}, name="Patient A")
    assert stored(store)[0].history["pregnant"] == "no"


def test_the_server_keeps_the_minute(examiner, store, monkeypatch):
    exam = examiner.examine(until="after")
    monkeypatch.undo()
    for seconds, status in ((0, 400), (55, 400), (60, 303), (600, 303)):
        with store.work() as work:
            work.session.get(Exam, 1).acid_at = rules.now() - timedelta(seconds=seconds)
        assert examiner.post(exam, do="photograph", stage="after", photo=picture()).status_code == status
    assert "its effect fades" in examiner.read(exam)
    examiner.submit(exam, do="acid")
    assert 'role="timer"' in examiner.read(exam)


def test_a_retake_is_prompted_and_can_be_overridden(examiner, store):
    exam = examiner.examine(until="after")
    for _ in range(2):
        examiner.submit(exam, do="photograph", stage="after", photo=picture("blurry"))
    examiner.submit(exam, do="keep", stage="after")
    assert "out of focus" in examiner.read(exam)
    examiner.submit(exam, do="override", stage="after")
    saved, _ = stored(store)
    assert (saved.step, saved.shots, saved.retakes) == ("reading", 3, 1)
    assert len(list(store.photographs.iterdir())) == 2


@pytest.mark.parametrize("stage", ["before", "after"])
def test_a_corrected_crop_is_read_again(examiner, store, stage):
    exam = examiner.examine(until=stage)
    examiner.submit(exam, do="photograph", stage=stage, photo=picture())
    for wrong in ("0.9,0.1,0.2,0.8", "nan,0,1,1", "1,2"):
        assert examiner.post(exam, do="keep", stage=stage, box=wrong).status_code == 400
    examiner.submit(exam, do="keep", stage=stage, box="0.4,0.4,0.5,0.5")
    assert "too few pixels" in examiner.read(exam)
    examiner.submit(exam, do="keep", stage=stage, box="0.25,0.2,0.75,0.8")
    saved, reports = stored(store)
    assert saved.step != stage
    assert reports[stage]["cervix"]["box"] == [0.25, 0.2, 0.75, 0.8]


@pytest.mark.parametrize("upload", [b"", b"not a picture", picture()[:900]], ids=["empty", "text", "cut short"])
def test_an_unreadable_upload_leaves_the_earlier_photograph(examiner, upload):
    exam = examiner.begin()
    examiner.submit(exam, do="photograph", stage="before", photo=picture())
    earlier = examiner.get(f"{exam}/before.jpg").content
    assert examiner.post(exam, do="photograph", stage="before", photo=upload).status_code == 400
    assert examiner.get(f"{exam}/before.jpg").content == earlier


def test_the_stored_picture_is_bare_upright_and_the_one_that_was_read(app, examiner, store):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "Secret artist"})
    exam = examiner.examine(until="after")
    upload = encoded(drawing((2000, 1500)), exif=exif, comment=b"Secret comment")
    examiner.submit(exam, do="photograph", stage="after", photo=upload)
    saved, reports = stored(store)
    jpeg = (store.photographs / saved.photographs["after"].file).read_bytes()
    image = Image.open(io.BytesIO(jpeg))
    assert b"Secret" not in jpeg and not image.getexif()
    assert image.height > image.width >= 600
    assert reports["after"] == app.state.screener(jpeg, acetic=True).to_dict()
    assert saved.photographs["after"].model_hash == "scripted"
    assert b"IMG_0001" not in (store.folder / "clinic.db").read_bytes()


def test_other_models_do_not_explain_an_old_reading(app, examiner):
    exam = examiner.examine(model="positive")
    app.state.screener.hashes = app.state.screener.hashes | {"via": "newer"}
    assert "other models" in examiner.get(f"{exam}/report").text
    assert "<dt>Model</dt><dd>Positive" in examiner.read(exam)


def test_an_exam_resumes_at_every_step_and_ignores_a_stale_page(user, examiner):
    exam = examiner.begin()
    for _, fields in steps():
        returning = user("examiner1")
        assert f'href="{exam}"' in returning.read("/patients")
        returning.submit(exam, **fields)
    finished = examiner.read(exam)
    assert "The exam is saved" in finished
    for _, fields in steps(reading="positive"):
        assert "out of date" in examiner.post(exam, **fields).text
    assert examiner.read(exam) == finished


def test_an_exam_can_go_on_without_a_camera_or_stop(examiner, store):
    exam = examiner.begin()
    examiner.submit(exam, do="photograph", stage="before", photo=picture("blurry"))
    examiner.submit(exam, do="skip", stage="before")
    examiner.submit(exam, do="stop")
    assert "Result: Inadequate" in examiner.read(exam)
    assert not list(store.photographs.iterdir())


def test_numbers_that_name_nothing_are_not_found(examiner):
    for path in ("/patients/9", f"/patients/{10**30}", f"/exams/{10**30}", f"{examiner.begin()}/other.jpg"):
        assert examiner.get(path).status_code == 404


def test_a_real_photograph_keeps_its_reading_when_stored(phone_original, screener, app, examiner, store):
    app.state.screener = screener
    exam = examiner.begin()
    examiner.submit(exam, do="skip", stage="before")
    examiner.submit(exam, do="inspect", cancer="no", junction="yes")
    examiner.submit(exam, do="acid")
    examiner.submit(exam, do="photograph", stage="after", photo=phone_original.read_bytes())
    saved, reports = stored(store)
    assert reports["after"]["via"]["score"] == pytest.approx(screener(phone_original, acetic=True).via.score, abs=0.05)
    assert saved.photographs["after"].model_hash == screener.hashes["via"]
