import csv
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from cervix_models import Screener
from cervix_models.cli import main
from tests.batch import scripted
from tests.support import drawing


@pytest.fixture
def cervix(monkeypatch, tmp_path, capsys):
    """Runs `cervix report` on scripted models, in a scratch folder. Returns the exit status, stdout and stderr."""
    monkeypatch.setattr(Screener, "from_pretrained", scripted.from_pretrained)
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main(["report", *arguments]), *capsys.readouterr())


@pytest.fixture
def photos(tmp_path):
    def draw(count):
        names = sorted(f"in/{index % 3}/{index // 3}.jpg" for index in range(count))
        for seed, name in enumerate(names):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            drawing((240, 180), seed).save(tmp_path / name)
        return names

    return draw


@pytest.fixture
def other_models(tmp_path):
    (tmp_path / "models/via").mkdir(parents=True)
    (tmp_path / "models/via/config.json").write_text('{"via": "adapted"}')
    return "models"


@pytest.fixture
def written(tmp_path):
    """The reports of a finished batch, once the CSV and the JSON Lines are seen to agree."""

    def read(out="out"):
        reports = [json.loads(line) for line in (tmp_path / out / "reports.jsonl").read_text().splitlines()]
        with (tmp_path / out / "reports.csv").open(encoding="utf-8-sig", newline="") as file:
            assert [row["status"] for row in csv.DictReader(file)] == [report["status"] for report in reports]
        return reports

    return read


class Processes:
    """Starts processes with scripted models, and sees which of them have screened a photograph."""

    def __init__(self, folder):
        self.folder, self.log, self.started = folder, folder / "screened.log", []
        self.log.touch()

    def start(self, *arguments, **options):
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2]), "SCRIPTED_LOG": str(self.log)}
        options = {"cwd": self.folder, "env": environment, "stderr": subprocess.PIPE, "text": True} | options
        self.started.append(subprocess.Popen([sys.executable, *arguments], **options))
        return self.started[-1]

    def report(self, *arguments, **options):
        return self.start("-m", "tests.batch.scripted", "report", *arguments, **options)

    def screened_by(self, process):
        return self.log.read_text().split().count(str(process.pid))

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)


@pytest.fixture
def processes(tmp_path):
    processes = Processes(tmp_path)
    yield processes
    for process in processes.started:
        process.kill()
        process.wait()
