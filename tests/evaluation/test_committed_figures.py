import json
import shutil

import numpy as np

from cervix_models import Screener
from cervix_models.base.stages import FOLDERS
from cervix_models.data.rows import cervix_rows
from cervix_models.data.targets import via_class
from cervix_models.evaluation.predictions import observe
from cervix_models.evaluation.readings import reading_figures, via_rows
from cervix_models.evaluation.run import evaluate
from cervix_models.storage.model_folder import ModelFolder, bundled_models, write_model


def metrics(models, name):
    return json.loads((models / name / "metrics.json").read_bytes())


def moved(fresh, committed):
    """The figures that differ by more than another processor explains.

    Its 8-bit products round differently, which tips a few borderline photographs. That moves a figure much less than
    drawing other women would, so the bar is a third of the figure's own interval, or two women.
    """

    def differs(now, then):
        return abs(now["value"] - then["value"]) > max((then["high"] - then["low"]) / 3, 2 / then["women"], 0.005)

    return [key for key, each in fresh.items() if differs(each["groups"]["all"], committed[key]["groups"]["all"])]


def test_the_committed_weights_reproduce_their_metrics(data, tmp_path):
    evaluate(data, bundled_models(), tmp_path, quick=True)
    for name in FOLDERS.values():
        fresh, committed = metrics(tmp_path, name), metrics(bundled_models(), name)
        assert (fresh["models"], fresh["split"]) == (committed["models"], committed["split"])
        assert fresh["figures"] and not moved(fresh["figures"], committed["figures"]), name
    assert {path.name for path in (tmp_path / "via").glob("*.svg")} == {"confusion.svg", "roc.svg", "calibration.svg"}


def test_wrong_weights_do_not(data, tmp_path):
    shutil.copytree(bundled_models(), tmp_path / "models")
    via = ModelFolder(tmp_path / "models/via", "via")
    value = via.tensors["head.pool.value.weight"].copy()
    value[: len(value) // 2] = np.roll(value[: len(value) // 2], 1, 1)  # half of the committee
    write_model(via.path, via.config, via.tensors | {"head.pool.value.weight": value})
    rows = cervix_rows(data).query("split == 'test'")
    seen = observe(Screener.from_pretrained(tmp_path / "models"), rows[via_class(rows) >= 0])
    assert moved(reading_figures(via_rows(seen), "_all", ""), metrics(bundled_models(), "via")["figures"])
