"""The main flow by keyboard alone, in Chromium and in Firefox."""

import shutil
import time
from types import SimpleNamespace

import pytest
from marionette_driver import By
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from tests.support import drawing
from tests.ui.scripted_app import NEGATIVE, POSITIVE

KEYS = {
    "Tab": Keys.TAB,
    "Enter": Keys.ENTER,
    "Space": " ",
    "ArrowRight": Keys.ARROW_RIGHT,
    "ArrowDown": Keys.ARROW_DOWN,
}


@pytest.fixture
def in_chromium(visit, app):
    page = visit(app.url)
    return SimpleNamespace(
        press=page.keyboard.press, value=page.evaluate, choose=lambda path: page.set_input_files(":focus", path)
    )


@pytest.fixture
def in_firefox(app, tmp_path):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs Firefox on the PATH")
    camera = {"media.navigator.streams.fake": True, "media.navigator.permission.disabled": True}
    firefox = Marionette(
        bin=program, port=0, headless=True, prefs=camera, workspace=str(tmp_path), gecko_log=str(tmp_path / "log")
    )
    try:
        firefox.start_session()
        firefox.navigate(app.url)
        yield SimpleNamespace(
            press=lambda key: firefox.actions.sequence("key", "keys").send_keys(KEYS[key]).perform(),
            value=lambda expression: firefox.execute_script(f"return {expression}"),
            choose=lambda path: firefox.find_element(By.CSS_SELECTOR, ":focus").send_keys(str(path)),
        )
    finally:
        firefox.cleanup()


@pytest.mark.parametrize("fixture", ["in_chromium", "in_firefox"])
def test_the_main_flow(fixture, request, tmp_path):
    window = request.getfixturevalue(fixture)

    def until(selector):
        deadline = time.monotonic() + 60
        while not window.value(f"document.querySelector('{selector}')?.checkVisibility()"):
            assert time.monotonic() < deadline, selector
            time.sleep(0.05)

    def tab_to(selector, key=None):
        for _ in range(40):
            if window.value(f"document.activeElement.matches('{selector}')"):
                return key and window.press(key)
            window.press("Tab")
        pytest.fail(f"Tab never reaches {selector}")

    def choose(name, size):
        drawing(size).save(path := tmp_path / f"{size[0]}.jpg")
        tab_to(f"[name={name}]")
        window.choose(path)

    until("[data-ready]")
    tab_to("[name=language]", "ArrowDown")
    choose("photo", NEGATIVE)
    until("[data-headline=nothing_seen][lang=fr]")
    tab_to("#single [name=acetic]", "Space")
    until("[data-headline=negative]")
    tab_to(".cx-why summary", "Enter")
    until(".cx-why .cx-bar")
    tab_to("#single .cx-downloads button")
    choose("shots", POSITIVE)
    until("[data-headline=positive]")
    tab_to(".cx-next-woman", "Enter")
    assert window.value("document.querySelectorAll('.cx-report, [name=acetic]:checked').length") == 0
    assert window.value("document.activeElement.name") == "photo"

    window.value("document.querySelector('[name=language]').focus()")  # Tab would leave Firefox's page at its end
    tab_to("[role=tab]", "ArrowRight")
    tab_to(".cx-start", "Enter")
    until(".cx-use:enabled")
    tab_to(".cx-use", "Enter")
    until("#camera .cx-report")
