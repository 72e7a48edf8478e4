from pathlib import Path

import pytest

from cervix_models import CervixError
from cervix_models.cli import main
from cervix_models.storage.locating import find_folder, find_stage


@pytest.fixture(autouse=True)
def asked(tmp_path, monkeypatch):
    """The repositories that were looked up on the Hub, from a working folder that holds runs/."""
    (tmp_path / "runs").mkdir()
    monkeypatch.chdir(tmp_path)
    asked = []
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda name, **_: asked.append(name) or "snapshot")
    return asked


def test_python_keeps_the_hubs_convention(asked):
    find_folder("clinic", "via"), find_folder("hf://runs", "via")
    find_stage("clinic/mine", {}), find_stage("hf://runs/mine", {})
    assert asked == ["clinic/via", "runs/via", "clinic/mine", "runs/mine"]
    assert find_folder("runs", "via") == Path("runs/via") and len(asked) == 4


@pytest.mark.parametrize("name", [Path("clinic/via"), "runs/via", "./clinic/via"])
def test_a_path_is_never_looked_up(name, asked):
    with pytest.raises(CervixError, match="There is no folder"):
        find_stage(name, {})
    assert not asked


def test_the_command_line_asks_the_hub_only_when_told_to(asked, capsys):
    assert main(["app", "--models", "mymodels"]) == 2
    assert "There is no folder mymodels" in capsys.readouterr().err and not asked
    main(["app", "--models", "hf://mymodels"])
    assert asked == ["mymodels/blur-detector"]


def test_one_model_is_not_taken_for_a_folder_of_them():
    with pytest.raises(CervixError, match="holds one model"):
        find_folder(find_folder(None, "via"), "detector")
