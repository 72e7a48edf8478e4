"""A report as HTML that needs no script and fetches nothing."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from cervix_models.report.pictures import outlines, pictures
from cervix_models.report.types import ReportData, Ring
from cervix_models.report.wording import cards, cautions, headline, provenance, subject


def _path(rings: list[Ring]) -> str:
    return "".join("M" + " ".join(f"{1000 * x:.0f},{1000 * y:.0f}" for x, y in ring) + "Z" for ring in rings)


_templates = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_templates.filters["path"] = _path


def render(report: ReportData) -> str:
    """A fragment with its own styles. It takes its text colour from the page, and a page may hold several."""
    return _fill("report.html", report)


def page(report: ReportData) -> str:
    """A whole document."""
    return _fill("page.html", report)


def _fill(template: str, report: ReportData) -> str:
    return _templates.get_template(template).render(
        report=report,
        headline=headline(report),
        cautions=cautions(report),
        subject=subject(report),
        cards=cards(report),
        pictures=pictures(report),
        outlines=outlines(report),
        provenance=provenance(report),
    )
