"""The page, as one `gr.HTML` component whose scripts are under static/.

Gradio's ready-made inputs would keep a photograph on the server between events; these keep it in the visitor's browser
and send it with each request.
"""

import os

import gradio as gr
from jinja2 import Environment, PackageLoader, StrictUndefined

from cervix_models.base.languages import LANGUAGES
from cervix_models.report import table
from cervix_models.ui.examples import Gallery
from cervix_models.ui.routes import DOWNLOADS, MOST_SHOTS
from cervix_models.ui.words import WORDS, in_every_language

_templates = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
_START = "import(new URL('screen/static/page.js', document.baseURI)).then(page => page.start(element))"


def build_page(gallery: Gallery) -> gr.HTML:
    settings = {
        "words": in_every_language(),
        "mostShots": MOST_SHOTS,
        "columns": table.COLUMNS,
        "formula": table.FORMULA.pattern,
    }
    markup = _templates.get_template("page.html").render(
        words=WORDS,
        languages=LANGUAGES,
        settings=settings,
        space=os.getenv("SPACE_ID"),
        gallery=gallery,
        downloads=DOWNLOADS,
    )
    return gr.HTML(markup, js_on_load=_START, apply_default_css=False, elem_classes="cx")
