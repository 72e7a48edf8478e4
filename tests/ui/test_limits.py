import select
import socket
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from cervix_models import time_limits
from cervix_models.ui import api, shares
from cervix_models.ui.server import create_app
from tests.support import scripted_screener
from tests.ui.test_server import PHOTO, call, collect, in_this_process, join, upload

PART = b'--x\r\nContent-Disposition: form-data; name="files"; filename="a.jpg"\r\n\r\n'


@pytest.fixture(scope="module")
def http():
    with in_this_process(create_app(scripted_screener())) as client:
        yield client


def head(route):
    lines = [f"POST /{route} HTTP/1.1", "Host: localhost", "Content-Type: multipart/form-data; boundary=x"]
    return "\r\n".join([*lines, "Content-Length: 9000000", "", ""]).encode()


@pytest.mark.parametrize("route", ["screen/report", "gradio_api/upload"])
def test_a_stalled_upload_loses_its_connection_and_its_file(http, monkeypatch, route):
    files = []

    def spooled(**options):
        files.append(tempfile.SpooledTemporaryFile(**options))  # noqa: SIM115
        return files[-1]

    monkeypatch.setattr("starlette.formparsers.SpooledTemporaryFile", spooled)
    monkeypatch.setattr(time_limits, "PATIENCE", 1)
    with socket.create_connection(("127.0.0.1", http.base_url.port), 60) as connection:
        connection.sendall(head(route) + PART + bytes(2_000_000))
        assert connection.makefile("rb").read().startswith(b"HTTP/1.1 408")
    assert http.get("/config").is_success
    assert [file.closed for file in files] == [True]


@pytest.mark.parametrize("start", [b"POST /", head("no/such/route"), head("screen/report") + PART])
def test_a_trickle_does_not_hold_a_connection(http, monkeypatch, start):
    monkeypatch.setattr(time_limits, "PATIENCE", 0.3)
    with socket.create_connection(("127.0.0.1", http.base_url.port), 60) as connection, pytest.raises(ConnectionError):
        connection.sendall(start)
        for _ in range(1200):
            connection.sendall(b"a")
            if select.select([connection], [], [], 0.05)[0]:
                connection.recv(9000)


def test_unused_uploads_cost_only_the_client_that_left_them(http, monkeypatch):
    monkeypatch.setattr(api, "MOST_UPLOADS", 4)
    mine = upload(http)
    monkeypatch.setattr(api, "client_of", lambda scope: "greedy")
    theirs = [upload(http) for _ in range(9)]
    assert "next_step" in call(http, mine)
    assert "next_step" in call(http, theirs[-1])
    assert api.EXPIRED in call(http, theirs[0])


@pytest.mark.parametrize("through", ["page", "api"])
def test_one_client_cannot_fill_the_queue(monkeypatch, through):
    monkeypatch.setattr(shares, "SHARE", 1)
    entered, release = threading.Event(), threading.Event()
    slow = scripted_screener(confidence=lambda photo: entered.set() or release.wait(60))
    with in_this_process(create_app(slow, queue_size=2)) as http, ThreadPoolExecutor(4) as pool:
        if through == "page":
            answers = [pool.submit(lambda: http.post("/screen/row", files={"photo": PHOTO}).text) for _ in range(4)]
        else:
            answers = [pool.submit(collect, http, join(http, {"path": upload(http)})[0]) for _ in range(4)]
        assert entered.wait(60)
        threading.Timer(0.5, release.set).start()
        assert all("next_step" in answer.result() for answer in answers)  # none of them found the queue full


@pytest.mark.parametrize(
    ("peer", "forwarded", "client"),
    [
        ("192.168.1.5", "", "192.168.1.5"),
        ("10.0.0.1", "1.2.3.4, 5.6.7.8, 10.0.0.2", "5.6.7.8"),
        ("5.6.7.8", "1.2.3.4", "5.6.7.8"),
        ("10.0.0.1", "2a00:1:2:3:4:5:6:7, nonsense", "2a00:1:2:3::/64"),
    ],
)
def test_clients_are_told_apart_behind_a_proxy(peer, forwarded, client):
    assert shares.client_of({"client": (peer, 1), "headers": [(b"x-forwarded-for", forwarded.encode())]}) == client
