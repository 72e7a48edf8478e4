"""The two kinds of run: to the terminal, and into a folder."""

import json
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from tqdm import tqdm

from cervix_models.batch.inputs import Entry
from cervix_models.batch.journal import Journal, digest_of, key_of
from cervix_models.batch.results import Job, Request, Result, contents
from cervix_models.batch.tables import json_line, lines_of, write_json_lines, write_tables
from cervix_models.batch.women import her_report
from cervix_models.report.text import summary
from cervix_models.report.wording import printable

Screen = Callable[[Iterable[Job]], Iterator[Result]]  # one result per job, in order

_OUTCOMES = {"ok": "read", "retake": "to retake", "not_cervix": "not a cervix", "error": "unreadable"}


def print_results(entries: list[Entry], screen: Screen, request: Request, as_json: bool) -> Counter[str]:
    """A line of JSON for each file. Or a summary for each woman, as soon as her last photograph is read."""
    statuses: Counter[str] = Counter()
    awaited = Counter(entry.woman for entry in entries)
    gathered: dict[object, list[tuple[Entry, dict]]] = {}
    results = screen(Job(entry.path, contents(entry.path), _for(entry, request)) for entry in entries)
    # On a terminal, the reports themselves show the progress.
    progress = tqdm(results, total=len(entries), unit="photo", delay=2, disable=True if sys.stdout.isatty() else None)
    gap = ""
    for result, entry in zip(progress, entries, strict=True):
        statuses[result.status] += 1
        text = result.summary
        if as_json:
            print(json_line(json.loads(result.json), patient=entry.patient), end="", flush=True)
            continue
        if entry.patient:
            gathered.setdefault(entry.woman, []).append((entry, json.loads(result.json)))
            if len(gathered[entry.woman]) < awaited[entry.woman]:
                continue
            text = f"[{printable(entry.patient)}] {summary(her_report(gathered.pop(entry.woman)))}"
        print(gap + text, flush=True)
        gap = "\n"
    return statuses


def fill_journal(
    journal: Journal, entries: list[Entry], screen: Screen, request: Request, as_json: bool
) -> Counter[str]:
    distinct = {key_of(entry.path): entry for entry in entries}
    progress = tqdm(total=len(distinct), unit="photo", mininterval=0.1 if sys.stderr.isatty() else 10)
    sent: deque[tuple[Entry, str]] = deque()

    def jobs() -> Iterator[Job]:
        for entry in distinct.values():
            digest = digest_of(data := contents(entry.path))
            entry = journal.recall(entry, digest)
            if journal.reuse(entry, digest, _for(entry, request)):
                progress.update()
            else:
                sent.append((entry, digest))
                yield Job(entry.path, data, _for(entry, request))

    try:
        with progress:
            for count, result in enumerate(screen(jobs()), 1):
                journal.add(*sent.popleft(), result)
                progress.update()
                # Early results can be looked at. Doubling the gap keeps the rewriting from adding up.
                if count.bit_count() == 1:
                    write_json_lines(journal)
    except (KeyboardInterrupt, OSError):
        print("Stopped. What was done is kept: run the same command to continue.", file=sys.stderr)
        raise
    gone = journal.tidy(set(distinct))
    names = write_tables(journal)
    if as_json:
        sys.stdout.writelines(lines_of(journal.current(entry.path) for entry in entries))
    statuses = Counter(journal.current(entry.path).report["status"] for entry in entries)
    outcomes = ", ".join(f"{statuses[status]} {words}" for status, words in _OUTCOMES.items())
    print(f"{outcomes}. Wrote {', '.join(names)} in {journal.out}.", file=sys.stderr)
    if gone:
        print(f"They also keep the rows of photographs that are no longer there: {gone}.", file=sys.stderr)
    return statuses


def _for(entry: Entry, request: Request) -> Request:
    return replace(request, acetic=entry.acetic(request.acetic))
