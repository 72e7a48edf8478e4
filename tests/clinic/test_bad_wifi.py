"""Chromium over HTTPS, with the clinic's authority in its trust store, on a link that is cut, silent or slow."""

import io
import json
import shutil
import sqlite3
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import psutil
import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks.wifi import Wifi, trusting_chromium
from cervix_models.clinic import clock
from cervix_models.clinic.network.authority import Authority
from cervix_models.clinic.store import DATABASE, Store
from cervix_models.clinic.tables import Event, Exam, FollowUp, Patient, Receipt, SignIn
from tests.clinic.nginx import NGINX, nginx
from tests.clinic.phone import PATIENCE, SCREEN, Phone
from tests.clinic.phone_scripts import (
    CLOCK_THAT_CAN_BE_SET,
    EVERYTHING_STORED,
    FILL_THE_PHONE,
    NEVER_GIVING_UP,
    UNTIL_DRAFTS_ARE_KEPT,
    UNTIL_NOTHING_WAITS,
)
from tests.clinic.serving import camp_served, served
from tests.clinic.staff import DETAILS, open_clinic
from tests.support import drawing, encoded

pytestmark = pytest.mark.skipif(
    not (shutil.which("chromium") and shutil.which("certutil")), reason="needs Chromium, and certutil from NSS"
)

ACID_SECONDS = 2
SECRETS = ("Patient A", "Address A", "JFIF", "half a note", "suspicious", "positive", "negative")


@pytest.fixture(scope="module")
def empty_clinic(tmp_path_factory):
    store = open_clinic(tmp_path_factory.mktemp("camp"))
    Authority.of(store)
    return store.folder


@pytest.fixture(scope="module")
def authority(empty_clinic):
    return Authority.of(Store(empty_clinic))


@pytest.fixture(scope="module")
def context(authority, tmp_path_factory):
    """One window for all, since opening it costs as much as a short test."""
    with (
        trusting_chromium(tmp_path_factory.mktemp("home"), authority.download, authority.name) as browser,
        browser.new_context(**SCREEN) as context,
    ):
        context.set_default_timeout(PATIENCE)
        context.add_init_script(NEVER_GIVING_UP)
        context.new_page()
        yield context


@pytest.fixture
def phone(context):
    errors, origins = [], set()
    listeners = {
        "weberror": lambda error: errors.append(error.error),
        "request": lambda request: origins.add("/".join(request.url.split("/")[:3])),
    }
    for event, listener in listeners.items():
        context.on(event, listener)
    yield Phone(context.new_page())
    blank, *tabs = context.pages
    for tab in tabs:
        tab.close()
    for event, listener in listeners.items():
        context.remove_listener(event, listener)
    for origin in origins:  # a later test may get the same port
        context.new_cdp_session(blank).send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "all"})
    assert errors == []


@pytest.fixture
def wifi():
    yield (wifi := Wifi())
    wifi.close()


@pytest.fixture
def clinic(store, wifi):
    """Its address on the Wi-Fi."""
    with camp_served(store.folder, acid_seconds=ACID_SECONDS) as (address, _):
        wifi.target = ("127.0.0.1", urlsplit(address).port)
        yield f"https://127.0.0.1:{wifi.port}"


def opens(phone, address, path):
    phone.page.goto(f"{address}/sign-in?back={path}")
    phone.page.wait_for_function("() => navigator.serviceWorker.controller")
    phone.signs_in("examiner1")
    phone.sees("Patient A")


def waiting(phone, count):
    sign = phone.page.locator("#unsent [data-part=count]")
    if count:
        expect(sign).to_have_text(f"Not sent yet: {count}", timeout=PATIENCE)
    else:
        phone.page.evaluate(UNTIL_NOTHING_WAITS)
    expect(sign).to_be_visible(visible=bool(count), timeout=PATIENCE)


def on_phone(phone):
    """What it stores, none of which may be readable."""
    found = json.loads(phone.page.evaluate(EVERYTHING_STORED))
    cached = found.pop("cached")
    assert [path for path in cached if not path.startswith("/static/")] == ["/offline"]
    assert "Patient A" not in cached["/offline"] and "examiner1" not in cached["/offline"]
    assert [secret for secret in SECRETS if secret in json.dumps(found)] == []
    return [len(found[shelf]) for shelf in ("sends", "drafts", "exams")]


def saved(store, table=Exam):
    with store.work() as work:
        return work.session.query(table).all()


def answers_visit(phone):
    for question, answer in {"Type of visit": "First screen", "HPV": "No new test", "pregnant": "No"}.items():
        phone.answers(question, answer)
    phone.taps("Go on")


def answers_inspection(phone):
    phone.answers("suspect cancer", "No")
    phone.taps("Go on")


def reads(phone, reading="Positive"):
    phone.answers("junction", "Yes")
    phone.answers("What do you see?", reading)
    phone.taps("Record my reading")


# Each step, with what shows that it has come.
STEPS = [
    ("Today's visit", answers_visit),
    ("before acetic acid", lambda phone: phone.photographs("Take the photograph", "negative")),
    ("Keep it and go on", lambda phone: phone.taps("Keep it and go on")),
    ("Look at the cervix", answers_inspection),
    ("Apply acetic acid", lambda phone: phone.taps("start the timer")),
    ("Photograph after acetic acid", lambda phone: phone.photographs("Take the photograph", "positive")),
    ("Keep it and go on", lambda phone: phone.taps("Keep it and go on")),
    ("What do you see?", reads),
]


def assert_saved_once(store):
    [exam] = saved(store)
    assert (exam.reading, exam.shots, exam.retakes) == ("positive", 2, 0)
    assert exam.photographs["after"].model_reading == "positive"
    assert exam.photographs["after"].seconds_after_acid >= ACID_SECONDS
    assert [event.action for event in saved(store, Event)].count("started timer") == 1
    return exam


def test_the_set_up_page_leads_only_a_trusting_phone_to_the_clinic(phone, store, authority, tmp_path):
    with camp_served(open_clinic(tmp_path / "another").folder) as (_, set_up):
        with phone.page.expect_event("requestfailed") as attempt:
            phone.page.goto(set_up)
        assert attempt.value.failure == "net::ERR_CERT_AUTHORITY_INVALID"
        phone.sees("does not trust the clinic yet")
    with camp_served(store.folder) as (_, set_up):
        phone.page.goto(set_up)
        phone.taps("Open the clinic")
        phone.sees("Account name")
        assert urlsplit(phone.page.url).hostname == authority.name
        faults = phone.page.context.new_cdp_session(phone.page).send("Page.getInstallabilityErrors")
        assert {fault["errorId"] for fault in faults["installabilityErrors"]} <= {"in-incognito"}


def test_a_whole_exam_with_no_connection_and_a_reload_at_every_step(phone, clinic, wifi, examiner, store):
    phone.page.add_init_script(CLOCK_THAT_CAN_BE_SET)
    began = clock.now()
    opens(phone, clinic, examiner.begin())
    wifi.set("cut")
    for count, (shown, act) in enumerate(STEPS, 1):
        phone.sees(shown)
        act(phone)
        waiting(phone, count)
        if shown == "Apply acetic acid":  # as after a flat battery
            phone.page.evaluate("sessionStorage.wrongBy = -1e11")
        phone.page.reload()
        phone.sees("Patient no. 1")
    phone.sees("Your reading is recorded")
    assert on_phone(phone) == [len(STEPS), 0, 1] and saved(store)[0].step == "visit"

    returned = clock.now()
    wifi.set("up")
    phone.sees("Result: Positive")
    exam = assert_saved_once(store)
    assert began < exam.acid_at < exam.photographs["after"].taken_at < returned
    assert on_phone(phone) == [0, 0, 0]


@pytest.mark.skipif(not NGINX, reason="needs nginx")
def test_through_nginx_on_a_slow_link_that_loses_the_answer_to_every_step(
    phone, wifi, examiner, store, authority, tmp_path
):
    address = f"https://127.0.0.1:{wifi.port}"
    with (
        served(store.folder, "--tls-proxy", address, acid_seconds=ACID_SECONDS) as (_, process),
        nginx(tmp_path, authority, f"http://127.0.0.1:{listening_port(process)}") as port,
    ):
        wifi.target = ("127.0.0.1", port)
        opens(phone, address, examiner.begin())
        wifi.bits_per_second = 1e6
        for count, (shown, act) in enumerate(STEPS, 1):
            phone.sees(shown)
            wifi.cut_when = lambda count=count: len(saved(store, Receipt)) == count
            act(phone)
            phone.sees("safe on this phone")
            wifi.cut_when = lambda: False
            wifi.set("up")
            phone.page.evaluate("dispatchEvent(new Event('online'))")
            waiting(phone, 0)
            if shown != "Apply acetic acid":  # the timer ends on the phone's own page
                expect(phone.page.locator("#step [data-if]")).to_have_count(0, timeout=PATIENCE)
        phone.sees("Result: Positive")
        assert assert_saved_once(store).revision == len(STEPS) + 1
        process.kill()
        phone.page.goto(address)
        phone.sees("No connection")


def listening_port(process):
    [port] = [one.laddr.port for one in psutil.Process(process.pid).net_connections() if one.status == "LISTEN"]
    return port


def test_a_silent_link_holds_up_neither_a_step_nor_a_reload(phone, clinic, wifi, examiner, store):
    opens(phone, clinic, examiner.examine(until="inspect"))
    wifi.set("silent")
    answers_inspection(phone)
    phone.sees("Apply acetic acid")
    phone.page.reload()
    phone.taps("I suspect cancer")
    phone.taps("Yes, save this")
    phone.sees("Refer urgently")
    wifi.set("up")
    phone.sees("Result: Suspicious of cancer")


def test_what_waits_is_sent_only_when_its_own_nurse_signs_in_again(phone, clinic, examiner, store):
    opens(phone, clinic, exam := examiner.examine(until="before"))
    with store.work() as work:
        work.session.query(SignIn).delete()
    phone.photographs("Take the photograph", "negative")
    phone.taps("Keep it and go on")
    waiting(phone, 2)
    phone.taps("Sign in again")
    phone.signs_in("examiner2")
    phone.sees("Sign out examiner2")
    phone.sees("Waits until this account signs in here: examiner1")
    assert on_phone(phone)[0] == 2 and saved(store)[0].shots == 0
    (other_tab := Phone(phone.page.context.new_page())).page.goto(f"{clinic}/patients/1")
    other_tab.sees("Patient A")
    phone.taps("Sign out")
    other_tab.page.wait_for_url("**/sign-in")
    other_tab.page.close()
    phone.signs_in("examiner1")
    phone.sees("Resume the exam")
    waiting(phone, 0)
    phone.page.goto(clinic + exam)
    phone.sees("Look at the cervix")


def test_a_half_typed_note_comes_back_and_a_whole_one_waits(phone, clinic, wifi, examiner, store):
    examiner.register()
    opens(phone, clinic, "/patients/1/follow-up")
    wifi.set("cut")
    phone.answers("What happened?", "Reached her")
    phone.page.get_by_label("Note").fill("half a note")
    phone.page.evaluate(UNTIL_DRAFTS_ARE_KEPT)
    phone.page.reload()
    phone.sees("No connection")
    assert on_phone(phone) == [0, 1, 0]
    wifi.set("up")
    phone.sees("is back")
    wifi.set("cut")
    phone.taps("Save")
    waiting(phone, 1)
    wifi.set("up")
    phone.sees("Start an exam")
    assert [(entry.kind, entry.note) for entry in saved(store, FollowUp)] == [("reached", "half a note")]
    assert on_phone(phone) == [0, 0, 0]


def test_a_registration_that_was_left_is_offered_and_never_filled_in_unasked(phone, clinic, examiner):
    opens(phone, clinic, examiner.register())
    phone.page.goto(f"{clinic}/patients/new")
    phone.answers("HIV", "Positive")
    phone.page.get_by_label("Name", exact=True).fill("Patient B")
    phone.page.evaluate(UNTIL_DRAFTS_ARE_KEPT)
    phone.page.reload()
    phone.sees("unsaved form of: Patient B")
    assert phone.page.locator("input:checked").count() == 0
    phone.page.get_by_label("Name", exact=True).fill("Patient C")
    phone.page.evaluate(UNTIL_DRAFTS_ARE_KEPT)
    phone.page.reload()
    phone.sees("unsaved form of: Patient C")
    phone.taps("unsaved form of: Patient B")
    assert phone.page.locator("[name=hiv]:checked").input_value() == "positive"


def registers(phone, name):
    for field, value in (DETAILS | {"name": name, "contact": name}).items():
        inputs = phone.page.locator(f"[name={field}]")
        inputs.evaluate_all(
            "(all, value) => all.forEach((one) => one.value ? one.checked = one.value === value : one.value = value)",
            value,
        )
    phone.taps("Save")


def test_two_registrations_that_wait_each_lead_to_their_own_woman(phone, clinic, wifi, examiner, store):
    opens(phone, clinic, examiner.register())
    tabs = {"Second Woman": phone, "Third Person": Phone(phone.page.context.new_page())}
    for tab in tabs.values():
        tab.page.goto(f"{clinic}/patients/new")
        tab.sees("Register a patient")
    wifi.set("cut")
    for count, (name, tab) in enumerate(tabs.items(), 1):
        registers(tab, name)
        waiting(tab, count)
    # The first tab is gone, and the second hears of both, with time to act on the first.
    phone.page.close()
    wifi.bits_per_second = 1e6
    wifi.set("up")
    tab.sees("Start an exam")
    assert urlsplit(tab.page.url).path == "/patients/3"
    assert [patient.name for patient in saved(store, Patient)] == ["Patient A", *tabs]


def test_what_waits_never_goes_to_the_woman_who_has_its_number_after_a_restore(phone, clinic, wifi, examiner, store):
    with closing(sqlite3.connect(store.folder / DATABASE)) as live, closing(sqlite3.connect(":memory:")) as backup:
        live.backup(backup)
        opens(phone, clinic, exam := examiner.examine(until="before"))
        wifi.set("cut")
        phone.photographs("Take the photograph", "negative")
        waiting(phone, 1)
        backup.backup(live)
    assert examiner.examine("Another Woman", until="before") == exam
    wifi.set("up")
    phone.taps("Sign in again")
    phone.signs_in("examiner1")
    phone.sees("not in the backup that was restored")
    assert phone.page.locator("#refusals :is(a, button):visible").all_inner_texts() == ["Delete it from this phone"]
    assert saved(store)[0].shots == 0
    phone.photographs("Take the photograph", "negative")
    phone.sees("Drag its corners")


def test_a_full_phone_whose_clock_leaps_ahead_loses_nothing_while_its_page_is_open(
    phone, clinic, wifi, examiner, store
):
    phone.page.add_init_script(CLOCK_THAT_CAN_BE_SET)
    began = clock.now()
    opens(phone, clinic, examiner.examine(until="inspect"))
    wifi.set("cut")
    answers_inspection(phone)
    waiting(phone, 1)
    phone.page.evaluate("sessionStorage.wrongBy = 1e10")
    phone.page.evaluate(FILL_THE_PHONE)
    for shown, act in STEPS[4:]:
        phone.sees(shown)
        act(phone)
    waiting(phone, 5)
    phone.sees("storage is full")
    wifi.set("up")
    phone.sees("Result: Positive")
    assert began < assert_saved_once(store).acid_at < clock.now()
    waiting(phone, 0)


def test_what_the_server_refuses_stays_until_she_deals_with_it(phone, clinic, wifi, examiner, user, store):
    opens(phone, clinic, exam := examiner.examine(until="before"))
    phone.page.get_by_label("Upload a file").set_input_files({"name": "a.pdf", "mimeType": "", "buffer": b"%PDF-1"})
    expect(phone.page.locator("main [role=alert]")).to_contain_text("picture", timeout=PATIENCE)
    waiting(phone, 0)
    phone.page.evaluate("async () => { for (const _ of 'again') await fetch(location.href); }")
    assert phone.page.locator("main [role=alert]").is_visible()  # no page that the app fetched meanwhile hides it
    wifi.set("cut")
    phone.photographs("Take the photograph", "blurry")
    phone.taps("Keep it and go on")
    waiting(phone, 2)
    user("examiner2").submit(f"{exam}/take-over", reason="Reason")
    wifi.set("up")
    phone.page.get_by_label("Reason for the change").fill("Mine after all")
    phone.sees("The clinic did not save this")
    phone.taps("Take it over")
    phone.sees("Take the photograph")
    phone.taps("Send it again")
    phone.sees("The model could not use the photograph")
    waiting(phone, 0)
    assert (saved(store)[0].step, saved(store)[0].shots) == ("inspect", 1)


def test_a_refused_action_is_put_back_only_where_its_form_still_is(phone, clinic, wifi, examiner):
    def finishes_while(change):
        phone.answers("Action taken", "Referred")
        phone.page.get_by_label("Note").fill("half a note")
        wifi.set("cut")
        phone.taps("Finish the exam")
        waiting(phone, 1)
        change()
        phone.page.reload()
        phone.sees("No connection")
        wifi.set("up")
        phone.page.reload()
        phone.sees("Result: Positive")
        phone.taps("Put it back in its form")

    opens(phone, clinic, exam := examiner.examine(reading="positive", until="action"))
    finishes_while(lambda: examiner.amend(exam, reading="positive"))
    phone.sees("is back")
    waiting(phone, 0)
    finishes_while(lambda: examiner.submit(exam, do="action", action="declined"))
    phone.sees("Note → half a note")
    waiting(phone, 1)


def test_what_waits_follows_the_laptop_to_a_new_address(phone, clinic, wifi, examiner, store):
    opens(phone, clinic, examiner.examine(until="before"))
    wifi.close()
    phone.photographs("Take the photograph", "negative")
    waiting(phone, 1)
    with ExitStack() as stack:
        address, _ = stack.enter_context(camp_served(store.folder, host="127.0.0.2"))
        stack.callback((moved := Wifi("127.0.0.2", wifi.port)).close)
        moved.target = ("127.0.0.2", urlsplit(address).port)
        phone.page.goto(clinic)
        phone.sees("Patient no. 1, begun at")
        phone.page.get_by_text("Does the laptop have a new address?").tap()
        phone.page.get_by_label("The address on the laptop's screen").fill("127,0,0,2 ")
        with phone.page.expect_popup() as opened:
            phone.taps("Move there")
        waiting(phone, 0)
        there = Phone(opened.value)
        waiting(there, 1)
        there.signs_in("examiner1")
        there.sees("Resume the exam")
        waiting(there, 0)
    assert saved(store)[0].shots == 1


def test_a_large_sideways_photograph_is_sent_small_and_upright(phone, clinic, wifi, examiner, store):
    def upload(content):
        wifi.uploaded = 0
        phone.page.get_by_label("Upload a file").set_input_files({"name": "a.jpg", "mimeType": "", "buffer": content})

    opens(phone, clinic, exam := examiner.examine(until="before"))
    (sideways := Image.Exif())[0x0112] = 6
    original = encoded(drawing((3200, 2400)), quality=100, exif=sideways)
    upload(original[: len(original) // 2])
    expect(phone.page.locator("main [role=alert]")).to_contain_text("damaged", timeout=PATIENCE)
    upload(original)
    phone.sees("Drag its corners")
    stored = Image.open(io.BytesIO(examiner.get(f"{exam}/before.jpg").content))
    assert stored.size == (1200, 1600) and wifi.uploaded < len(original) / 3
    assert min(stored.getpixel((int(0.62 * 1200), int(0.62 * 1600)))) > 190  # the pale patch
