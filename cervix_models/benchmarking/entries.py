"""An entry on disk: NAME.csv has what the model said of each test photograph, and NAME.json how it was made."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from cervix_models.base.errors import CervixError
from cervix_models.base.files import atomic_write
from cervix_models.storage.model_folder import bundled_models

DEFAULT, PAGE = "default", "README.md"


@dataclass(frozen=True)
class Entry:
    results: pd.DataFrame  # by file name
    milliseconds: dict[str, float | None]  # for each task that it entered
    commands: list[str]
    note: str = ""
    models: dict[str, str] = field(default_factory=dict)  # the fingerprint, if it is a model folder


def bundled_entries() -> Path:
    return bundled_models().with_name("leaderboard")


def check_name(name: str) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,59}", name):
        raise CervixError(f"{name!r} cannot name an entry. Give --name small letters, digits, dots and dashes.")


def _is_entry(facts: Any) -> bool:
    return isinstance(facts, dict) and facts.keys() == {"milliseconds", "commands", "note", "models"}


def read_entries(folder: Path) -> dict[str, Entry]:
    """`folder` is written into, so it may hold nothing else of these names."""
    entries = {}
    for path in sorted(folder.glob("[!.]*.json")):  # macOS leaves hidden ones on other systems' disks
        try:
            if not _is_entry(facts := json.loads(path.read_bytes())):
                raise ValueError("it holds something else")
            results = pd.read_csv(path.with_suffix(".csv"), index_col="file_name")
            if not results.index.is_unique:
                raise ValueError("its CSV file names a photograph twice")
            entries[path.stem] = Entry(results.astype(float), **facts)
        except (ValueError, FileNotFoundError) as error:
            raise CervixError(f"{path} is not a benchmark entry ({error}). Give --out a folder of its own.") from error
    others = [path for path in folder.glob("[!.]*.csv") if path.stem not in entries]
    if (page := folder / PAGE).exists() and not page.read_bytes().startswith(b"# The open benchmark"):
        others.append(page)
    if others:
        raise CervixError(f"{others[0]} is not the benchmark's, and could be replaced. Give --out a folder of its own.")
    return entries


def _exact(number: float) -> str:
    """Rounding would tie the scores of a confident model, and move its AUC."""
    return repr(float(number)).removesuffix(".0")


def write_entry(folder: Path, name: str, entry: Entry) -> None:
    facts = {key: value for key, value in vars(entry).items() if key != "results"}
    folder.mkdir(parents=True, exist_ok=True)
    with atomic_write(folder / f"{name}.json") as described, atomic_write(folder / f"{name}.csv") as results:
        entry.results.sort_index().to_csv(results, index_label="file_name", float_format=_exact, lineterminator="\n")
        described.write_text(json.dumps(facts, indent=1) + "\n", encoding="utf-8", newline="\n")
