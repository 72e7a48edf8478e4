"""Remakes the README's screenshot: `python -m tests.ui.screenshot`. The models refuse drawings, so it is scripted."""

import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.served import chromium, served
from tests.snippets import ROOT
from tests.support import drawing
from tests.ui.scripted_app import POSITIVE

TARGET = ROOT / "docs/screenshot.png"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        drawing(POSITIVE).save(picture := Path(scratch, "drawing.png"))
        arguments = ["-m", "tests.ui.scripted_app", "--port", "0"]
        with served(Path(scratch), arguments) as app, chromium(Path(scratch), [drawing()]) as browser:
            page = browser.new_page(viewport={"width": 1200, "height": 1100})
            page.goto(app.url)
            page.wait_for_selector("[data-ready]")
            page.locator("#single input[type=file]").first.set_input_files(picture)
            page.locator("#single input[type=radio][value=true]").check()
            page.locator("#single .cx-report").screenshot(path=TARGET)
    with Image.open(TARGET) as image:
        image.crop((0, 0, image.width, min(image.height, 620))).quantize(128).save(TARGET, optimize=True)
