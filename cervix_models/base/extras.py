"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from cervix_models.base.errors import CervixError


@contextmanager
def needs_extra(extra: str, what: str = "This") -> Iterator[None]:
    """Turn a failed import of an optional dependency into the line that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        install = f'In the project folder, run: pip install ".[{extra}]"'
        raise CervixError(f"{what} needs {error.name}. {install}") from error
