"""The page, its routes and the API, put together behind the gate and served."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import gradio as gr
import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from PIL import Image
from starlette.requests import ClientDisconnect

from cervix_models.base.errors import CervixError
from cervix_models.screening.screener import Screener
from cervix_models.serving import address_of, listen, show_in_browser
from cervix_models.time_limits import ImpatientProtocol, limit_upload_time
from cervix_models.ui.allow_list import gate
from cervix_models.ui.api import Api
from cervix_models.ui.examples import Gallery, load_gallery
from cervix_models.ui.page import STATIC, appearance, build_page
from cervix_models.ui.reading_queue import QUEUE_SIZE, QueueFull, ReadingQueue
from cervix_models.ui.routes import page_routes
from cervix_models.ui.shares import share_fairly


def create_app(screener: Screener, examples: Path | None = None, queue_size: int = QUEUE_SIZE) -> FastAPI:
    gallery = load_gallery(examples) if examples else Gallery()
    readings, page = ReadingQueue(screener, queue_size), build_page(gallery)
    api = Api(readings, page)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        sweeping = asyncio.create_task(api.sweep())
        yield
        sweeping.cancel()

    app = FastAPI(lifespan=lifespan, exception_handlers={CervixError: _explain, ClientDisconnect: _explain})
    app.include_router(page_routes(readings, gallery))
    app.include_router(api.router)
    app.mount("/screen/static", StaticFiles(directory=STATIC))
    app.add_middleware(api.guard)
    app.add_middleware(limit_upload_time)
    app.add_middleware(share_fairly)
    app.add_middleware(gate)
    off: dict[str, Any] = dict.fromkeys(["run_history", "enable_monitoring", "ssr_mode", "mcp_server", "pwa"], False)
    return gr.mount_gradio_app(app, page, "/", show_error=False, **off, **appearance())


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


async def _explain(_: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 503 if isinstance(error, QueueFull) else 400)
