"""The page on a server of its own."""

from pathlib import Path

import gradio as gr
import uvicorn
from fastapi import FastAPI
from PIL import Image

from cervix_models.screening.screener import Screener
from cervix_models.serving import address_of, listen, show_in_browser
from cervix_models.time_limits import ImpatientProtocol
from cervix_models.ui.demo import create_demo
from cervix_models.ui.reading_queue import QUEUE_SIZE


def create_app(screener: Screener, examples: Path | None = None, queue_size: int = QUEUE_SIZE) -> FastAPI:
    demo = create_demo(screener, examples, queue_size)
    theme = gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"])
    return gr.mount_gradio_app(FastAPI(openapi_url=None), demo, "/", show_error=False, theme=theme, footer_links=[])


def serve(screener: Screener, host: str, port: int, examples: Path | None = None, open_browser: bool = False) -> None:
    """Serve until interrupted."""
    app = create_app(screener, examples)
    screener(Image.new("RGB", (640, 480), "pink"))  # so that the first visitor does not wait for the networks to open
    with listen(host, port) as listener:
        address = address_of(listener, host)
        print(f"Running on {address} (press Ctrl+C to stop)", flush=True)
        if open_browser:
            show_in_browser(address)
        web_server(app).run([listener])


def web_server(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app, http=ImpatientProtocol, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=3
    )
    return uvicorn.Server(config)
