import argparse
from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cervix_models.base.errors import CervixError
from cervix_models.base.extras import needs_extra
from cervix_models.base.version import __version__
from cervix_models.cli._options import Commands, add_models_option

if TYPE_CHECKING:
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
    add_models_option(parser)
    one = parser.add_argument_group("one woman")
    one.add_argument("--same-woman", action="store_true", help="combine all the photographs into one report")
    one.add_argument("--before", metavar="FILE", help="her photograph from before the acid: shown, but not read")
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
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from cervix_models.batch.results import list_files
    from cervix_models.screening.screener import Screener

    files = list_files(options.paths)
    one_woman = options.same_woman or options.before or options.save
    if options.pdf and not options.out:
        raise CervixError("--pdf needs --out DIR. For one report, use --save report.pdf.")
    if one_woman and (options.out or options.scheduler):
        raise CervixError("--same-woman, --before and --save make one report. Leave out --out and --scheduler.")
    if one_woman and len(files) > 1 and not options.same_woman:
        raise CervixError("--before and --save are for one woman. Add --same-woman, or use --out DIR for a batch.")
    screener = Screener.from_pretrained(options.models)
    alone = len(files) == 1 and not (options.out or options.scheduler)
    statuses = (_report_on_one_woman if one_woman or alone else _report_on_each)(screener, files, options)
    return 1 if statuses["error"] else 0


def _report_on_one_woman(screener: "Screener", files: list[str], options: argparse.Namespace) -> Counter[str]:
    from cervix_models.batch.results import render

    report = screener.combine(files, acetic=options.acetic, before=options.before)
    result = render(report)
    print(result.json if options.json else result.summary, flush=True)
    for path in options.save:
        report.save(path)
    statuses: Counter[str] = Counter(shot.status for shot in report.shots) if report.shots else Counter([report.status])
    statuses["error"] += any(reason.code == "before_unreadable" for reason in report.reasons)
    return statuses


def _report_on_each(screener: "Screener", files: list[str], options: argparse.Namespace) -> Counter[str]:
    from cervix_models.batch.journal import open_journal
    from cervix_models.batch.results import Request, screen_here
    from cervix_models.batch.runs import fill_journal, print_results

    request = Request(options.acetic, options.pdf)
    screen = partial(screen_here, screener, request)
    if options.scheduler:
        with needs_extra("dask"):
            from cervix_models.batch.cluster import screen_on_cluster

        screen = partial(screen_on_cluster, options.scheduler, options.models, screener, request)
    if not options.out:
        return print_results(screen(files), len(files), options.json)
    settings = {
        "--acetic option": options.acetic,
        "models": dict(screener.hashes),
        "thresholds": dict(screener.configs),
        "cervix-models version": __version__,
        "input folders": sorted({str(path.resolve()) for path in map(Path, options.paths) if path.is_dir()}),
    }
    with open_journal(options.out, settings) as journal:
        return fill_journal(journal, files, screen, options.pdf, options.json)
