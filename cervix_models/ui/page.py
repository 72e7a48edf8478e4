"""The Gradio page.

Its tabs are `gr.HTML` components with a script each, under static/. Gradio's ready-made inputs would keep a
photograph on the server between events; these keep it in the visitor's browser and send it with each request.
"""

import os
from pathlib import Path
from typing import Any

import gradio as gr
from jinja2 import Environment, PackageLoader, StrictUndefined

from cervix_models.report.types import NOTICE
from cervix_models.ui.examples import Gallery
from cervix_models.ui.routes import DOWNLOADS

STATIC = Path(__file__).parent / "static"
TABS = {"single": "Photograph", "camera": "Live camera", "batch": "Many files"}

_templates = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)


def build_page(gallery: Gallery) -> gr.Blocks:
    def fill(name: str) -> str:
        template = _templates.get_template(f"{name}.html")
        return template.render(notice=NOTICE, space=os.getenv("SPACE_ID"), gallery=gallery, downloads=DOWNLOADS)

    with gr.Blocks(title="Cervical photograph report", analytics_enabled=False) as page:
        gr.HTML(fill("header"), js_on_load=None, apply_default_css=False, elem_classes="cx")
        for name, label in TABS.items():
            with gr.Tab(label):
                start = f"import(new URL('screen/static/{name}.js', document.baseURI)).then(tab => tab.start(element))"
                gr.HTML(fill(name), js_on_load=start, apply_default_css=False, elem_classes="cx", elem_id=name)
    page.space_id = None  # or Gradio would add a banner, with fonts and figures from other hosts
    return page


def appearance() -> dict[str, Any]:
    # Gradio's default fonts would be fetched from Google.
    theme = gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"])
    return {"theme": theme, "css_paths": STATIC / "page.css", "footer_links": []}
