import csv
import io
import json
from base64 import b64decode

import pytest
from PIL import Image
from playwright.sync_api import expect
from pypdf import PdfReader

from benchmarks.served import served
from cervix_models.report.types import NOTICE
from tests.support import drawing, encoded
from tests.ui.scripted_app import NEGATIVE, POSITIVE

SEND = """([kind, bytes, count]) => {
  const files = new DataTransfer();
  for (let n = 0; n < count; n++) files.items.add(new File([new Uint8Array(bytes)], `${kind}.jpg`));
  document.dispatchEvent(
    kind === "paste" ? new ClipboardEvent(kind, { clipboardData: files }) : new DragEvent(kind, { dataTransfer: files })
  );
}"""


def file(name, size=NEGATIVE):
    return {"name": name, "mimeType": "image/jpeg", "buffer": encoded(drawing(size)) if size else b""}


def headline(page):
    return page.locator(".cx-next h2:visible")


def answer(page, label):
    page.get_by_role("radio", name=label, exact=True).check()


def downloaded(page, label):
    with page.expect_download() as started:
        page.get_by_role("button", name=f"Download {label}").click()
    return started.value


def download(page, label):
    return downloaded(page, label).path().read_bytes()


def hold(page, route):
    """Requests to `route` get no answer."""
    page.route(f"**/screen/{route}", lambda request: None)


def open_tab(page, label, name):
    page.get_by_role("tab", name=label).click()
    page.wait_for_selector(f"#{name}")


def test_upload_report_and_download(page):
    for part in [NOTICE, "sent to the Hugging Face server", "five minutes", "<b>the tests</b> ${1+1} {{x}}"]:
        expect(page.locator("body")).to_contain_text(part)
    expect(page.locator("input[type=radio]:checked")).to_have_count(0)

    name = "<img src=x onerror=alert(1)> шейка.jpg"
    page.set_input_files("[name=photo]", file(name))
    expect(headline(page)).to_contain_text("Nothing abnormal seen")
    answer(page, "Yes")
    expect(headline(page)).to_contain_text("VIA negative")
    expect(page.locator(".cx-subject")).to_contain_text(name)

    expect(page.locator(".cx-lesion")).to_be_visible()
    page.get_by_label("White area").uncheck()
    expect(page.locator(".cx-lesion")).to_be_hidden()
    expect(page.locator(".cx-scj")).to_be_visible()

    report = json.loads(download(page, "JSON"))
    assert (report["file"], report["via"]["result"], report["notice"]) == (name, "negative", NOTICE)
    (sheet,) = PdfReader(io.BytesIO(download(page, "PDF"))).pages
    assert "VIA negative" in sheet.extract_text()
    assert b"HIV.D.DE669" in download(page, "FHIR")


def test_nothing_of_one_woman_stays_for_the_next(page):
    page.set_input_files("[name=photo]", file("first.jpg"))
    answer(page, "Yes")
    expect(headline(page)).to_contain_text("VIA negative")

    held = []
    page.route("**/screen/report", lambda route: held.append(route), times=1)
    page.set_input_files("[name=photo]", file("slow.jpg", POSITIVE))
    expect(page.locator("#single .cx-status")).to_contain_text("Reading")
    assert not page.locator(".cx-report, .cx-downloads:visible, input[type=radio]:checked").count()

    page.set_input_files("[name=photo]", file("third.jpg"))
    expect(headline(page)).to_contain_text("Nothing abnormal seen")
    for route in held:
        route.continue_()
    page.wait_for_timeout(500)
    assert json.loads(download(page, "JSON"))["file"] == "third.jpg"

    page.route("**/screen/report", lambda route: route.abort(), times=1)
    page.set_input_files("[name=photo]", file("fourth.jpg", POSITIVE))
    expect(page.locator("#single .cx-status")).to_contain_text("could not be sent")
    assert not page.locator(".cx-report").count()
    page.get_by_role("button", name="Try again").click()
    expect(headline(page)).to_contain_text("VIA positive")


def test_paste_drop_example_and_a_bad_file(page):
    content = list(encoded(drawing()))
    for kind in ["paste", "drop"]:
        page.evaluate(SEND, [kind, content, 1])
        expect(page.locator(".cx-subject")).to_contain_text(f"{kind}.jpg")
    page.evaluate(SEND, ["drop", content, 2])
    expect(page.locator("#single .cx-status")).to_contain_text("Several files")
    assert not page.locator(".cx-report").count()
    page.get_by_alt_text("example.jpg").click()
    expect(page.locator(".cx-subject")).to_contain_text("example.jpg")
    page.set_input_files("[name=photo]", file("empty.jpg", None))
    expect(page.locator(".cx-next")).to_contain_text("file is empty")


def test_several_shots_and_a_before_photograph_on_a_phone(visit, app):
    page = visit(app.url, viewport={"width": 360, "height": 740}, is_mobile=True, has_touch=True, color_scheme="dark")
    expect(page.locator("label:has([capture=environment])")).to_be_visible()
    page.set_input_files("[name=photo]", file("one.jpg"))
    page.set_input_files("[name=shots]", [file("two.jpg", POSITIVE), file("three.jpg", None)])
    page.set_input_files("[name=before]", file("before.jpg"))
    expect(page.get_by_alt_text("Before acetic acid")).to_be_visible()
    for part in [
        "VIA positive",
        "different readings",
        "two.jpg · ",
        "two.jpg (shown): Abnormal",
        "three.jpg: Not used",
    ]:
        expect(page.locator(".cx-report")).to_contain_text(part)
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.set_input_files("[name=photo]", file("next.jpg"))
    expect(page.locator(".cx-subject")).to_contain_text("next.jpg")
    assert json.loads(download(page, "JSON"))["shots"] is None
    assert not page.get_by_alt_text("Before acetic acid").count()


def test_many_files_sort_and_open(page):
    open_tab(page, "Many files", "batch")
    page.set_input_files("[name=photos]", [file("b10.jpg"), file("=<b>.jpg", None), file("b9.jpg", POSITIVE)])
    answer(page, "Yes")
    names = page.locator("tbody td:first-child")
    expect(names).to_have_text(["b10.jpg", "=<b>.jpg", "b9.jpg"])
    page.locator("th").get_by_role("button", name="File").click()
    expect(names).to_have_text(["=<b>.jpg", "b9.jpg", "b10.jpg"])
    page.get_by_role("button", name="Result").click()
    expect(names).to_have_text(["b9.jpg", "b10.jpg", "=<b>.jpg"])

    names.nth(1).click()
    expect(page.locator(".cx-subject")).to_contain_text("b10.jpg")
    expect(headline(page)).to_contain_text("VIA negative")
    rows = csv.DictReader(download(page, "CSV").decode("utf-8-sig").splitlines())
    assert {row["file"]: row["via_result"] for row in rows} == {
        "b9.jpg": "positive",
        "b10.jpg": "negative",
        "'=<b>.jpg": "",
    }

    answer(page, "No")
    assert not page.locator(".cx-report").count()
    expect(page.locator("tr", has_text="b10.jpg")).to_contain_text("Nothing abnormal seen")


def test_the_live_guide_offers_its_sharpest_frame_unmirrored(page):
    open_tab(page, "Live camera", "camera")
    waiting, most = set(), []
    page.on(
        "request", lambda request: request.url.endswith("/focus") and (waiting.add(request), most.append(len(waiting)))
    )
    page.on("response", lambda response: waiting.discard(response.request))
    page.get_by_role("button", name="Start the camera").click()
    expect(page.locator(".cx-box")).to_be_visible()
    page.wait_for_function("document.querySelector('[name=sharpness]').value > 0.9")
    page.wait_for_function(
        "document.querySelector('.cx-advice').textContent.includes('out of focus') "
        "&& !document.querySelector('.cx-use').click()"
    )
    expect(headline(page)).to_contain_text("Nothing abnormal seen")  # a blurred frame would need a retake
    assert max(most) == 1

    source = page.get_by_alt_text("The photograph that was read").get_attribute("src")
    frame = Image.open(io.BytesIO(b64decode(source.split(",")[1]))).convert("L").resize((100, 100))
    assert frame.getpixel((62, 38)) > frame.getpixel((38, 38)) + 30  # the pale patch is still on the right
    page.wait_for_function("!document.querySelector('video').srcObject.active")

    answer(page, "Yes")
    expect(headline(page)).to_contain_text("VIA negative")
    page.get_by_role("button", name="Start the camera").click()
    assert not page.locator(".cx-report, input[type=radio]:checked").count()
    expect(page.locator(".cx-box")).to_be_visible()
    page.get_by_role("tab", name="Photograph").click()
    page.wait_for_function("!document.querySelector('video').srcObject.active")


def test_the_live_guide_outlasts_grey_frames_and_offers_no_old_one(page, app):
    grey = file("grey.jpg") | {"buffer": encoded(drawing().convert("L"))}
    refusal = page.request.post(f"{app.url}/screen/focus", multipart={"photo": grey})
    open_tab(page, "Live camera", "camera")
    page.get_by_role("button", name="Start the camera").click()
    expect(page.locator(".cx-use")).to_be_enabled()
    page.route("**/screen/focus", lambda route: route.fulfill(response=refusal))
    expect(page.locator(".cx-advice")).to_contain_text("in colour")
    expect(page.locator(".cx-use")).to_be_disabled()
    page.unroute("**/screen/focus")
    expect(page.locator(".cx-box")).to_be_visible()
    expect(page.locator(".cx-use")).to_be_enabled()


def test_the_live_guide_does_not_praise_a_frame_without_a_cervix(page):
    focus = {"cervix": None, "quality": {"blur_probability": 0.01, "glare_fraction": 0}, "faults": []}
    page.route("**/screen/focus", lambda route: route.fulfill(json=focus))
    open_tab(page, "Live camera", "camera")
    page.get_by_role("button", name="Start the camera").click()
    expect(page.locator(".cx-advice")).to_have_text("Point the camera at the cervix.")
    expect(page.locator(".cx-box")).to_be_hidden()


def test_no_answer_or_report_waits_for_the_next_woman(page):
    anything = page.locator(".cx-report, input[type=radio]:checked, tbody tr")
    page.set_input_files("[name=photo]", file("first.jpg"))
    answer(page, "Yes")
    expect(headline(page)).to_contain_text("VIA negative")
    open_tab(page, "Live camera", "camera")
    page.get_by_role("button", name="Start the camera").click()
    assert not anything.count()
    answer(page, "Yes")
    page.get_by_role("button", name="Stop the camera").click()
    page.get_by_role("button", name="Start the camera").click()
    assert not anything.count()
    answer(page, "Yes")
    page.click(".cx-use")
    expect(page.locator("#camera .cx-subject")).to_contain_text("applied a minute")

    open_tab(page, "Many files", "batch")
    page.set_input_files("[name=photos]", [file("a.jpg")])
    answer(page, "Yes")
    page.click("tbody tr")
    expect(page.locator(".cx-report")).to_have_count(2)
    page.get_by_role("button", name="Next woman").click()
    assert not anything.count()


def test_back_does_not_bring_her_report_up_again(page, app):
    page.set_input_files("[name=photo]", file("first.jpg"))
    answer(page, "Yes")
    expect(headline(page)).to_contain_text("VIA negative")
    page.goto(f"{app.url}/theme.css")
    page.go_back()
    page.wait_for_selector("[data-ready]")
    assert not page.locator(".cx-report, input[type=radio]:checked").count()


def test_a_wrong_shot_is_removed_and_a_thirteenth_changes_nothing(page):
    page.set_input_files("[name=photo]", file("hers.jpg"))
    answer(page, "Yes")
    page.set_input_files("[name=shots]", [file("wrong.jpg", POSITIVE), *[file("more.jpg", None)] * 10])
    expect(headline(page)).to_contain_text("VIA positive")
    page.set_input_files("[name=shots]", file("thirteenth.jpg"))
    expect(page.get_by_role("alert")).to_contain_text("12 shots at most")
    assert len(json.loads(download(page, "JSON"))["shots"]) == 12
    page.locator(".cx-shots li", has_text="wrong.jpg").get_by_role("button").click()
    expect(headline(page)).to_contain_text("VIA negative")
    expect(page.locator(".cx-shots li")).to_have_count(11)


def test_a_stalled_request_ends_and_failed_rows_stay_in_the_csv_until_retried(page):
    def fail_by_waiting(shown):
        while "did not answer in time" not in shown.inner_text():
            page.clock.fast_forward(31_000)

    def table():
        rows = csv.DictReader(download(page, "CSV").decode("utf-8-sig").splitlines())
        return [(row["file"], row["status"]) for row in rows]

    page.clock.install()
    hold(page, "*")
    page.set_input_files("[name=photo]", file("a.jpg"))
    fail_by_waiting(page.locator("#single"))
    open_tab(page, "Many files", "batch")
    page.set_input_files("[name=photos]", [file('Zoë, "visit" 2.jpg'), file("=%22.jpg")])
    fail_by_waiting(page.locator("#batch"))
    page.clock.fast_forward(31_000)
    assert table() == [('Zoë, "visit" 2.jpg', "error"), ("'=%22.jpg", "error")]
    page.unroute("**/screen/*")
    page.get_by_role("button", name="Try the failed files again").click()
    assert table() == [('Zoë, "visit" 2.jpg', "ok"), ("'=%22.jpg", "ok")]


def test_the_live_guide_says_nothing_about_an_old_frame(page):
    open_tab(page, "Live camera", "camera")
    page.get_by_role("button", name="Start the camera").click()
    expect(page.locator(".cx-box")).to_be_visible()
    hold(page, "focus")
    expect(page.locator(".cx-advice")).to_contain_text("waiting for the server")
    expect(page.locator(".cx-box")).to_be_hidden()
    expect(page.locator(".cx-use")).to_be_disabled()
    page.unroute("**/screen/focus")
    expect(page.locator(".cx-box")).to_be_visible()


def test_downloads_differ_in_name_and_carry_the_visitors_time(visit, app):
    page = visit(app.url, timezone_id="Asia/Jakarta")
    names = []
    for time in ["2030-05-06T01:02:03Z", "2030-05-06T01:07:00Z"]:
        page.clock.set_fixed_time(time)
        page.set_input_files("[name=photo]", file("image.jpg"))
        names.append(downloaded(page, "PDF").suggested_filename)
    assert names == ["image-report-2030-05-06-080203.pdf", "image-report-2030-05-06-080700.pdf"]
    assert "(UTC+07:00)" in PdfReader(io.BytesIO(download(page, "PDF"))).pages[0].extract_text()


def test_the_smallest_phone_in_french_and_then_in_another_language(visit, app):
    page = visit(app.url, viewport={"width": 320, "height": 568}, is_mobile=True, has_touch=True, locale="fr-SN")
    for tab in page.get_by_role("tab").all():
        expect(tab).to_be_in_viewport(ratio=1)
    for size, label in [(POSITIVE, "IVA positive"), ((480, 900), "Rien d'anormal")]:
        page.set_input_files("[name=photo]", file("a.jpg", size))
        expect(headline(page)).to_contain_text(label)
        for part in ["#single .cx-question", ".cx-next", ".cx-frame"]:
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    answer(page, "Oui")
    assert page.evaluate("document.documentElement.scrollWidth") == 320

    page.get_by_label("Langue").select_option("id")
    expect(headline(page)).to_contain_text("IVA negatif")
    page.reload()
    expect(page.get_by_role("button", name="Pasien berikutnya")).to_be_visible()


@pytest.fixture
def real_app(data, tmp_path):
    with served(tmp_path) as running:
        yield running


def test_a_real_photograph_gets_the_report_that_python_gives(data, screener, real_app, visit):
    expected = next(report for report in screener(sorted((data / "originals").glob("*.jpg"))) if report.via)
    page = visit(real_app.url)
    page.set_input_files("[name=photo]", expected.file)
    expect(page.locator(".cx-next")).to_contain_text(expected.next_step)
    expect(page.locator(".cx-card img")).to_have_count(3)
    assert json.loads(download(page, "JSON"))["via"]["score"] == pytest.approx(expected.via.score, abs=0.005)
