import argparse
from pathlib import Path

from cervix_models.base.extras import needs_extra
from cervix_models.cli._options import Commands


def add_command(commands: Commands) -> None:
    parser = commands.add_parser("evaluate", help="score the whole chain, and write each model's metrics.json")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the labelled photographs")
    parser.add_argument("--models", type=Path, metavar="DIR", help="a model folder (default: the bundled models)")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="where figures and plots go (default: the model folder)"
    )
    parser.add_argument("--split", choices=["test", "validation"], default="test", help="choose models on validation")
    parser.add_argument("--quick", action="store_true", help="skip the out-of-fold, robustness and explanation checks")
    parser.add_argument(
        "--left-out",
        type=Path,
        nargs="+",
        default=[],
        metavar="DIR",
        help="also score folders trained with --leave-out",
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    with needs_extra("train"):
        from cervix_models.evaluation.run import evaluate
    from cervix_models.storage.model_folder import bundled_models

    models = options.models or bundled_models()
    figures = evaluate(options.data, models, options.out or models, options.split, options.quick, options.left_out)
    for stage, each in figures.items():
        print(f"\n{stage}")
        for figure in each.values():
            groups = (
                f"{name} {it['value']:.3f} ({it['low']:.2f} to {it['high']:.2f})"
                for name, it in figure["groups"].items()
            )
            print(f"  {figure['title']}: {'; '.join(groups)}")
