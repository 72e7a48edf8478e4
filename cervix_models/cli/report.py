import argparse
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cervix_models.base.errors import CervixError
from cervix_models.base.extras import needs_extra
from cervix_models.base.languages import LANGUAGES, SOURCE
from cervix_models.base.version import __version__
from cervix_models.cli._options import Commands, add_models_option

if TYPE_CHECKING:
    from cervix_models.batch.inputs import Entry
    from cervix_models.screening.screener import Screener


def add_command(commands: Commands) -> None:
    parser = commands.add_parser(
        "report",
        help="report on photographs, or on folders of them",
        epilog="Exits 0 when every file was read, 1 when any was not, and 2 when the command could not run.",
    )
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a photograph, or a folder with its sub-folders")
    parser.add_argument(
        "--acetic",
        action=argparse.BooleanOptionalAction,
        help="acetic acid was applied a minute or more earlier; without this, no result is negative",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON line per report instead of a summary")
    parser.add_argument("--language", choices=LANGUAGES, default=SOURCE, help="of the reports (default: %(default)s)")
    add_models_option(parser)
    sheet = parser.add_mutually_exclusive_group()
    sheet.add_argument(
        "--labels",
        type=Path,
        metavar="SHEET",
        help="gives each photograph's stage and patient (default: the folder's own sheet)",
    )
    sheet.add_argument("--no-labels", action="store_true", help="pass over the folder's own sheet")
    one = parser.add_argument_group("one woman")
    one.add_argument("--same-woman", action="store_true", help="combine all the photographs into one report")
    one.add_argument(
        "--before", metavar="FILE", help="her photograph from before the acid: shown, and read only for cancer"
    )
    one.add_argument(
        "--save",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="also write the report as .pdf, .html, .json, .fhir.json, .csv or .txt (may be repeated)",
    )
    batch = parser.add_argument_group("batches")
    batch.add_argument("--out", type=Path, metavar="DIR", help="write CSV and JSON Lines here; run again to resume")
    batch.add_argument("--pdf", action="store_true", help="with --out, also write a PDF for each photograph")
    batch.add_argument("--scheduler", metavar="ADDRESS", help="send the photographs to this Dask cluster")
    batch.add_argument("--allow-unencrypted", action="store_true", help="use a cluster beyond this machine without TLS")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from cervix_models.batch.inputs import expand, list_files
    from cervix_models.report.replacing import require_replaceable
    from cervix_models.screening.screener import Screener

    options.paths = expand(options.paths)
    files = list_files(options.paths)
    one_woman = options.same_woman or options.before or options.save
    if options.pdf and not options.out:
        raise CervixError("--pdf needs --out DIR. For one report, use --save report.pdf.")
    if one_woman and (options.out or options.scheduler):
        raise CervixError("--same-woman, --before and --save make one report. Leave out --out and --scheduler.")
    if one_woman and len(files) > 1 and not options.same_woman:
        raise CervixError("--before and --save are for one woman. Add --same-woman, or use --out DIR for a batch.")
    for path in options.save:
        require_replaceable(path)
    entries = _with_labels(files, options)
    screener = Screener.from_pretrained(options.models)
    alone = len(files) == 1 and not (options.out or options.scheduler or entries[0].patient)
    statuses = (_report_on_one_woman if one_woman or alone else _report_on_each)(screener, entries, options)
    return 1 if statuses["error"] else 0


def _with_labels(files: list[str], options: argparse.Namespace) -> list["Entry"]:
    from cervix_models.batch.inputs import Entry

    one_named_file = len(files) == 1 and files == options.paths
    if options.labels or not (options.no_labels or one_named_file):
        from cervix_models.batch.labels import from_named_sheet, from_own_sheets

        if options.labels:
            return from_named_sheet(options.paths, files, options.labels)
        try:
            return from_own_sheets(options.paths, files)
        except CervixError as error:
            if options.acetic:  # the sheet may say that some are from before the acid
                raise CervixError(f"{error} Or name a sheet with --labels, or use none with --no-labels.") from error
            print(f"Going on without labels. {error}", file=sys.stderr)
    return [Entry(file) for file in files]


def _report_on_one_woman(screener: "Screener", entries: list["Entry"], options: argparse.Namespace) -> Counter[str]:
    from cervix_models.batch.inputs import Entry
    from cervix_models.batch.results import render
    from cervix_models.batch.women import combine_by_stage
    from cervix_models.runtime.cores import map_on_cores

    if len(women := sorted({entry.patient for entry in entries if entry.patient})) > 1:
        raise CervixError(f"The label sheet has these as different women, {women[0]} and {women[1]}. Check the files.")
    entries = [*entries, Entry(options.before, stage="native")] if options.before else entries
    each = map_on_cores if len(entries) > 1 else map  # alone, a photograph has every core
    reports = list(
        each(
            lambda entry: screener(entry.path, acetic=entry.acetic(options.acetic), language=options.language), entries
        )
    )
    report = combine_by_stage(entries, reports)
    result = render(report)
    print(result.json if options.json else result.summary, flush=True)
    for path in options.save:
        report.save(path)
    return Counter(report.status for report in reports)


def _report_on_each(screener: "Screener", entries: list["Entry"], options: argparse.Namespace) -> Counter[str]:
    from cervix_models.batch.journal import open_journal
    from cervix_models.batch.results import Request, screen_here
    from cervix_models.batch.runs import fill_journal, print_results

    request = Request(options.acetic, options.language, options.pdf)
    screen = partial(screen_here, screener)
    if options.scheduler:
        with needs_extra("dask"):
            from cervix_models.batch.cluster import screen_on_cluster

        cluster = (options.scheduler, options.models, screener)
        screen = partial(screen_on_cluster, *cluster, unencrypted=options.allow_unencrypted)
    if not options.out:
        return print_results(entries, screen, request, options.json)
    settings = {
        "--acetic option": options.acetic,
        "--language": options.language,
        "models": dict(screener.hashes),
        "thresholds": dict(screener.configs),
        "cervix-models version": __version__,
        "input folders": sorted({str(path.resolve()) for path in map(Path, options.paths) if path.is_dir()}),
    }
    with open_journal(options.out, settings) as journal:
        return fill_journal(journal, entries, screen, request, options.json)
