"""Importing this does what each new server would do for its first pages, so that servers forked afterwards need not."""

import gc
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from starlette.testclient import TestClient

from cervix_models.clinic import rules
from cervix_models.clinic.web.server import build_app
from cervix_models.clinic.web.site import Site
from tests.clinic.staff import User, clinic_screener, open_clinic

with TemporaryDirectory() as folder, patch.object(rules, "ACID_WAIT", timedelta()):
    store = open_clinic(Path(folder))
    with TestClient(build_app(store, clinic_screener(), Site()), "http://localhost") as client:
        nurse = User(client, "examiner1")
        for path in (nurse.examine(), "/patients", "/patients/1", "/offline"):
            nurse.read(path)
    store.engine.dispose()
gc.freeze()
