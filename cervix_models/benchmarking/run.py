"""`cervix benchmark`: add one entry, and write the page for all of them."""

import shlex
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from cervix_models.base.errors import CervixError
from cervix_models.base.files import atomic_write
from cervix_models.benchmarking.entries import DEFAULT, PAGE, bundled_entries, check_name, read_entries, write_entry
from cervix_models.benchmarking.rows import benchmark_rows
from cervix_models.benchmarking.table import render_page
from cervix_models.benchmarking.tasks import TASKS


def add_entry(
    data: Path,
    out: Path,
    name: str | None = None,
    *,
    models: Path | None = None,
    encoder: str | None = None,
    predictions: Path | None = None,
    tasks: Collection[str] = tuple(TASKS),
    note: str | None = None,
) -> None:
    """Of `models`, `encoder` or `predictions`; with none, of the bundled models. It replaces an entry of that name."""
    given = models or encoder or predictions
    if bool(given) == (name in (None, DEFAULT)):
        raise CervixError(f"Give --name to any entry but the bundled models', which is called {DEFAULT}.")
    check_name(name := name or DEFAULT)
    earlier, rows = read_entries(out).get(name), benchmark_rows(data)
    test = rows[rows.split == "test"]
    if encoder:
        from cervix_models.benchmarking.frozen_encoders import encoder_entry

        entry = encoder_entry(rows, encoder, tasks)
        how = f"--encoder {'ENCODER' if Path(encoder).exists() else shlex.quote(encoder)}"
    elif predictions:
        from cervix_models.benchmarking.prediction_sheets import sheet_entry

        entry, how = sheet_entry(test, predictions, data, tasks), "--predictions FILE"
    else:
        from cervix_models.benchmarking.model_folders import folder_entry

        entry, how = folder_entry(test, models, tasks), "--models MODELS"
    if not entry.milliseconds:
        raise CervixError(f"{given or 'The default model'} enters none of these tasks on {data}: {', '.join(tasks)}.")
    words = ["cervix benchmark --data DIR --out leaderboard", *([f"--name {name}", how] if given else [])]
    words += ["--tasks", *entry.milliseconds] if set(tasks) != set(TASKS) else []
    kept = earlier.note if earlier and note is None else note or ""
    write_entry(out, name, replace(entry, commands=[*entry.commands, " ".join(words)], note=kept))


def write_page(data: Path, out: Path) -> str:
    """For the entries in `out`, beside the bundled ones. Returns the ranking."""
    bundled, rows = read_entries(bundled_entries()), benchmark_rows(data)
    page, ranking = render_page(rows[rows.split == "test"], bundled | read_entries(out), bundled.get(DEFAULT))
    out.mkdir(parents=True, exist_ok=True)
    with atomic_write(out / PAGE) as partial:
        partial.write_text(page, encoding="utf-8", newline="\n")
    return ranking
