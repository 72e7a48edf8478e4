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


@pytest.fixture(scope="session")
def sharp_original(data, screener):
    """The sharpest phone original: one right at the blur threshold can fall on either side when saved again."""
    return min((data / "originals").glob("*.jpg"), key=lambda path: screener.focus(path).quality.blur_probability)
