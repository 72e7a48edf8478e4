import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from cervix_models.base.extras import needs_extra
from cervix_models.base.stages import METHODS
from cervix_models.cli._options import Commands
from cervix_models.runtime.published_method import part


def add_command(commands: Commands) -> None:
    parser = commands.add_parser("paper", help="train a published method, and compare it with the default model")
    parser.add_argument("method", choices=METHODS, metavar="NAME", help=", ".join(METHODS))
    parser.add_argument("rest", nargs=argparse.REMAINDER, metavar="OPTIONS", help="see: cervix paper NAME --help")
    parser.set_defaults(run=run)


def _reading(kind: Any) -> dict[str, Any]:
    """How argparse reads a setting of this type."""
    if kind is bool:
        return {"action": argparse.BooleanOptionalAction}
    if get_origin(kind) is Literal:
        return {"choices": get_args(kind), "type": type(get_args(kind)[0])}
    if get_origin(kind) is tuple:
        return {"nargs": "+", **_reading(get_args(kind)[0])}
    return _reading(get_args(kind)[0]) if get_args(kind) else {"type": kind}  # `int | None` is read as `int`


def run(named: argparse.Namespace) -> None:
    kind = part(named.method, "settings").Settings
    parser = argparse.ArgumentParser(prog=f"cervix paper {named.method}", allow_abbrev=False)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the labelled photographs")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the model's folder")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--compare-only", action="store_true", help="redo a finished run's comparison and card")
    for setting in fields(kind):
        parser.add_argument(
            f"--{setting.name.replace('_', '-')}",
            default=setting.default,
            help=setting.metadata["help"].replace("%", "%%") + " (default: %(default)s)",
            **_reading(get_type_hints(kind)[setting.name]),
        )
    options = parser.parse_args(named.rest)
    given = {setting.name: getattr(options, setting.name) for setting in fields(kind)}
    settings = kind(**{name: tuple(value) if isinstance(value, list) else value for name, value in given.items()})
    with needs_extra("papers"):
        from cervix_models.papers.running import compare_method, train_method

    if not options.compare_only:
        train_method(named.method, options.data, options.out, settings, options.seed)
    print(compare_method(named.method, options.data, options.out))
    print(f"\nWrote {options.out}. Its README.md holds every table.")
