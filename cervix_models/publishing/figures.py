"""The figures of metrics.json, as Markdown tables and as a card's `model-index`."""

import json
import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult

from cervix_models.base.errors import CervixError
from cervix_models.base.stages import FOLDERS
from cervix_models.data.sources import SOURCES
from cervix_models.storage.model_folder import ModelFolder, fingerprint

Figures = Mapping[str, Mapping[str, Any]]

PLOTS = {"confusion.svg": "Confusion matrix", "roc.svg": "ROC curves", "calibration.svg": "Calibration"}
GROUP_NAMES = {"all": "All"} | {name: source.title for name, source in SOURCES.items()}


def read_metrics(folders: Mapping[str, ModelFolder]) -> dict[str, dict[str, Any]]:
    """Each stage's metrics.json, unless it has none or was measured on other models. Every figure scores the chain."""
    identity = fingerprint(folders.values())
    found = {stage: _read(path) for stage, each in folders.items() if (path := each.path / "metrics.json").exists()}
    stale = [stage for stage, metrics in found.items() if metrics.get("models") != identity]
    if stale:
        logging.getLogger("cervix_models").warning(
            "The figures of %s belong to other weights and are left out. To measure these, run `cervix evaluate`.",
            ", ".join(FOLDERS[stage] for stage in stale),
        )
    return {stage: metrics for stage, metrics in found.items() if stage not in stale}


def _read(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise CervixError(f"{path} is damaged. Delete it, or write it again with `cervix evaluate`.") from error


def figure_table(figures: Figures, keys: Iterable[str], groups: Iterable[str] | None = None) -> str:
    """A row for each of `keys` that was measured, and a column for each group (by default, all that they have).

    A cell holds the value, its 95% interval, and the number of women behind it. No rows give an empty string.
    """
    rows = [figures[key] for key in keys if key in figures]
    if not rows:
        return ""
    columns = list(groups or dict.fromkeys(group for row in rows for group in row["groups"]))
    lines = [
        ["Figure", *(GROUP_NAMES.get(group, group.replace("_", " ")) for group in columns)],
        ["---"] * (1 + len(columns)),
        *([_title(row), *(_cell(row["groups"].get(group)) for group in columns)] for row in rows),
    ]
    return "\n".join("| " + " | ".join(escaped(cell) for cell in line) + " |" for line in lines)


def _title(figure: Mapping[str, Any]) -> str:
    if "count" not in figure:
        return figure["title"]
    return f"{figure['title']} ({figure['count']} of {figure['groups']['all']['photographs']} photographs)"


def _cell(estimate: Mapping[str, Any] | None) -> str:
    if estimate is None:
        return ""
    return f"{estimate['value']:.3f} ({estimate['low']:.3f} to {estimate['high']:.3f}), n={estimate['women']}"


def escaped(text: str) -> str:
    """Text as one table cell: groups and cameras are named by users."""
    return " ".join(text.split()).replace("|", "\\|").replace("<", "&lt;").replace("[", "\\[")


def eval_results(metrics: Mapping[str, Any], keys: Iterable[str], task: str) -> list[EvalResult]:
    figures = metrics.get("figures", {})
    return [
        EvalResult(
            task_type=task,
            dataset_type="imagefolder",
            dataset_name="All sources" if group == "all" else GROUP_NAMES.get(group, group),
            dataset_config=group,
            dataset_split=metrics["split"],
            metric_type=key,
            metric_name=figures[key]["title"],
            metric_value=float(estimate["value"]),
        )
        for key in keys
        if key in figures
        for group, estimate in figures[key]["groups"].items()
    ]
