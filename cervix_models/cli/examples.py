import argparse
from pathlib import Path

from cervix_models.cli._options import Commands


def add_command(commands: Commands) -> None:
    parser = commands.add_parser("examples", help="download five openly licensed photographs for the gallery")
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--mirror", metavar="URL", help="a copy of the AnnoCerv repository (default: GitHub's)")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from cervix_models.photos.examples import ORIGIN, download_examples

    download_examples(options.folder, options.mirror or ORIGIN)
    print(f"Wrote the photographs and their credit. Show them with: cervix app --examples {options.folder}")
