"""The two kinds of run: to the terminal, and into a folder."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from tqdm import tqdm

from cervix_models.batch.journal import CSV, JSON_LINES, Journal
from cervix_models.batch.results import Result

Screen = Callable[[Iterable[str]], Iterator[Result]]  # one result per path, in order

_OUTCOMES = {"ok": "read", "retake": "to retake", "not_cervix": "not a cervix", "error": "unreadable"}


def print_results(results: Iterable[Result], count: int, as_json: bool) -> Counter[str]:
    statuses: Counter[str] = Counter()
    # On a terminal, the reports themselves show the progress.
    for result in tqdm(results, total=count, unit="photo", delay=2, disable=True if sys.stdout.isatty() else None):
        print(result.json if as_json else "\n" * bool(statuses) + result.summary, flush=True)
        statuses[result.status] += 1
    return statuses


def fill_journal(journal: Journal, files: list[str], screen: Screen, pdf: bool, as_json: bool) -> Counter[str]:
    stamps = journal.to_do(files, pdf)
    interval = 0.1 if sys.stderr.isatty() else 10
    results = tqdm(
        screen(stamps), total=len(files), initial=len(files) - len(stamps), unit="photo", mininterval=interval
    )
    try:
        for count, (result, path) in enumerate(zip(results, stamps, strict=True), 1):
            journal.add(path, stamps[path], result)
            # Early results can be looked at. Doubling the gap keeps the rewriting from adding up.
            if count.bit_count() == 1:
                journal.write_json_lines()
    except (KeyboardInterrupt, OSError):
        results.close()
        print("Stopped. What was done is kept: run the same command to continue.", file=sys.stderr)
        raise
    removed = journal.forget_old_names()
    journal.write_json_lines()
    journal.write_csv()
    if as_json:
        sys.stdout.writelines(f"{journal.json(path)}\n" for path in files)
    statuses = Counter(map(journal.status, files))
    outcomes = ", ".join(f"{statuses[status]} {words}" for status, words in _OUTCOMES.items())
    print(f"{outcomes}. Wrote {CSV} and {JSON_LINES} in {journal.out}.", file=sys.stderr)
    if removed:
        print(f"They also keep the rows of files that are no longer there: {removed}.", file=sys.stderr)
    return statuses
