"""The card of an adapted model folder. It names no file and no patient."""

import re
from collections.abc import Mapping, Sequence

from cervix_models.adapting.card_file import TITLE
from cervix_models.adapting.trials import TypeTrial, ViaTrial
from cervix_models.adapting.verdict import CHANGES, shortfall
from cervix_models.metrics.bar import SENSITIVITY_BAR, SENSITIVITY_BOUND, USEFULNESS_BAR
from cervix_models.metrics.intervals import Figures
from cervix_models.report.types import NOTICE

_CELL = "{value:.2f} ({low:.2f} to {high:.2f})"
_HEADINGS = {"nothing": "Before", "threshold": "Own threshold", "head": "Refitted"}


def write_card(
    cameras: Sequence[Mapping],
    trials: Sequence[ViaTrial],
    chosen: ViaTrial,
    typed: TypeTrial | None,
    unused: Mapping[str, int],
    origin: Mapping[str, str],
    has_record: bool,
    recognised: float,
) -> str:
    """The new camera is the last of `cameras`."""
    counts, tally = chosen.figures["auc"]["groups"]["all"], chosen.tally
    verdict = (
        "**This camera is validated for VIA:** its photographs can get a negative result."
        if cameras[-1]["via_validated"]
        else f"**This camera is not validated for VIA:** a negative reading stays indeterminate. {shortfall(tally)}"
    )
    others = [_plain(camera["name"]) for camera in cameras[:-1] if camera["via_validated"]]
    lines = [
        f"{TITLE} {_plain(cameras[-1]['name'])}",
        f"{NOTICE} The weights are for non-commercial research.",
        verdict,
        f"Other validated cameras: {'; '.join(others) or 'none'}.",
        f"The bar: in cross-validation, at least {SENSITIVITY_BAR:.0%} of abnormal women are not read as negative, "
        f"with a one-sided 95% lower bound of {SENSITIVITY_BOUND:.0%}, and at least {USEFULNESS_BAR:.0%} of normal "
        f"women are. Here those are {tally.sensitivity:.1%}, {tally.sensitivity_bound:.1%} and {tally.usefulness:.1%}.",
        f"Fitted to {counts['photographs']} photographs of {counts['women']} women, with the clinic's own labels. "
        f"Not used: {', '.join(f'{count} ({cause})' for cause, count in unused.items()) or 'none'}.",
        f"{recognised:.0%} of these photographs are recognised as this camera's. An unfamiliar one is never negative.",
        "## VIA",
        f"The camera is read with {CHANGES[chosen.change]}.",
        *(
            f"With {CHANGES[trial.change]}{' (refused)' * (trial is not chosen)}, {' and '.join(trial.harms)}."
            for trial in trials
            if trial.harms
        ),
        _table({_HEADINGS[trial.change]: trial.figures for trial in trials}),
    ]
    if len(trials) < len(CHANGES):
        lines += ["No head was refitted, since that would end an earlier camera's validation."]
    if typed:
        why = f"refused: {typed.harms[0]}. Collect more women of type 3" if typed.harms else "no better"
        outcome = "The refitted head is used." if typed.layer else f"The old head is kept. The refit was {why}."
        lines += ["## Cervix type", outcome, _table({"Before": typed.before, "Refitted": typed.after})]
    lines += [
        "## Limits",
        "Figures are from five folds split by woman, with 95% intervals. They measure agreement with the clinic's "
        "labels, not with biopsies, and hold for this camera, light and mix of women only. "
        "Another camera's photographs can pass for this one's, so adapt to each camera before you use it. "
        "The score of suspected cancer, the findings and the outlines are unchanged."
        + ("" if has_record else " The VIA model has no record of its training photographs, to check these by."),
        f"Adapted from: {', '.join(f'{stage} `{digest}`' for stage, digest in origin.items())}.",
    ]
    return "\n\n".join(lines) + "\n"


def _plain(name: str) -> str:
    return re.sub(r"([\\`*_<>\[\]&#!|])", r"\\\1", name)


def _table(columns: Mapping[str, Figures]) -> str:
    def line(name: str, title: str) -> str:
        cells = (_CELL.format(**each[name]["groups"]["all"]) for each in columns.values())
        return f"| {title} | {' | '.join(cells)} |"

    rows = [line(name, figure["title"]) for name, figure in columns["Before"].items()]
    return "\n".join([f"| | {' | '.join(columns)} |", "|---" * (len(columns) + 1) + "|", *rows])
