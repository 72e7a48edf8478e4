"""A report as HTML that needs no script and fetches nothing."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from cervix_models.base.languages import _, speaking
from cervix_models.report.account import account_of
from cervix_models.report.pictures import outlines, pictures
from cervix_models.report.types import ReportData, Ring


def _path(rings: list[Ring]) -> str:
    return "".join("M" + " ".join(f"{1000 * x:.0f},{1000 * y:.0f}" for x, y in ring) + "Z" for ring in rings)


_templates = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_templates.filters["path"] = _path
_templates.globals["_"] = _


def render(report: ReportData) -> str:
    """A fragment with its own styles. It takes its text colour from the page, and a page may hold several."""
    return _fill("report.html", report)


def page(report: ReportData) -> str:
    """A whole document."""
    return _fill("page.html", report)


def _fill(template: str, report: ReportData) -> str:
    with speaking(report.language):
        return _templates.get_template(template).render(
            report=report, account=account_of(report), pictures=pictures(report), outlines=outlines(report)
        )
