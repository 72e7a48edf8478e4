import argparse
import tempfile
from pathlib import Path

from cervix_models.base.extras import needs_extra
from cervix_models.base.files import atomic_write
from cervix_models.cli._options import Commands


def add_command(commands: Commands) -> None:
    parser = commands.add_parser("release", help="train, calibrate and score every model, and write their cards")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the labelled photographs")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the model folder: in a clone, hub")
    parser.add_argument("--cards", type=Path, metavar="DIR", help="for the cards (default: model_cards beside --out)")
    parser.add_argument("--keep-detector", action="store_true", help="recalibrate the detector, but do not train it")
    parser.add_argument("--steps", type=int, help="optimiser steps (default: the released recipe's)")
    parser.add_argument("--seed", type=int, default=0)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    with needs_extra("train"):
        from cervix_models.evaluation.run import evaluate
        from cervix_models.publishing.model_cards import write_cards
        from cervix_models.training.recipes import check_options
        from cervix_models.training.release import train_release

    check_options(options.out, options.steps)
    with atomic_write(options.out) as models, tempfile.TemporaryDirectory() as scratch:
        how = (options.steps, options.seed, options.keep_detector)
        left_out = train_release(options.data, options.out, models, Path(scratch), *how)
        evaluate(options.data, models, models, left_out=left_out)
    cards = options.cards or options.out.absolute().with_name("model_cards")
    write_cards(options.out, cards)
    print(f"Wrote {options.out} and {cards}.")
