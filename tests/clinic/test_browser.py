"""One exam from registration to verification and recall, in Chromium on a phone's screen."""

import re
from shutil import which

import pytest
from playwright.sync_api import expect, sync_playwright

from cervix_models.clinic.tables import Exam
from tests.clinic.phone import PATIENCE, SCREEN, Phone
from tests.clinic.serving import served

CHROMIUM = which("chromium") or which("chromium-browser")


def is_fault(message):
    """A form that is sent back to be looked at again has the status 400."""
    return message.type == "error" and "status of 400" not in message.text


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        yield browser


@pytest.fixture
def phone(browser, store):
    with served(store.folder, acid_seconds=4) as (address, _), browser.new_page(**SCREEN) as page:
        page.set_default_timeout(PATIENCE)
        problems, requests = [], []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: is_fault(message) and problems.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        yield Phone(page, checks_pictures=True)
    assert problems == []
    assert [url for url in requests if not url.startswith((address, f"blob:{address}", "data:"))] == []


def register(phone):
    phone.taps("Register a patient")
    phone.page.get_by_label("She agrees to the exam").check()
    for label, text in {"Name": "Patient A", "Contact": "Address A", "Age": "41"}.items():
        phone.page.locator(f"[name={label.lower()}]").fill(text)
    for question, answer in {"HIV": "Negative", "HPV": "Positive", "pregnant": "No", "Earlier": "None"}.items():
        phone.answers(question, answer)
    phone.answers("Symptoms", "Pelvic pain")
    phone.sees("Consent")
    phone.taps("Save")
    phone.sees("no. 1, aged 41")
    phone.taps("Patients")
    phone.page.get_by_label("Name, phone or number").fill("pateint")
    phone.taps("Search")
    phone.taps("Patient A")
    phone.sees("Next step")
    phone.page.go_back()
    expect(phone.page.get_by_label("Name, phone or number")).to_have_value("pateint")
    phone.taps("Patient A")


def examine(phone):
    phone.taps("Start an exam")
    phone.sees("Today's visit")
    phone.taps("Go on")
    phone.photographs("Take the photograph", "no cervix")
    phone.sees("Drag its corners")
    phone.drags("top left", 0.1, 0.05)
    phone.sees("Use this crop")
    phone.taps("Keep it anyway")
    phone.sees("Look at the cervix")
    phone.double_taps("I suspect cancer", landing_on="Yes, save this")
    phone.sees("Nothing is saved yet")
    phone.taps("No, go back")
    phone.answers("suspect cancer", "No")
    phone.sees("Look at the cervix")
    phone.double_taps("Go on", landing_on="start the timer")
    phone.taps("start the timer")
    expect(phone.page.get_by_role("timer")).to_be_visible(timeout=PATIENCE)
    phone.photographs("Upload a file", "blurry")
    phone.sees("out of focus")

    phone.taps("Sign out")
    phone.signs_in("examiner1")
    phone.sees("Resume the exam of Patient A")
    phone.taps("Resume the exam")
    phone.sees("Please retake")
    phone.photographs("Retake the photograph", "negative")
    phone.sees("Keep it and go on")
    phone.page.get_by_label("Move the bottom right corner").press("ArrowRight")
    phone.taps("Keep it and go on")
    phone.answers("junction", "Yes")
    phone.answers("What do you see?", "Positive")
    phone.sees("Your reading")
    phone.taps("Record my reading")
    phone.taps("See the model's reasons")
    phone.sees("The model saw one photograph")
    phone.taps("Back to the exam")
    phone.answers("Action taken", "Treated by ablation")
    phone.answers("Method", "Thermal ablation")
    for line in phone.page.locator(".checklist input").all():
        line.check()
    phone.sees("never lowers yours")
    phone.taps("Finish the exam")
    phone.sees("The exam is saved")
    phone.taps("Her slip")
    phone.sees("check that the treatment worked")


def test_from_registration_to_verification(phone, store):
    phone.signs_in("examiner1")
    register(phone)
    examine(phone)

    phone.taps("Sign out")
    phone.signs_in("verifier1")
    phone.sees("Waiting for a verifier: 1")
    phone.taps("priority")
    for question, answer in {"suspicion": "Yes", "junction": "Yes", "VIA result": "Positive"}.items():
        phone.answers(question, answer)
    phone.sees("After acetic acid")
    assert "Patient A" not in phone.page.content()
    phone.taps("Save my answers")
    phone.sees("Examiner saw the junction")

    phone.taps("Sign out")
    phone.signs_in("supervisor1")
    phone.sees("Worklist: 1")
    phone.taps("Record follow-up")
    phone.answers("What happened?", "Cancer diagnosed, in cancer care")
    phone.double_taps("Save", landing_on="Yes, save this")
    phone.taps("Yes, save this")
    phone.sees("Cancer care")
    phone.taps("Worklist")
    phone.sees("Worklist: 0")
    phone.taps("Figures")
    phone.sees("33% (1 of 3)")
    phone.taps("Export")
    with phone.page.expect_download() as download:
        phone.taps("Exams as CSV")
    assert "Patient A" in download.value.path().read_text("utf-8")
    phone.taps("Français")
    phone.sees("Examens en CSV")

    with store.work() as work:
        exam = work.session.query(Exam).one()
    assert (exam.reading, exam.action, exam.verifications[0].via) == ("positive", "ablation", "positive")
    assert exam.photographs["before"].corrected_box == pytest.approx([0.1, 0.05, 1, 1], abs=0.01)
    assert exam.photographs["after"].corrected_box == [0.2, 0.15, 0.81, 0.85]


def test_a_tap_on_the_photograph_reaches_her_as_a_ring_in_the_same_place(examiner, phone):
    examiner.examine()
    page = phone.page
    phone.signs_in("verifier1")
    page.locator("a.waiting").click()
    for name, answer in {"cancer": "no", "junction": "yes", "via": "positive"}.items():
        page.check(f"[name={name}][value={answer}]")
    page.get_by_text("Comment and mark").click()
    page.wait_for_load_state()
    size = page.locator(".markable").bounding_box()
    page.locator(".markable").click(position={"x": 5, "y": 5})
    phone.taps("Remove the mark")
    page.locator(".markable").click(position={"x": 0.75 * size["width"], "y": 0.25 * size["height"]})
    phone.taps("Save my answers")
    phone.sees("The examiner can see your comment or mark")
    left, top = re.search(r"left: ([\d.]+)%; top: ([\d.]+)%", examiner.read("/learning/1")).groups()
    assert (float(left), float(top)) == pytest.approx((75, 25), abs=1)
