"""Every entry scored against a data folder's labels, and the page that ranks them."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from cervix_models.benchmarking.entries import DEFAULT, Entry
from cervix_models.benchmarking.rows import scored_names
from cervix_models.benchmarking.tasks import TASKS, Figure, Task
from cervix_models.metrics.intervals import Estimate
from cervix_models.papers.contract import Table
from cervix_models.papers.method_card import markdown
from cervix_models.publishing.model_cards import templates


def measure(figure: Figure, test: pd.DataFrame, *entries: Entry) -> Estimate | None:
    """Of one entry, or the second less the first. Leaving out the hard rows must not earn a figure, so it gets none."""
    rows = figure.choose(test)
    said = [entry.results.reindex(index=rows.index, columns=[figure.column])[figure.column] for entry in entries]
    if rows.empty or any(each.isna().any() for each in said):
        return None
    return figure.estimate(rows, *said) if len(said) == 1 else figure.difference(rows, *said)


def _figures(task: Task, standard: Entry | None) -> dict[str, Figure]:
    """On the rows that the bundled entries answered. A download may label more, which would empty all their cells."""

    def kept(figure: Figure) -> Figure:
        if standard is None or figure.column not in standard.results:
            return figure
        answered = standard.results[figure.column].dropna().index
        return replace(figure, choose=lambda rows: figure.choose(rows[rows.index.isin(answered)]))

    return {place: kept(figure) for place, figure in task.figures().items()}


def _shortfall(test: pd.DataFrame, standard: Entry | None) -> str:
    """A sentence on what the folder lacks of the whole benchmark, if anything."""
    unlabelled: set[str] = set()
    for name, task in TASKS.items():
        if standard and task.inside.column in standard.results and name != "device":  # which needs no label
            figures = [each for each in task.figures().values() if each.column == task.inside.column]
            counted = [file for figure in figures for file in figure.choose(test).index]
            answered = standard.results[task.inside.column].dropna().index
            unlabelled.update(answered.intersection(test.index).difference(counted))
    absent = len(scored_names().difference(test.index))
    lacks = [words.format(count) for words, count in (("{}", absent), ("a label for {}", len(unlabelled))) if count]
    return f"The data folder lacked {', and '.join(lacks)} of the benchmark's test photographs." if lacks else ""


def _cell(found: Estimate | None, sign: str = "") -> str:
    return "{value:{0}.2f} ({low:{0}.2f} to {high:{0}.2f})".format(sign, **found) if found else ""


def tables(test: pd.DataFrame, entries: Mapping[str, Entry], standard: Entry | None) -> tuple[Table, Table]:
    """The ranking, against people's labels; and in the same order, the agreement with model labels."""
    ranking, agreement = [], []
    for task, facts in TASKS.items():
        figures, default = _figures(facts, standard), entries.get(DEFAULT)
        entered = {name: entry for name, entry in entries.items() if task in entry.milliseconds}
        found = {
            name: {place: measure(figure, test, entry) for place, figure in figures.items()}
            for name, entry in entered.items()
        }
        values = pd.Series({name: (each["inside"] or {}).get("value") for name, each in found.items()}, dtype=float)
        for name, rank in values.rank(ascending=False, method="min").sort_values(kind="stable").items():
            own, entry, milliseconds = found[name], entered[name], entered[name].milliseconds[task]
            gap = measure(figures["inside"], test, default, entry) if default and name != DEFAULT else None
            model = {"Task": facts.title, "Model": str(name)}
            ranking.append(
                {"Task": facts.title, "Rank": "" if pd.isna(rank) else int(rank), **model}
                | {"In-source": _cell(own["inside"]), "Less the default": _cell(gap, "+")}
                | {"Outside site": _cell(own.get("outside")), "ms": milliseconds and round(milliseconds)}
            )
            cells = {"Phones": _cell(own.get("model_inside")), "Outside site": _cell(own.get("model_outside"))}
            agreement += [model | cells] if any(cells.values()) else []
    return ranking, agreement


def _counts(test: pd.DataFrame, standard: Entry | None, places: Mapping[str, str]) -> Table:
    def described(figure: Figure | None) -> str:
        if figure is None:
            return "No label"
        rows = figure.choose(test)
        found = f" ({(rows.truth == 1).sum()} and {(rows.truth == 0).sum()})" if "truth" in rows else ""
        return f"{figure.title}: {len(rows)} photographs{found} of {rows.patient.nunique()} women"

    figures = {task.title: _figures(task, standard) for task in TASKS.values()}
    return [
        {"Task": title, **{heading: described(each.get(place)) for place, heading in places.items()}}
        for title, each in figures.items()
        if places.keys() & each.keys()
    ]


def render_page(test: pd.DataFrame, entries: Mapping[str, Entry], standard: Entry | None) -> tuple[str, str]:
    """The page, and its ranking alone. The bundled default is the `standard`: its rows are the benchmark's."""
    (ranking, agreement), lacking = tables(test, entries, standard), _shortfall(test, standard)
    page = templates.from_string(Path(__file__).with_name("page.md").read_text(encoding="utf-8")).render(
        ranking=markdown(ranking),
        counts=markdown(_counts(test, standard, {"inside": "In-source", "outside": "Outside site"})),
        agreement=markdown(agreement) if agreement else "",
        model_counts=markdown(_counts(test, standard, {"model_inside": "Phones", "model_outside": "Outside site"})),
        lacking=lacking,
        entries=dict(sorted(entries.items(), key=lambda named: (named[0] != DEFAULT, named[0]))),
    )
    return page, f"{markdown(ranking)}\n\n{lacking}".rstrip()
