"""What several sub-commands share."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

from cervix_models.errors import CervixError

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def add_models_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--models", metavar="DIR", help="a model folder or Hub namespace (default: the bundled models)")


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into the line that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise CervixError(f'This needs {error.name}. In the project folder, run: pip install ".[{extra}]"') from error
