"""SHAP values: how far each feature moved one photograph's score from that of typical training photographs."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cervix_models.base.errors import CervixError
from cervix_models.papers.ivanet.stage import prepare
from cervix_models.photos.photo import PhotoSource
from cervix_models.photos.reading import read_photo
from cervix_models.runtime.published_method import StandIn
from cervix_models.screening.screener import Screener

ORDERS = 16  # for each background row, and each is also walked backwards


def shap_values(graph: Callable[..., Mapping[str, Any]], features: np.ndarray, config: Mapping[str, Any]) -> np.ndarray:
    """One for each of `kept_features`. They add up to the score less the background's mean score.

    Features are switched from a background row's values to the photograph's in random orders, and each is credited with
    the change that it makes. shap's own samplers would use numpy's global generator, which threads share.
    """
    kept = [config["features"].index(name) for name in config["kept_features"]]
    rng, steps = np.random.default_rng(0), np.arange(len(kept) + 1)
    credits = []
    for background in np.array(config["shap_background"], np.float32):
        turns = rng.permuted(np.tile(steps[:-1], (ORDERS, 1)), axis=1)
        turns = np.vstack([turns, len(kept) - 1 - turns])
        mixed = np.tile(features, (len(turns), len(steps), 1))
        mixed[..., kept] = np.where(turns[:, None] < steps[:, None], features[kept], background)
        scores = graph(features=mixed.reshape(-1, len(features)))["via_score"].reshape(len(turns), -1)
        credits.append(np.take_along_axis(np.diff(scores.astype(float)), turns, 1).mean(0))
    return np.average(credits, 0, config["shap_weights"])


@dataclass(frozen=True)
class Explanation:
    score: float  # the report's `via.score`
    baseline: float  # the score less every SHAP value
    shap: dict[str, float]  # by feature, strongest first; positive pushes towards abnormal
    features: dict[str, float]  # all 75, as measured


class Explainer:
    """Explains the scores of the model that `cervix paper ivanet` saved in `folder`."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.screener = Screener.from_pretrained(via=folder)
        stage = self.screener.stages["via"]
        if not isinstance(stage, StandIn):
            raise CervixError(f"{folder} holds another model. Give a folder that `cervix paper ivanet` wrote.")
        self.config, self.graph = stage.config, stage.network

    def __call__(self, source: PhotoSource) -> Explanation:
        """Raises `CervixError` for a photograph that gets no VIA reading."""
        report = self.screener(source)
        if report.via is None or report.cervix is None:
            raise CervixError(f"There is no score to explain. {report.next_step}")
        features = prepare(read_photo(source), report.cervix.box, self.config)["features"][0]
        values = shap_values(self.graph, features, self.config).tolist()
        shap = sorted(zip(self.config["kept_features"], values, strict=True), key=lambda pair: -abs(pair[1]))
        measured = dict(zip(self.config["features"], features.tolist(), strict=True))
        return Explanation(report.via.score, report.via.score - sum(values), dict(shap), measured)
