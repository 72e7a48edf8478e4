import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cervix_models import Screener
from cervix_models.cli import main
from cervix_models.publishing.figures import read_metrics
from cervix_models.screening.loading import open_folders


@pytest.fixture(scope="module")
def small_data(data, tmp_path_factory):
    """A few rows of each kind, copied outside the project."""
    small = tmp_path_factory.mktemp("data")
    kinds = {"cervix": ["source", "subset", "stage", "via", "split"], "not_cervix": ["split"]}
    for name, columns in kinds.items():
        rows = pd.read_csv(data / name / "metadata.csv")
        rows = rows.groupby(columns, dropna=False).head(1 if name == "cervix" else 3)
        for file in rows.filter(regex="file_name|_mask").stack().dropna():
            (small / name / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(data / name / file, small / name / file)
        rows.to_csv(small / name / "metadata.csv", index=False)
    shutil.copyfile(data / "model_labels.csv", small / "model_labels.csv")
    return small


def test_one_command_makes_a_release_whose_heads_can_be_trained_further(small_data, screener, tmp_path):
    models, options = (
        tmp_path / "models",
        ["--data", str(small_data), "--out", str(tmp_path / "models"), "--steps", "2"],
    )
    assert main(["release", *options]) == 0
    released = Screener.from_pretrained(models).hashes
    assert not set(released.values()) & set(screener.hashes.values())
    figures = read_metrics(open_folders(models))["via"]["figures"]
    assert {"auc_all", "auc_left_out", "auc_out_of_fold", "model_clear_negative"} <= figures.keys()
    card = (tmp_path / "model_cards/via.md").read_text("utf-8")
    assert released["via"] in card and all(figure["title"] in card for figure in figures.values())

    assert main(["train", "cervix_type", *options]) == 0
    further = Screener.from_pretrained(models).hashes
    assert [stage for stage, digest in further.items() if digest != released[stage]] == ["cervix_type"]
    assert not (models / "cervix-type/metrics.json").exists()


def test_a_failed_run_names_the_cause_and_leaves_no_model(small_data, tmp_path, capsys):
    assert main(["train", "gate", "--data", str(small_data / "cervix"), "--out", str(tmp_path / "models")]) == 2
    assert "lacks: pictures of other things" in capsys.readouterr().err
    assert not list(tmp_path.glob("**/*.safetensors"))


def test_kaggles_type_folders_are_enough_to_train_and_score_the_type(tmp_path, capsys):
    for index in range(24):
        (folder := tmp_path / f"data/Type_{index % 3 + 1}").mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(index).integers(0, 256, (12, 12, 3), np.uint8)
        Image.fromarray(pixels).resize((240, 240)).save(folder / f"{index}.jpg")
    data, models = ["--data", str(tmp_path / "data")], str(tmp_path / "models")
    assert main(["train", "type", *data, "--out", models, "--steps", "1"]) == 0
    assert main(["evaluate", *data, "--models", models]) == 0
    assert "Accuracy (refused included)" in capsys.readouterr().out
    assert main(["evaluate", *data, "--models", models, "--split", "validation"]) == 2
    assert "Give --out another folder" in capsys.readouterr().err
