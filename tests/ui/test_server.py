import hashlib
import socket
import threading
import time
import uuid
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError, ValidationError
from PIL import Image

from cervix_models import CervixError
from cervix_models.cli import main
from cervix_models.serving import listen
from cervix_models.ui import api
from cervix_models.ui.allow_list import LARGEST_UPLOAD
from cervix_models.ui.examples import load_gallery
from cervix_models.ui.server import create_app
from tests.support import drawing, encoded, scripted_screener
from tests.ui.scripted_app import NEGATIVE, POSITIVE, screener
from tests.ui.serving import in_this_process

PHOTO = encoded(drawing())
LARGE = PHOTO + bytes(2_000_000)  # too large to be held in memory


@pytest.fixture
def http(app):
    with httpx.Client(base_url=app.url, timeout=60) as client:
        yield client


@pytest.fixture
def bait():
    """An address that nothing must contact."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/a.jpg"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def upload(http, content=PHOTO):
    return http.post("/gradio_api/upload", files={"files": ("private-name.jpg", content)}).json()[0]


def join(http, photo, acetic=None):
    session = uuid.uuid4().hex
    return session, http.post("/gradio_api/queue/join", json={"data": [photo, acetic], "session_hash": session})


def collect(http, session):
    return http.get("/gradio_api/queue/data", params={"session_hash": session}).text


def call(http, path, **more):
    return collect(http, join(http, {"path": path, "meta": {"_type": "gradio.FileData"}, **more})[0])


def test_gradio_client_gets_the_report_that_python_gives(app, tmp_path, bait):
    client = Client(app.url, analytics_enabled=False)
    path = tmp_path / "шейка (1).jpg"
    path.write_bytes(PHOTO)
    expected = screener()(PHOTO, acetic=True).to_dict() | {"file": path.name}
    assert client.predict(photo=handle_file(path), acetic=True, api_name="/report") == expected
    assert client.predict(handle_file(path), api_name="/report")["via"]["result"] == "indeterminate"
    path.write_bytes(PHOTO[:2000])
    assert client.predict(handle_file(path), api_name="/report")["status"] == "error"
    with pytest.raises(AppError, match="URLs and paths on the server are not read"):
        client.predict(handle_file(bait), api_name="/report")
    with pytest.raises(ValidationError, match="True, False or None"):
        client.predict(handle_file(path), "no", api_name="/report")


def test_no_route_reads_a_path_or_fetches_a_url(app, http, bait, tmp_path):
    path = tmp_path / "on-server.jpg"
    path.write_bytes(PHOTO)
    assert api.UPLOADS_ONLY in call(http, str(path))
    assert "next_step" in call(http, upload(http), url=bait, extra=handle_file(bait))
    assert join(http, {"path": "x"}, handle_file(bait))[1].status_code == 422
    assert http.post("/screen/report", data={"photo": str(path)}).status_code == 422
    for example in [-1, 1]:
        assert http.post("/screen/report", data={"example": example}).status_code == 422
    for route in [f"file={path}", f"file={bait}", f"proxy={bait}", "deep_link?session_hash=x", "runs", "heartbeat/x"]:
        assert http.get(f"/gradio_api/{route}").status_code == 404
    for route in [
        "?deep_link=x",
        "config?%64eep_link=x",
        "monitoring",
        "docs",
        "logout",
        "gradio_api/startup-events",
        "screen/static/%2e%2e/gate.py",
    ]:
        assert http.get(f"/{route}").status_code == 404
    for route in ["run/report", "api/report", "call/report", "component_server"]:
        assert http.post(f"/gradio_api/{route}", json={"data": [handle_file(bait), None]}).status_code == 404


def test_an_upload_has_an_unguessable_ticket_and_is_read_once(app, http):
    mine, theirs = upload(http, LARGE), upload(http, LARGE)
    assert mine != theirs
    assert len(mine) >= 43
    assert not any(path.is_file() for path in app.temporary.rglob("*"))  # so a crash now would leave nothing
    for guess in ["private-name.jpg", hashlib.sha256(LARGE).hexdigest()]:
        assert api.UPLOADS_ONLY in call(http, guess)
    session, _ = join(http, {"path": theirs})
    assert "private-name" not in collect(http, uuid.uuid4().hex)
    assert "private-name" in collect(http, session)
    assert "private-name" not in collect(http, session) + call(http, theirs) + http.get("/config").text
    assert "next_step" in call(http, mine)
    assert app.leftovers() == []


def test_visitors_at_once_each_get_their_own_answer(http):
    def visit(number):
        photo = encoded(drawing(POSITIVE if number % 2 else NEGATIVE))
        cells = http.post("/screen/row", files={"photo": (f"{number}.jpg", photo)}, data={"acetic": "true"}).json()[
            "cells"
        ]
        return cells["file"], cells["via_result"]

    with ThreadPoolExecutor(10) as pool:
        answers = list(pool.map(visit, range(20)))
    assert answers == [(f"{number}.jpg", "positive" if number % 2 else "negative") for number in range(20)]


def test_the_noisiest_answer_is_small_and_never_cached(http):
    noise = encoded(Image.fromarray(np.random.default_rng(0).integers(0, 220, (1100, 1100, 3), np.uint8)), quality=95)
    reply = http.post("/screen/report", files={"photo": ("a.jpg", noise), "before": ("b.jpg", noise)})
    assert reply.json()["report"]["status"] == "ok"
    assert len(reply.content) < 400_000
    assert reply.headers["Cache-Control"] == "no-store"


def test_an_example_leaves_the_server_without_its_metadata(http):
    answer = http.post("/screen/report", data={"example": 0}).json()
    thumbnail = http.get("/config").text.split("base64,")[1].split("\\")[0]
    assert answer["report"]["file"] == "example.jpg"
    assert not any(b"SECRET" in b64decode(content) for content in [thumbnail, *answer["downloads"].values()])


def test_too_much_is_refused_before_it_is_read(app, http):
    assert "1 to 12" in http.post("/screen/report", files=[("photo", ("a.jpg", b"x"))] * 13).json()["detail"]
    with socket.create_connection(("127.0.0.1", http.base_url.port), 60) as connection:
        head = "POST /screen/report HTTP/1.1\r\nHost: localhost\r\nContent-Type: multipart/form-data; boundary=x\r\n"
        connection.sendall(f"{head}Content-Length: {LARGEST_UPLOAD + 1}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_the_process_logs_nothing_contacts_nothing_and_keeps_nothing(app, http):
    for content in [LARGE, PHOTO[:2000], b""]:
        for route in ["report", "row", "focus"]:
            assert http.post(f"/screen/{route}", files={"photo": ("private-name.jpg", content)}).status_code < 500
        assert "next_step" in call(http, upload(http, content))
    for route in ["screen/report", "gradio_api/upload", "gradio_api/queue/join"]:
        with socket.create_connection(("127.0.0.1", http.base_url.port)) as connection:
            head = f"POST /{route} HTTP/1.1\r\nHost: localhost\r\nContent-Type: multipart/form-data; boundary=x\r\n"
            connection.sendall(f"{head}Content-Length: 999\r\n\r\n--x".encode())  # and the visitor leaves
    assert http.get("/").is_success
    assert app.log.read_text().splitlines() == [f"Running on {app.url} (press Ctrl+C to stop)"]
    assert app.leftovers() == []  # nor the session file of ONNX Runtime's telemetry, which Python cannot watch


def test_a_full_queue_says_so_at_once_and_recovers():
    entered, release = threading.Event(), threading.Event()
    slow = scripted_screener(confidence=lambda photo: entered.set() or release.wait(60))
    with in_this_process(create_app(slow, queue_size=1)) as http, ThreadPoolExecutor(1) as pool:
        first = pool.submit(http.post, "/screen/row", files={"photo": PHOTO})
        assert entered.wait(60)
        refused = http.post("/screen/report", files={"photo": PHOTO})
        assert (refused.status_code, "queue is full" in refused.text) == (503, True)
        assert "queue is full" in call(http, upload(http))
        release.set()
        assert first.result().is_success
        assert http.post("/screen/row", files={"photo": PHOTO}).is_success


def test_what_a_caller_abandons_is_dropped(monkeypatch):
    monkeypatch.setattr(api, "SWEEP_SECONDS", 0.05)
    application = create_app(scripted_screener())
    gradio = application.routes[-1].app
    with in_this_process(application) as http:
        session, _ = join(http, {"path": upload(http)})
        while gradio.get_blocks()._queue.event_ids_to_events:
            time.sleep(0.05)
        ticket = upload(http)
        assert session in gradio.state_holder

        monkeypatch.setattr(api, "KEPT_SECONDS", 0)
        time.sleep(1)
        monkeypatch.undo()
        assert session not in gradio.state_holder
        assert "next_step" not in collect(http, session)
        assert api.UPLOADS_ONLY in call(http, ticket)


def test_a_bad_start_names_the_fix(tmp_path, capsys):
    with pytest.raises(CervixError, match="cervix examples"):
        load_gallery(tmp_path)
    with listen("127.0.0.1", 0) as taken, pytest.raises(CervixError, match="--port"):
        listen(*taken.getsockname())
    assert main(["app", "--tls-cert", "cert.pem"]) == 2
    assert "--clinic" in capsys.readouterr().err
