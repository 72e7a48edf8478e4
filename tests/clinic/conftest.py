from contextlib import ExitStack
from datetime import timedelta

import pytest
from starlette.testclient import TestClient

from cervix_models.clinic import rules
from cervix_models.clinic.web.server import build_app
from cervix_models.clinic.web.site import Site
from tests.clinic.staff import User, clinic_screener, open_clinic


@pytest.fixture
def store(tmp_path):
    return open_clinic(tmp_path / "clinic")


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
