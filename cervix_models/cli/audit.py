import argparse
import sys
from pathlib import Path

from cervix_models.base.errors import CervixError
from cervix_models.base.extras import needs_extra
from cervix_models.cli._options import Commands, add_models_option


def add_command(commands: Commands) -> None:
    parser = commands.add_parser("audit", help="check a data set for cameras, poor pictures and leaks between splits")
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the photographs; nothing in it is changed")
    parser.add_argument("--labels", type=Path, metavar="SHEET", help="a label sheet (default: the folder's own)")
    parser.add_argument("--groups", type=int, metavar="N", help="how many camera groups (default: chosen)")
    parser.add_argument(
        "--out", type=Path, default=Path("audit"), metavar="DIR", help="for the page and list (default: %(default)s)"
    )
    add_models_option(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    with needs_extra("audit"):
        from cervix_models.audit.findings import audit
        from cervix_models.audit.listing import list_photos
        from cervix_models.audit.outputs import LIST, PAGE, write
    from cervix_models.screening.screener import Screener
    from cervix_models.sheets import ignored_headings

    if options.groups is not None and options.groups < 1:
        raise CervixError("--groups must be 1 or more. Leave it out to have the number chosen.")
    photos, why_unlabelled = list_photos(options.folder, options.labels)
    if why_unlabelled:
        print(f"Going on without labels. {why_unlabelled}", file=sys.stderr)
    screener = Screener.from_pretrained(options.models)
    options.out.mkdir(parents=True, exist_ok=True)
    found = audit(screener, options.folder.resolve().name, photos, options.groups)
    write(found, options.out, "" if why_unlabelled else ignored_headings(options.folder, options.labels))
    keep, look, drop = ((found.photos.decision == decision).sum() for decision in ("keep", "look", "drop"))
    print(f"Keep {keep}, look at {look}, drop {drop}. Wrote {options.out / PAGE} and {options.out / LIST}.")
    if leaked := found.photos.patient[found.photos.patient_crosses_splits].nunique():
        print(f"Patients in more than one split: {leaked}.")
