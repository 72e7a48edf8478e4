"""An entry for a folder of models, or for one saved method. Each stage runs alone, as the app would run it."""

import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from cervix_models.base.stages import METHODS
from cervix_models.benchmarking.entries import Entry
from cervix_models.benchmarking.tasks import TASKS
from cervix_models.data.rows import photographs
from cervix_models.papers.measures import Shown
from cervix_models.papers.saving import read_record
from cervix_models.runtime.contract import Stage
from cervix_models.runtime.cores import map_on_cores
from cervix_models.runtime.encoding import EncoderPass
from cervix_models.runtime.published_method import open_stand_in
from cervix_models.screening.loading import open_detector, open_folder, open_folders
from cervix_models.storage.model_folder import ModelFolder, encoder_for, fingerprint


def folder_entry(test: pd.DataFrame, source: Path | None, tasks: Collection[str]) -> Entry:
    """A saved method enters its own task alone, on the bundled detector's boxes."""
    record = read_record(source) if source else {}
    folders = open_folders(None if record else source, or_method=True)
    scored, commands = dict(folders), []
    if source and record:
        stage = METHODS[record["method"]]
        scored, commands = {stage: open_folder(source, stage, or_method=True)}, [_paper_command(record)]
    detector = _stage(folders["detector"], folders)
    entered = [task for task in tasks if task in scored and len(TASKS[task].rows(test))]
    seen = {task: _observe(task, scored[task], folders, detector, test) for task in entered}
    milliseconds: dict[str, Any] = {task: round(1000 * each.pop("seconds").median(), 1) for task, each in seen.items()}
    results = pd.concat(seen.values(), axis=1) if seen else pd.DataFrame()
    return Entry(results, milliseconds, commands, models=fingerprint(scored.values()))


def _stage(folder: ModelFolder, folders: Mapping[str, ModelFolder]) -> Stage:
    if folder.method:
        return open_stand_in(folder)
    return open_detector(folder) if folder.stage == "detector" else EncoderPass(encoder_for(folder, folders), [folder])


def _observe(
    task: str, folder: ModelFolder, folders: Mapping[str, ModelFolder], detector: Stage, test: pd.DataFrame
) -> pd.DataFrame:
    model, rows = _stage(folder, folders), TASKS[task].rows(test)

    def outcome(given: tuple[Any, Any]) -> dict[str, Any]:
        photo, row = given
        box = None if task == "detector" else tuple(detector(photo, None)["box"])
        started = time.thread_time()  # each worker's networks stay on its thread, and other programs do not count
        numbers = dict(model(photo, box))
        seconds = time.thread_time() - started
        return {"seconds": seconds, **TASKS[task].record(numbers, Shown(photo, box, row), folder.config)}

    each = zip(photographs(rows, TASKS[task].title), rows.itertuples(), strict=True)
    return pd.DataFrame(list(map_on_cores(outcome, each)), rows.index)


def _paper_command(record: Mapping[str, Any]) -> str:
    words = ["cervix paper", record["method"], "--data DIR --out MODELS"]
    changed = {name: value for name, value in record["settings"].items() if value != record["default_settings"][name]}
    for name, value in (changed | ({"seed": record["seed"]} if record["seed"] else {})).items():
        option = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{option}" if value else f"--no-{option}")
        else:
            words += [f"--{option}", *map(str, value if isinstance(value, list) else [value])]
    return " ".join(words)
