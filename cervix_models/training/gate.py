"""Train the gate: is it a cervix, which stain, and the signs of a poor photograph. Bars are set out of fold."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from scipy.special import expit, logit
from torch import Tensor

from cervix_models.base.stages import STAINS
from cervix_models.data.drawings import drawn_rows
from cervix_models.data.model_labels import READABLE, UNREADABLE
from cervix_models.data.sources import is_repeat, is_stained, screening_views
from cervix_models.data.targets import via_class, woman_via
from cervix_models.metrics.calibration import fit_platt
from cervix_models.networks.gates import CHANCES, Gate
from cervix_models.networks.losses import chance_loss
from cervix_models.training.committees import fit_committee, out_of_fold, shares
from cervix_models.training.gate_probes import fit_probes
from cervix_models.training.loop import Run
from cervix_models.training.second_look import DOUBTED, cervix_chances, fit_second_look
from cervix_models.training.views import copies
from cervix_models.training.workbench import Workbench

COPIED = 350  # photographs that get a blurred copy, and again a swapped one
VIEWS_OF_A_KIND = 350  # a kind with few pictures gets more copies of each, and more weight
# Each bar is passed by this share of good photographs: for `cervix` in every source, else in that with most bad ones.
PASSED = {"cervix": 0.985, "unreadable": 0.958, "hidden": 0.965, "no_acid": 0.97}
SPOILT_PASSED = 0.98
STRICTEST = 0.75  # leaves room for cameras that training never saw


def train_gate(bench: Workbench, gate: Gate, run: Run) -> dict[str, Any]:
    rows = with_signs(bench.rows)
    with tempfile.TemporaryDirectory() as scratch:
        others = pd.concat([drawn := drawn_rows(Path(scratch), bench.seed), bench.others[drawn.columns]])
        lessons = gate_lessons(rows, others.reset_index(drop=True).assign(cervix=0, swapped=0), bench.seed)
        fit_committee(gate.pool, bench.views, lessons, list(CHANCES), _loss, run, Gate.context)
        fit_probes(gate, bench.views, lessons)
        fit_second_look(gate, bench.views, rows, others)
    if (rows.hidden == 1).any():
        shorter = replace(run.of("hiding"), steps=run.steps // 2 + 1)
        fit_committee(gate.hiding, bench.views, hiding_lessons(rows, lessons), ["hidden"], chance_loss, shorter)
    return {"thresholds": _bars(bench, gate, rows[~is_repeat(rows) | rows.hidden.notna()])}


def with_signs(rows: pd.DataFrame) -> pd.DataFrame:
    """A column for each of the gate's outputs, with NaN where it is not labelled."""
    stage, judged = rows.stage.astype(object), rows.model_adequate + rows.model_obscured == 1
    # Only a source that has both kinds of view can teach the acid, and not its own look.
    paired = rows.source.isin(rows.source[stage == "native"])
    stains = {**dict.fromkeys(["native", "acetic"], 0), **{name: code for code, name in enumerate(STAINS)}}
    return rows.assign(
        cervix=1,
        swapped=0,
        stain=stage.map(stains).fillna(judged.map({True: 0})),
        unreadable=(rows.model_focus - READABLE).clip(0),
        hidden=rows.model_obscured.where(judged & ~(rows.model_focus > READABLE)),
        blood=rows.model_blood.where(judged),
        mucus=rows.model_mucus.where(judged),
        no_acid=stage.map({"native": 1, "acetic": 0}).where(paired),
    )


def gate_lessons(rows: pd.DataFrame, others: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Cervices and other things both get blurred and restyled copies, so that neither look can decide."""

    def evenly(part: pd.DataFrame, by: str, total: float) -> pd.Series:
        return shares(part, total, part.groupby(by, dropna=False).path.transform("size") ** -0.6)

    def some(part: pd.DataFrame, by: str, count: int) -> pd.DataFrame:
        each = count // max(part[by].nunique(), 1)
        return part.sample(frac=1, random_state=seed).groupby(by).head(each)

    labelled = rows[~is_repeat(rows) | rows.hidden.notna() | rows.greenish.astype(bool) & rows.stain.notna()]
    judged, hidden, paired = rows[rows.unreadable.notna()], rows[rows.hidden >= 0.5], rows[rows.no_acid.notna()]
    sampled = some(rows[~is_repeat(rows)], "source", COPIED)
    unstained = sampled[~is_stained(sampled)]
    anything = {"path": sampled.path, "patient": sampled.patient, "cervix": 1, "swapped": 0, "stain": sampled.stain}
    restyled, spoilt = labelled[~is_repeat(labelled)], some(others, "kind", COPIED // 2)
    read = rows[via_class(rows) >= 0]  # few, and the ones that show disease
    cancers = rows[woman_via(rows) == 2]  # they look least like a cervix, and matter most
    framed = restyled[["path", "patient", "source", "cervix"]]
    lessons = [
        copies(framed, evenly(framed, "source", 0.4), whole=1),
        copies(others, evenly(others, "kind", 0.25), whole=1),
        copies(cancers[framed.columns], shares(cancers, 0.15), plain=1, whole=1, turned=3, restyled=4),
        copies(labelled, evenly(labelled, "source", 0.6), plain=1),
        copies(restyled.drop(columns="unreadable"), evenly(restyled, "source", 0.5), restyled=1),
        copies(read.drop(columns="unreadable"), evenly(read, "source", 0.3), restyled=8, softened=4),
        copies(judged, shares(judged, 0.5, 1 + 2 * judged.unreadable), plain=1, turned=1),
        copies(hidden.drop(columns="unreadable"), shares(hidden, 0.25), plain=1, turned=2, restyled=3),
        copies(paired.drop(columns="unreadable"), shares(paired, 0.3), plain=1, restyled=2, softened=1),
        copies(pd.DataFrame(anything).assign(unreadable=1), shares(sampled, 0.1), blurred=1),
        copies(unstained[["path", "patient", "cervix"]].assign(swapped=1), shares(unstained, 0.1), swapped=1),
        copies(spoilt, shares(spoilt, 0.05), blurred=1),
    ]
    for _, kind in others.groupby("kind"):
        count = min(max(VIEWS_OF_A_KIND // len(kind) - 1, 1), 16)
        lessons.append(
            copies(
                kind,
                shares(kind, 0.7 * (1 + count / 8) / others.kind.nunique()),
                plain=1,
                restyled=count,
                elsewhere=count - 1,
            )
        )
    return pd.concat(lessons, ignore_index=True)


def hiding_lessons(rows: pd.DataFrame, lessons: pd.DataFrame) -> pd.DataFrame:
    """The gate's labelled views, and half as much again of painted ones."""
    real = lessons[lessons.hidden.notna()]
    open_os = rows[rows.os_x0.notna() & (rows.hidden == 0) & ~is_repeat(rows)]
    return pd.concat(
        [
            real.assign(weight=real.weight / real.weight.sum()),
            copies(open_os.assign(hidden=1), shares(open_os, 0.3), covered=1),
            copies(open_os, shares(open_os, 0.2), bordered=1),
        ]
    )


def _loss(logits: Tensor, targets: Tensor) -> Tensor:
    return chance_loss(logits, targets) + 2 * chance_loss(logits[:, :1], targets[:, :1])  # `cervix` matters most


def _bars(bench: Workbench, gate: Gate, rows: pd.DataFrame) -> dict[str, float]:
    """A sign with no example in the data gets no bar, and is never acted on."""
    numbers = out_of_fold(gate, bench.views, copies(rows, plain=1))
    said = pd.DataFrame({name: numbers[f"{name}_probability"] for name in CHANCES}, rows.index).clip(1e-7, 1 - 1e-7)
    said["cervix"] = cervix_chances(gate, bench.views, copies(rows, plain=1))
    sure = rows.model_focus.le(READABLE) | rows.model_focus.eq(UNREADABLE)
    if rows.unreadable[sure].nunique() == 2:
        slope, offset = fit_platt(logit(said.unreadable[sure].to_numpy()), rows.unreadable[sure].to_numpy())
        place = CHANCES.index("unreadable")
        gate.calibration.slope[place], gate.calibration.offset[place] = slope, offset
        said["unreadable"] = expit(slope * logit(said.unreadable) + offset)

    def by_source(name: str, good: pd.Series, share: float) -> pd.Series:
        return said[name][good].groupby(rows.source).quantile(share)

    def most_often(name: str) -> pd.Series:
        return rows.source[rows[name] == 1].mode()

    sharp = rows.index.isin(screening_views(rows).index) & ~(rows.model_focus > READABLE)
    cervix = min(by_source("cervix", sharp if sharp.any() else rows.cervix == 1, 1 - PASSED["cervix"]).min(), STRICTEST)
    blurred = copies(rows.sample(min(len(rows), COPIED // 3), random_state=0), blurred=1)
    spoilt = min(cervix_chances(gate, bench.views, blurred).quantile(1 - SPOILT_PASSED), cervix)
    bars: Mapping[str, Any] = {
        name: by_source(name, (rows[name] == 0) & rows.source.isin(most_often(name)), share).max()
        for name, share in PASSED.items()
        if name != "cervix" and (rows[name] == 0).any() and (rows[name] == 1).any()
    }
    fixed = {"second_look": DOUBTED, "swapped": 0.5}
    return {name: float(bar) for name, bar in {"cervix": cervix, "spoilt_cervix": spoilt, **fixed, **bars}.items()}
