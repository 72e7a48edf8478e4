import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageFilter
from playwright.sync_api import expect

from benchmarks.served import chromium, served
from tests.support import drawing

PATIENCE = 60_000  # ms


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    """app.py as a Space runs it, with a gallery."""
    folder = tmp_path_factory.mktemp("app")
    examples = folder / "examples"
    examples.mkdir()
    exif = Image.Exif()
    exif[0x013B] = "SECRET-NAME"
    drawing().save(examples / "example.jpg", exif=exif)
    (examples / "CREDITS.txt").write_text("Drawn by <b>the tests</b> ${1+1} {{x}}")
    space = {
        "SYSTEM": "spaces",
        "SPACE_ID": "clinic/cervix",
        "GRADIO_SERVER_NAME": "127.0.0.1",
        "GRADIO_SERVER_PORT": "0",
    }
    arguments = ["-m", "tests.ui.scripted_app", "--examples", str(examples)]
    # The app must turn telemetry off itself, not inherit that from this process.
    own = {"PYTHONPATH": str(Path(__file__).parents[2]), "ORT_DISABLE_TELEMETRY": ""}
    with served(folder, arguments, **own, **space) as running:
        yield running


# Not for the whole session: while Playwright runs, no other test can start it or an event loop.
@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Its camera is sharp for one second in three."""
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium on the PATH")
    expect.set_options(timeout=PATIENCE)
    frames = [drawing().filter(ImageFilter.GaussianBlur(12))] * 60 + [drawing()] * 30
    with chromium(tmp_path_factory.mktemp("browser"), frames) as running:
        yield running


@pytest.fixture
def visit(browser):
    """Opens a page, and afterwards checks that it raised nothing, stored nothing and asked no other host."""
    pages, faults = [], []

    def open_page(url, path="", **options):
        page = browser.new_page(**options)
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.removeprefix("blob:").startswith(url) or faults.append(request))
        pages.append(page)
        page.goto(url + path)
        page.wait_for_selector("[data-ready]")
        return page

    yield open_page
    for page in pages:
        stored = (
            "(async () => [{...localStorage}, {...sessionStorage}, await indexedDB.databases(), await caches.keys()])()"
        )
        faults += filter(None, [*page.evaluate(stored), page.context.cookies()])
        page.close()
    assert not faults


@pytest.fixture
def page(visit, app):
    return visit(app.url)
