import json
import os
import shutil
import tomllib

import numpy as np
import pytest
from huggingface_hub import ModelCard, RepoCard, SpaceCard
from packaging.requirements import Requirement
from safetensors.numpy import save_file

from cervix_models import CervixError
from cervix_models.base.stages import FOLDERS
from cervix_models.cli import main
from cervix_models.photos.reading import read_photo
from cervix_models.preprocessing import crop_for
from cervix_models.publishing import export
from cervix_models.publishing.bundle import adaptation_card
from cervix_models.publishing.figures import read_metrics
from cervix_models.runtime.sessions import Graph
from cervix_models.screening.loading import open_folders
from cervix_models.storage.model_folder import BASE, bundled_models, fingerprint, write_model
from cervix_models.storage.validation import stamp_validation
from tests.snippets import INT8_ERROR, ROOT, run_python


def test_an_export_and_its_bundle_read_photographs_with_no_network_and_no_base_model(workplace, screener):
    program = """
import json, sys
from cervix_models import Screener
from cervix_models.cli import main
assert main(["hub", "bundle", "stick/models", "--models", "exported"]) == 0
reports = [Screener.from_pretrained(folder)("photo.jpg").to_dict() for folder in ("exported", "stick/models")]
print(json.dumps([reports, "torch" in sys.modules]))
"""
    reports, imported_torch = run_python(program, workplace, CERVIX_CACHE=str(workplace / "cache"))
    assert reports == [screener("photo.jpg").to_dict()] * 2 and not imported_torch
    assert copies_of_the_base(workplace / "stick") == 1


def copies_of_the_base(folder):
    """Files as large as it, counting hard links once."""
    size = next(folder.rglob(BASE)).stat().st_size
    return len({path.stat().st_ino for path in folder.rglob("*") if path.stat().st_size > 0.9 * size})


def test_the_base_is_stored_once_and_once_more_as_a_graph(exported):
    assert copies_of_the_base(exported) == 2
    assert copies_of_the_base(exported / "via") == copies_of_the_base(exported / "space") == 1


def test_a_bundle_replaces_only_an_earlier_bundle(tmp_path, capsys):
    target = tmp_path / "bundle"
    assert main(["hub", "bundle", str(target)]) == main(["hub", "bundle", str(target)]) == 0
    assert fingerprint(open_folders(target).values()) == fingerprint(open_folders().values())
    (target / "via/notes.txt").write_text("mine")
    adapted = shutil.copytree(bundled_models(), tmp_path / "adapted", ignore=shutil.ignore_patterns("*.svg", "metr*"))
    for folder in (target, adapted, target / "via/notes.txt"):
        assert main(["hub", "bundle", str(folder)]) == 2
        assert "something other than a bundle" in capsys.readouterr().err
    with (target / "encoder" / BASE).open("r+b") as base:
        base.seek(-4, os.SEEK_END)
        base.write(b"oops")
    with pytest.raises(CervixError, match=f"{BASE} is damaged"):
        open_folders(target)["encoder"].carried_base()
    shutil.rmtree(target)


@pytest.mark.parametrize("name", [*FOLDERS.values(), "space"])
def test_the_weights_and_the_code_have_their_own_terms(name, exported):
    card = RepoCard.load(exported / name / "README.md")
    assert card.data["license"] == "other" and card.data["license_link"] == "LICENSE"
    for file, words in {"LICENSE": "non-commercial", "LICENSE-CODE": "AFFERO", "LICENSE-BASE": "Apache"}.items():
        assert f"]({file})" in card.text and words in (exported / name / file).read_text("utf-8")[:200]


def test_export_keeps_the_fingerprint_and_so_the_figures(exported):
    for folders in (open_folders(exported), open_folders(exported / "space/hub")):
        assert fingerprint(folders.values()) == fingerprint(open_folders().values())
    assert read_metrics(open_folders(exported)).keys() == FOLDERS.keys()


def test_the_onnx_graphs_give_the_apps_score(exported, screener, photograph):
    photo, config = read_photo(photograph), screener.configs["via"]
    numbers = screener.measure(photo)
    pixels = crop_for(photo.image, numbers["box"], config)[None]
    features = Graph(exported / "encoder/onnx/backbone.onnx")(pixels=pixels) | {"pixels": pixels}
    for graph, name in (("via/onnx/head", "via_score"), ("encoder/onnx/gate", "cervix_probability")):
        assert Graph(exported / f"{graph}.onnx")(**features)[name][0] == pytest.approx(numbers[name], abs=INT8_ERROR)


def test_the_same_weights_give_the_same_file(tmp_path):
    files = set()
    for _ in range(12):
        write_model(tmp_path / "model", {}, {"head.weight": np.ones(3, np.float16)})
        files.add((tmp_path / "model/model.safetensors").read_bytes())
    assert len(files) == 1


@pytest.mark.parametrize("name", ["via", "space"])
def test_a_folder_of_something_else_is_not_overwritten(name, tmp_path, capsys):
    (tmp_path / name).mkdir()
    (tmp_path / name / "config.json").write_text("mine")
    assert main(["hub", "export", str(tmp_path)]) == 2
    assert "not an earlier export" in capsys.readouterr().err
    assert [path.name for path in tmp_path.rglob("*")] == [name, "config.json"]


def test_other_weights_go_without_stale_figures_or_stray_files(workplace):
    models, target = shutil.copytree(bundled_models(), workplace / "adapted"), workplace / "out"
    config = json.loads((models / "via/config.json").read_bytes())
    config["thresholds"]["negative"] = 0.123
    (models / "via/config.json").write_text(json.dumps(config))
    stamp_validation(open_folders(models))
    (models / "README.md").write_text("# cervix-models, adapted to Our own camera\n")
    strays = ["photo.jpg", "clinic.db", ".env", "token", "notes.py", "patient.svg"]
    for name in strays:
        (models / "via" / name).write_text("private")
    (target / "via/onnx").mkdir(parents=True)
    for name in (export.marker("via"), "metrics.json", "roc.svg", "notes.txt", "onnx/backbone.onnx"):
        (target / "via" / name).write_text("earlier")

    written = export.export(target, str(models))

    sent = {file.rpartition("/")[2] for files in written.values() for file in files}
    assert sent.isdisjoint([*strays, *export.MEASURED, "notes.txt"])
    assert (target / "via/notes.txt").exists() and not (target / "via/metrics.json").exists()
    assert not (target / "via/onnx/backbone.onnx").exists()
    card = ModelCard.load(target / "via/README.md")
    assert not card.data.eval_results and "n=" not in card.text
    assert all(words in card.text for words in ("0.123", "not the released weights", "Our own camera"))
    again = open_folders(target)
    assert "Our own camera" in adaptation_card(again)  # for publishing or bundling from this export
    again["via"].config["thresholds"]["positive"] = 0.9
    assert not adaptation_card(again)


def test_a_fine_tuned_model_is_not_overwritten(tmp_path, capsys):
    (tmp_path / "via").mkdir()
    (tmp_path / "via" / export.marker("via")).touch()
    save_file({"head.weight": np.ones(3)}, tmp_path / "via/model.safetensors", {"format": "pt"})
    assert main(["hub", "export", str(tmp_path)]) == 2
    assert "fine-tuned" in capsys.readouterr().err and not (tmp_path / "encoder").exists()


@pytest.mark.parametrize("name", [".env", "README.md", "via/README.md", "via/.notes", "encoder/via/config.json"])
def test_a_bundle_deletes_no_file_of_the_users(name, tmp_path, capsys):
    for file in ("LICENSE-BASE", name):
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_text("mine")
    assert main(["hub", "bundle", str(tmp_path)]) == 2
    assert name in capsys.readouterr().err and (tmp_path / name).read_text() == "mine"


def test_the_space_installs_what_the_package_does(exported):
    lines = (exported / "space/requirements.txt").read_text("utf-8").splitlines()
    required = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    assert sorted(line for line in lines if not line.startswith("#")) == sorted(required)
    card = SpaceCard.load(exported / "space/README.md").data
    gradio = next(each for each in map(Requirement, required) if each.name == "gradio")
    assert card.sdk_version.count(".") == 2 and card.sdk_version in gradio.specifier
    assert card.python_version == "3.11"


def test_importing_the_models_registers_them(tmp_path):
    program = """
import json
import cervix_models.models
from transformers import AutoConfig
print(json.dumps(type(AutoConfig.for_model("cervix_via")).__name__))
"""
    assert run_python(program, tmp_path) == "CervixViaConfig"
