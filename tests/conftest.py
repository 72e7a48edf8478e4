import os
from pathlib import Path

import pytest

from cervix_models import Screener


@pytest.fixture(scope="session")
def data():
    if "CERVIX_DATA" not in os.environ:
        pytest.skip("needs real photographs: set CERVIX_DATA to their folder")
    return Path(os.environ["CERVIX_DATA"]).resolve()


@pytest.fixture(scope="session")
def screener():
    """The bundled models."""
    return Screener.from_pretrained()


@pytest.fixture(scope="session", params=range(4))
def phone_original(data, request):
    return sorted((data / "originals").glob("*.jpg"))[request.param]
