"""The page as researchers use it: imported, added to, and then mounted or launched."""

import runpy

import gradio as gr
import httpx
import pytest
from fastapi import FastAPI
from gradio_client import Client, handle_file

from cervix_models import CervixError, Screener
from cervix_models.ui.demo import create_demo
from tests.snippets import ROOT
from tests.support import drawing, encoded, scripted_screener
from tests.ui.serving import in_this_process

PHOTO = encoded(drawing())


def add_a_shout():
    text, shouted = gr.Textbox(label="Say"), gr.Textbox(label="Heard")
    text.submit(lambda words: words.upper(), text, shouted, api_name="shout")


@pytest.fixture
def demo(monkeypatch):
    monkeypatch.setattr(Screener, "from_pretrained", scripted_screener)
    return runpy.run_path(str(ROOT / "app.py"), run_name="app")["demo"]


def assert_guarded(url, tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(PHOTO)
    client = Client(url, analytics_enabled=False, verbose=False)
    assert client.predict("hello", api_name="/shout") == "HELLO"
    assert client.predict(handle_file(path), True, api_name="/report")["headline"] == "negative"
    with httpx.Client(base_url=url) as http:
        assert http.post("screen/report", files={"photo": PHOTO}).headers["Cache-Control"] == "no-store"
        assert "default-src 'self'" in http.get("").headers["Content-Security-Policy"]
        assert "/" not in http.post("gradio_api/upload", files={"files": PHOTO}).json()[0]  # a ticket, not a path
        assert http.get(f"gradio_api/file={path}").status_code == 404
        config = http.get("config").json()
        assert not config["analytics_enabled"] and not config["run_history"]
        (shout,) = (event["id"] for event in config["dependencies"] if event["api_name"] == "shout")
        call = {"data": [handle_file(path)], "fn_index": shout, "session_hash": "0123456789"}
        assert http.post("gradio_api/queue/join", json=call).status_code == 422


def test_added_to_and_mounted_under_a_path(demo, tmp_path, visit):
    with demo:
        add_a_shout()
    site = FastAPI()
    site.get("/mine")(lambda: "untouched")
    with in_this_process(gr.mount_gradio_app(site, demo, "/cervix")) as http:
        assert http.get("/mine").json() == "untouched"
        assert_guarded(str(http.base_url.join("/cervix/")), tmp_path)
        page = visit(str(http.base_url), "/cervix")
        page.set_input_files("[name=photo]", tmp_path / "a.jpg")
        page.wait_for_selector(".cx-report")
        page.get_by_label("Say").fill("hello")
        page.get_by_label("Say").press("Enter")
        page.wait_for_function("[...document.querySelectorAll('textarea, input')].some(box => box.value === 'HELLO')")


def test_rendered_in_another_blocks_and_launched(demo, tmp_path):
    with gr.Blocks() as mine:
        add_a_shout()
        demo.render()
    try:
        assert_guarded(mine.launch(prevent_thread_lock=True, quiet=True)[1], tmp_path)
    finally:
        mine.close(verbose=False)


def test_gradios_login_covers_the_pages_own_routes(demo):
    with in_this_process(gr.mount_gradio_app(FastAPI(), demo, "/", auth=("nurse", "secret"))) as http:
        assert http.post("/screen/row", files={"photo": PHOTO}).status_code == 401
        assert http.post("/login", data={"username": "nurse", "password": "secret"}).is_success
        assert http.post("/screen/row", files={"photo": PHOTO}).is_success


def test_what_would_keep_photographs_is_refused():
    with pytest.raises(CervixError, match=r"gr\.Image keeps files"), create_demo(scripted_screener()):
        gr.Image()
