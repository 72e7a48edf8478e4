import argparse
from pathlib import Path

from cervix_models.base.errors import CervixError
from cervix_models.cli._options import Commands


def add_command(commands: Commands) -> None:
    parser = commands.add_parser("migrate", help="copy an earlier release's model folder into today's format")
    parser.add_argument("folder", type=Path, metavar="DIR", help="a folder of models; nothing in it is changed")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder for the copy")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from cervix_models.screening.loading import copy_models

    if options.out.exists():
        raise CervixError(f"{options.out} exists. Give --out a new folder, so that no model is overwritten.")
    copy_models(options.folder, options.out)
    print(f"Wrote {options.out}, which opens without torch. Use it with: cervix app --models {options.out}")
