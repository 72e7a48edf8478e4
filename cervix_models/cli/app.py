import argparse
from pathlib import Path

from cervix_models.base.errors import CervixError
from cervix_models.cli import _clinic_mode
from cervix_models.cli._options import Commands, add_models_option


def add_command(commands: Commands) -> None:
    parser = commands.add_parser("app", help="open the page in a browser")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: this computer only)")
    parser.add_argument("--port", type=int, default=7860, help="0 takes any free port (default: %(default)s)")
    parser.add_argument("--examples", type=Path, metavar="DIR", help="photographs for a gallery that all visitors see")
    parser.add_argument("--no-browser", action="store_true", help="print the address without opening it")
    add_models_option(parser)
    _clinic_mode.add_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from cervix_models.screening.screener import Screener

    if not options.clinic and (options.tls_cert or options.tls_key or options.tls_proxy):
        raise CervixError("The --tls options belong to clinic mode. Add --clinic DIR, or leave them out.")
    screener = Screener.from_pretrained(options.models)
    if options.clinic:
        _clinic_mode.serve(options, screener)
    else:
        from cervix_models.ui.server import serve

        serve(screener, options.host, options.port, options.examples, open_browser=not options.no_browser)
