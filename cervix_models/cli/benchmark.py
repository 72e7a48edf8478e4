import argparse
from pathlib import Path

from cervix_models.base.errors import CervixError
from cervix_models.base.extras import needs_extra
from cervix_models.base.stages import METHODS
from cervix_models.cli._options import Commands


def add_command(commands: Commands) -> None:
    parser = commands.add_parser("benchmark", help="add a model to the open benchmark's table")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="what `cervix data prepare` wrote")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the entry and the table")
    parser.add_argument("--name", help="the entry's name in the table")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--predictions", type=Path, metavar="FILE", help="a sheet of your model's scores")
    what.add_argument("--models", type=Path, metavar="DIR", help="a model folder, or one that `cervix paper` wrote")
    what.add_argument("--encoder", metavar="NAME", help="a transformers image encoder, to be frozen under a probe")
    what.add_argument("--table-only", action="store_true", help="add nothing (default: add the bundled models)")
    tasks = list(METHODS.values())
    parser.add_argument("--tasks", nargs="+", choices=tasks, default=tasks, help="(default: all that it can enter)")
    parser.add_argument("--note", help="what it was trained on, and whatever else a reader should know")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    if options.table_only and (options.name or options.note is not None):
        raise CervixError("--table-only changes no entry. To change a note, give --note as you enter the model again.")
    with needs_extra("train"):
        from cervix_models.benchmarking.run import add_entry, write_page

        if not options.table_only:
            given = {name: getattr(options, name) for name in ("models", "encoder", "predictions", "tasks", "note")}
            add_entry(options.data, options.out, options.name, **given)
    print(write_page(options.data, options.out))
    print(f"\nWrote {options.out / 'README.md'}.")
