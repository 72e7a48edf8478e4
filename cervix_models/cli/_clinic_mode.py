"""What `cervix app --clinic DIR` adds to the command line."""

import argparse
from typing import TYPE_CHECKING

from cervix_models.base.extras import needs_extra

if TYPE_CHECKING:
    from cervix_models.screening.screener import Screener


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("clinic mode", "Beyond loopback it needs a certificate or a TLS proxy.")
    group.add_argument("--clinic", metavar="DIR", help="keep patients and exams in this folder (see `cervix clinic`)")
    group.add_argument("--tls-cert", metavar="FILE", help="serve HTTPS with this PEM certificate")
    group.add_argument("--tls-key", metavar="FILE", help="the certificate's private key, unless it is in the same file")
    group.add_argument("--tls-proxy", metavar="URL", help="the https:// address of a proxy that stands in front")


def serve(options: argparse.Namespace, screener: "Screener") -> None:
    """Serve the clinic until interrupted."""
    with needs_extra("clinic"):
        from cervix_models.clinic.web.server import run

    run(options, screener)
