"""Score the rows that the models learnt from, each woman by the committee members that never saw her."""

from collections.abc import Mapping
from copy import copy

import numpy as np
import pandas as pd

from cervix_models.data.cleaning import readable
from cervix_models.data.model_labels import model_reading
from cervix_models.data.rows import FOLDS, rows_hash
from cervix_models.data.sources import screening_views
from cervix_models.evaluation.before_reading import focus_figures, gate_figures
from cervix_models.evaluation.model_labelled import model_labelled_figures
from cervix_models.evaluation.predictions import observe
from cervix_models.evaluation.readings import cancer_figures, reading_figures, type_figures, via_rows
from cervix_models.metrics.intervals import Figures
from cervix_models.runtime.encoding import EncoderPass
from cervix_models.screening.screener import Screener
from cervix_models.storage.model_folder import ModelFolder


def fold_screeners(screener: Screener, folders: Mapping[str, ModelFolder], rows: pd.DataFrame) -> list[Screener]:
    """One for each fold, or none if no committee learnt from these rows."""
    heads = [folder for folder in folders.values() if folder.reads_encoder]
    taught = [head for head in heads if "members" in head.config and head.config.get("learnt_from") == rows_hash(rows)]

    def alone(head: ModelFolder, member: int) -> ModelFolder:
        says = head.select(lambda name: name.endswith(".say") and head in taught)
        head = copy(head)
        head.tensors = head.tensors | {name: np.eye(FOLDS, dtype=say.dtype)[member] for name, say in says.items()}
        return head

    def chain(member: int) -> Screener:
        network = EncoderPass(folders["encoder"], [alone(head, member) for head in heads])
        stages = dict(screener.stages) | {head.stage: network for head in heads}
        return Screener(stages, screener.configs, screener.hashes)

    return [chain(member) for member in range(FOLDS)] if taught else []


def out_of_fold_figures(by_fold: list[Screener], rows: pd.DataFrame, others: pd.DataFrame) -> dict[str, Figures]:
    """By stage, over the training and validation rows: five times as many women as the test rows hold."""
    rows = rows[rows.index.isin(screening_views(rows).index) | model_reading(rows).notna()]
    seen, things = (observe(by_fold, readable(part[part.split != "test"]), "out of fold") for part in (rows, others))
    gate, typed = gate_figures(seen, things), type_figures(seen)
    figures = {
        "detector": focus_figures(seen),
        "encoder": {name: gate[name] for name in ("others_refused", "cervices_lost")},
        "cervix_type": {name: typed[name] for name in ("accuracy", "log_loss")},
        "via": reading_figures(via_rows(seen), "", "refused included") | model_labelled_figures(seen),
    }
    figures["via"] |= cancer_figures(seen)
    return {
        stage: {f"{name}_out_of_fold": one | {"title": f"Out of fold: {one['title']}"} for name, one in each.items()}
        for stage, each in figures.items()
    }
