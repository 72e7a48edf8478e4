import argparse
from pathlib import Path

from cervix_models.base.extras import needs_extra
from cervix_models.base.stages import STAGES
from cervix_models.cli._options import Commands

ALIASES = {"type": "cervix_type"}


def add_command(commands: Commands) -> None:
    parser = commands.add_parser("train", help="train one stage, or all of them")
    parser.add_argument(
        "stage",
        type=lambda name: ALIASES.get(name, name),
        choices=["all", *STAGES, "gate"],
        help="`encoder` also retrains every stage that reads the encoder",
    )
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the labelled photographs")
    parser.add_argument(
        "--out", type=Path, default=Path("runs/models"), metavar="DIR", help="the model folder (default: %(default)s)"
    )
    parser.add_argument("--steps", type=int, help="optimiser steps (default: the released recipe's)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--leave-out", metavar="NAME", help="a source, or a kind of other picture, to train without")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    with needs_extra("train"):
        from cervix_models.training.recipes import train

    train(options.stage, options.data, options.out, options.steps, options.seed, options.leave_out)
    print(f"Wrote {options.out}. Score it with: cervix evaluate --data {options.data} --models {options.out}")
