"""The `cervix` command. Each module here adds one sub-command, and imports what is heavy only when it runs."""

import argparse
import io
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

from cervix_models.base.errors import CervixError
from cervix_models.base.version import __version__


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="cervix", description="Read cervical screening photographs. A research tool, not a medical device."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            import_module(f"{__name__}.{module.name}").add_command(commands)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the terminal may not know a name's script
    try:
        return options.run(options) or 0
    except (CervixError, OSError) as error:
        print(f"cervix: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
