"""An entry for anyone's model, from the sheet of predictions that `cervix evaluate --predictions` takes."""

import sys
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from cervix_models.base.errors import CervixError
from cervix_models.benchmarking.entries import Entry
from cervix_models.benchmarking.rows import scored_names
from cervix_models.benchmarking.tasks import TASKS
from cervix_models.data.open_split import open_split
from cervix_models.evaluation.prediction_files import read_predictions

COLUMNS = {"via": "via_score", "cervix_type": "predicted_type"}


def sheet_entry(test: pd.DataFrame, sheet: Path, data: Path, tasks: Collection[str]) -> Entry:
    """It keeps every answer for a test photograph, since another folder may hold more. The time is not known."""
    predictions = read_predictions(sheet, data, set(open_split().index)).set_index("file_name").reindex(scored_names())
    answers = {task: predictions[column].dropna().astype(float) for task, column in COLUMNS.items() if task in tasks}
    results = {task: said for task, said in answers.items() if said.index.isin(TASKS[task].rows(test).index).any()}
    if not results:
        raise CervixError(
            f"{sheet.name} has no {' or '.join(COLUMNS.values())} for the labelled test photographs of {data}, "
            f"in any of these tasks: {', '.join(tasks)}."
        )
    for task, said in results.items():
        _check_answers(sheet, task, said, test)
    if "via" in results:
        _check_scores(sheet, results["via"], test)
    for task in answers.keys() - results.keys():
        print(f"{sheet.name} has no {COLUMNS[task]} to score, so it does not enter the {task} task.", file=sys.stderr)
    columns = {TASKS[task].inside.column: said for task, said in results.items()}
    return Entry(pd.DataFrame(columns), dict.fromkeys(results), [])


def _check_answers(sheet: Path, task: str, said: pd.Series, test: pd.DataFrame) -> None:
    for place, figure in TASKS[task].figures().items():
        counted = figure.choose(test).index
        if not len(silent := counted.difference(said.index)):
            continue
        lack = f"{sheet.name} has no {COLUMNS[task]} for {len(silent)} of the {len(counted)} photographs"
        if place == "inside":
            raise CervixError(
                f"{lack} that rank the {task} task, such as {silent[0]}. "
                "Every one counts, even if your model would refuse it."
            )
        print(f'{lack} of "{figure.title}", such as {silent[0]}, so it gets no figure there.', file=sys.stderr)


def _check_scores(sheet: Path, scores: pd.Series, test: pd.DataFrame) -> None:
    figure = TASKS["via"].figures()["inside"]
    rows = figure.choose(test)
    if len(rows) and (found := figure.estimate(rows, scores[rows.index])) and found["high"] < 0.5:
        raise CervixError(
            f"The scores of {sheet.name} fall with abnormality: their AUC is {found['value']:.2f}. "
            "If they are the chance of being normal, give the chance of being abnormal."
        )
    if scores.nunique() <= 2:
        print(f"{sheet.name} has readings as its via_score. Scores would give a fairer AUC.", file=sys.stderr)
