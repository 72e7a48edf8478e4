import gc
import io
import shutil
from contextlib import ExitStack
from datetime import datetime, timedelta
from itertools import count

import pytest
from starlette.testclient import TestClient

from cervix_models.cli import main
from cervix_models.clinic import accounts, clock, rules
from cervix_models.clinic.store import Store, _configure
from cervix_models.clinic.web.server import build_app
from cervix_models.clinic.web.site import Site
from tests.clinic.staff import User, clinic_screener, open_clinic
from tests.clinic.stories import recorded_women


@pytest.fixture(scope="module", autouse=True)
def without_waste():
    """In this process only: the servers that tests start, and kill, run as they really do."""

    def configure(connection, record):
        _configure(connection, record)
        connection.execute("PRAGMA synchronous = OFF")

    gc.freeze()  # as the server does, or every full collection walks torch and all the rest
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cervix_models.clinic.store._configure", configure)
        yield
    gc.unfreeze()


@pytest.fixture(scope="session")
def empty_clinic(tmp_path_factory):
    return open_clinic(tmp_path_factory.mktemp("empty")).folder


@pytest.fixture
def store(empty_clinic, tmp_path):
    return Store(shutil.copytree(empty_clinic, tmp_path / "clinic"))


@pytest.fixture
def wait(monkeypatch):
    """Sets the clinic's clock to noon on 15 March 2030, and moves it on when called. Nobody is signed out."""
    time, ticks = [datetime(2030, 3, 15, 12)], count()
    monkeypatch.setattr(clock, "now", lambda: time[0] + timedelta(microseconds=next(ticks)))
    monkeypatch.setattr(clock, "day_of", datetime.date)
    for limit in ("LONGEST_IDLE", "LONGEST_SIGN_IN"):
        monkeypatch.setattr(accounts, limit, timedelta(days=10**5))

    def move_on(**span):
        time[0] += timedelta(**span)

    return move_on


@pytest.fixture
def cervix(monkeypatch):
    def run(*arguments, typed=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed + "\n"))
        return main(["clinic", *map(str, arguments)])

    return run


@pytest.fixture
def app(store, monkeypatch):
    monkeypatch.setattr(rules, "ACID_WAIT", timedelta())
    return build_app(store, clinic_screener(), Site())


@pytest.fixture
def user(app):
    """Opens a new browser, and signs in if given a name."""
    with ExitStack() as stack:
        yield lambda name=None, app=app, url="http://localhost": User(stack.enter_context(TestClient(app, url)), name)


@pytest.fixture
def examiner(user):
    return user("examiner1")


@pytest.fixture
def verifier(user):
    return user("verifier1")


@pytest.fixture
def supervisor(user):
    return user("supervisor1")


@pytest.fixture
def women(store):
    return recorded_women(store)
