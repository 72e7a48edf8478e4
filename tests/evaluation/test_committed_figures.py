import json

import pytest

from cervix_models.base.stages import FOLDERS
from cervix_models.evaluation.run import evaluate
from cervix_models.storage.model_folder import bundled_models


def test_the_committed_weights_reproduce_their_metrics(data, tmp_path):
    evaluate(data, bundled_models(), tmp_path, quick=True)
    for name in FOLDERS.values():
        fresh, committed = (
            json.loads((root / name / "metrics.json").read_bytes()) for root in (tmp_path, bundled_models())
        )
        assert (fresh["models"], fresh["split"]) == (committed["models"], committed["split"])
        assert fresh["figures"]
        for key, figure in fresh["figures"].items():
            now, then = figure["groups"]["all"], committed["figures"][key]["groups"]["all"]
            # Another processor may round one borderline photograph the other way.
            assert now["value"] == pytest.approx(then["value"], abs=max(0.005, 1 / then["women"])), f"{name}: {key}"
    assert {path.name for path in (tmp_path / "via").glob("*.svg")} == {"confusion.svg", "roc.svg", "calibration.svg"}
