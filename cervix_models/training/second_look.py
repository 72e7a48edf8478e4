"""Teach the gate's second look: whole frames in their natural colours."""

import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression

from cervix_models.data.sources import is_repeat, is_stained
from cervix_models.data.targets import woman_via
from cervix_models.networks.gates import Gate
from cervix_models.runtime.second_look import FRAME, both_looks
from cervix_models.training.committees import out_of_fold
from cervix_models.training.gate_probes import member_probes
from cervix_models.training.views import Views, copies, stacked

DOUBTED = 0.9997  # about one cervix in twenty is doubted this much, and takes twice as long
COPIES_OF_A_GROUP = 500  # a source or kind with few pictures gets more copies of each
SPOILT = 0.15  # the share of pictures that get a blurred copy, and of unstained cervices that get a swapped one


@torch.no_grad()
def fit_second_look(gate: Gate, views: Views, rows: pd.DataFrame, others: pd.DataFrame) -> None:
    lessons = frame_lessons(rows[~is_repeat(rows)], others, views.seed)
    inputs = torch.cat([Gate.overview(stacked([view])) for view in views.once(lessons)]).numpy()
    slopes, offsets = member_probes(LogisticRegression(C=0.05, max_iter=300), inputs, lessons, "cervix")
    gate.frame.weight.copy_(slopes[:, 0])
    gate.frame.bias.copy_(offsets[:, 0])


def frame_lessons(rows: pd.DataFrame, others: pd.DataFrame, seed: int) -> pd.DataFrame:
    """A spoilt photograph of a cervix is still one, so that it gets advice on a retake."""
    cancer = woman_via(rows) == 2  # they look least like a cervix, and matter most
    cervices = rows[["path", "patient"]].assign(cervix=1, group=rows.source, cancer=cancer, stained=is_stained(rows))
    things = others[["path", "patient"]].assign(cervix=0, group=others.kind, cancer=False)
    pictures = pd.concat([cervices, things], ignore_index=True)
    size = pictures.groupby("group", dropna=False).path.transform("size")
    weight = size**-0.7 * (1 + 2 * pictures.cancer)
    counts = (COPIES_OF_A_GROUP // size).clip(1 + 3 * pictures.cancer, 24)
    lessons = [
        copies(pictures, weight, whole=1),
        *(copies(part, weight, restyled=count) for count, part in pictures.groupby(counts)),
        copies(pictures.sample(frac=SPOILT, random_state=seed), weight / 2, blurred=1),
        copies(pictures[pictures.stained.eq(False)].sample(frac=SPOILT, random_state=seed), weight / 2, swapped=1),
    ]
    return pd.concat(lessons, ignore_index=True).assign(natural=True)


def cervix_chances(gate: Gate, views: Views, lessons: pd.DataFrame) -> pd.Series:
    """Out of fold, and after the second look, for rows of `Views`."""
    chances = pd.Series(out_of_fold(gate, views, lessons)["cervix_probability"], lessons.index)
    if (doubted := chances < DOUBTED).any():
        frames = lessons[doubted].replace({"change": {"plain": "whole"}}).assign(natural=True)
        chances[doubted] = both_looks(chances[doubted], out_of_fold(gate, views, frames)[FRAME])
    return chances
