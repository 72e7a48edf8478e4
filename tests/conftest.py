import os
import shutil
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

from cervix_models import Screener
from cervix_models.base.stages import FOLDERS
from cervix_models.cli import main
from cervix_models.data.sources import is_repeat
from tests.support import drawing

os.environ["CERVIX_EXAMPLES_MIRROR"] = ""  # or every export would ask GitHub for them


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


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    assert main(["hub", "export", str(folder)]) == 0
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def pipelines(exported):
    """Each stage's pipeline, by the registered classes."""
    from transformers import pipeline

    from cervix_models.models import MODELS

    return cache(lambda stage: pipeline(MODELS[stage].task, exported / FOLDERS[stage], device="cpu"))


@pytest.fixture(scope="session")
def held_out(data):
    rows = pd.read_csv(data / "cervix" / "metadata.csv", low_memory=False)
    rows = rows[(rows.split == "test") & ~is_repeat(rows)]
    return rows.assign(path=[str(data / "cervix" / name) for name in rows.file_name])


@pytest.fixture(scope="session")
def photograph(request, screener, tmp_path_factory):
    """One that the app reads, where there are real photographs. Otherwise a drawing, which it refuses."""
    if "CERVIX_DATA" in os.environ:
        rows = request.getfixturevalue("held_out")
        return next(path for path in rows[rows.stage == "acetic"].path if screener(path).via)
    drawing().save(path := tmp_path_factory.mktemp("drawn") / "drawing.jpg")
    return str(path)


@pytest.fixture
def workplace(tmp_path, exported, photograph, monkeypatch):
    """The working folder that the snippets assume."""
    (tmp_path / "exported").symlink_to(exported)
    shutil.copyfile(photograph, tmp_path / "photo.jpg")
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    shutil.rmtree(tmp_path)
