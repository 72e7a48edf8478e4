"""Does the 8-bit graph that users run decide as the torch models do?"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch

from cervix_models.data.sources import is_repeat
from cervix_models.evaluation.predictions import observe
from cervix_models.evaluation.readings import typed_rows, via_rows
from cervix_models.metrics.intervals import Figures, average, figure
from cervix_models.metrics.scores import auc
from cervix_models.networks.loading import load_backbone, load_head
from cervix_models.photos.photo import Photo
from cervix_models.preprocessing import WHOLE_FRAME, Box, crop_for
from cervix_models.runtime.contract import Numbers
from cervix_models.runtime.second_look import with_second_look
from cervix_models.screening.decisions import identify_camera, rate_quality
from cervix_models.screening.screener import Screener
from cervix_models.storage.model_folder import ModelFolder


def torch_screener(screener: Screener, folders: Mapping[str, ModelFolder]) -> Screener:
    """The same chain, with the encoder and its heads in eager float32."""
    backbone, config = load_backbone(folders["encoder"]), folders["encoder"].config
    heads = {stage: load_head(folder) for stage, folder in folders.items() if stage != "detector"}

    @torch.no_grad()
    def look(photo: Photo, box: Box, natural: bool) -> Numbers:
        features = backbone(torch.tensor(crop_for(photo.image, box, config)[None]), torch.tensor(natural))
        return {name: value[0].numpy() for head in heads.values() for name, value in head(features).items()}

    def read(photo: Photo, box: Box) -> Numbers:
        return with_second_look(look(photo, box, False), config, lambda: look(photo, WHOLE_FRAME, True))

    return Screener({**screener.stages, **dict.fromkeys(heads, read)}, screener.configs, screener.hashes)


def agreement_figures(screener: Screener, folders: Mapping[str, ModelFolder], seen: pd.DataFrame) -> Figures:
    seen = seen[~is_repeat(seen)]
    exact = observe(torch_screener(screener, folders), seen, "comparing with torch")
    same = _decisions(screener, seen) == _decisions(screener, exact)
    answered, read = seen.status == "ok", seen.result.notna()
    made = {"status": seen, "view": seen[answered], "camera": seen[answered], "type": seen[answered], "VIA": seen[read]}
    each = pd.concat([rows.assign(decision=name, same=same[name]) for name, rows in made.items()], ignore_index=True)
    typed, labelled = typed_rows(seen), via_rows(seen.assign(exact=exact.score))

    def auc_lost(part: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
        return auc(part.exact, part.abnormal, weights) - auc(part.score, part.abnormal, weights)

    accuracy_lost = typed_rows(exact).right.astype(int) - typed.right
    return {
        "torch_agreement": average("Same decision as the torch models", each, each.same, "decision"),
        "torch_auc_lost": figure("VIA AUC lost against the torch models", labelled, auc_lost, None),
        "torch_accuracy_lost": average("Type accuracy lost against the torch models", typed, accuracy_lost, None),
    }


def _decisions(screener: Screener, seen: pd.DataFrame) -> pd.DataFrame:
    def camera(numbers: Numbers) -> Any:
        device = identify_camera(numbers, screener.configs["device"])
        return device.cluster, device.familiar, device.via_validated

    views = seen.numbers.map(lambda numbers: rate_quality(numbers).stage)
    cameras = seen.numbers.map(camera)
    return pd.DataFrame(
        {"status": seen.status, "view": views, "camera": cameras, "type": seen.said_type, "VIA": seen.reading}
    )
