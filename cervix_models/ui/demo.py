"""The page as a Gradio `Blocks` that keeps its privacy guards when it is launched, mounted or added to."""

import os
from functools import wraps
from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from gradio.routes import App
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from cervix_models.base.errors import CervixError
from cervix_models.screening.screener import Screener
from cervix_models.time_limits import limit_upload_time
from cervix_models.ui.allow_list import gate, route_of
from cervix_models.ui.api import Api
from cervix_models.ui.examples import Gallery, load_gallery
from cervix_models.ui.page import build_page
from cervix_models.ui.reading_queue import QUEUE_SIZE, QueueFull, ReadingQueue
from cervix_models.ui.routes import page_routes
from cervix_models.ui.shares import share_fairly
from cervix_models.ui.words import WORDS


def create_demo(
    screener: Screener | None = None, examples: str | os.PathLike[str] | None = None, queue_size: int = QUEUE_SIZE
) -> gr.Blocks:
    """The page on `screener`, or on the bundled models, with a gallery of the photographs in `examples`."""
    # For any Blocks that this one is rendered in, too. A Space turns rendering on the server on.
    os.environ.update(GRADIO_ANALYTICS_ENABLED="False", GRADIO_SSR_MODE="False", GRADIO_MCP_SERVER="False")
    gallery = load_gallery(Path(examples)) if examples else Gallery()
    readings = ReadingQueue(screener or Screener.from_pretrained(), queue_size)
    api = Api(readings)
    api.router.include_router(page_routes(readings, gallery))
    with gr.Blocks(title=WORDS["title"]) as demo:
        build_page(gallery)
        gr.api(api.report, api_name="report", concurrency_limit=None)  # the queue sets the limit
    demo.extra_startup_events.append(api.start_sweeping)
    return demo


_create_gradio_app = App.create_app


@wraps(_create_gradio_app)
def _create_guarded_app(blocks: gr.Blocks, *arguments: Any, **options: Any) -> App:
    owners = (getattr(event.fn, "__self__", None) for event in blocks.fns.values())
    api = next((owner for owner in owners if isinstance(owner, Api)), None)
    if api is None:
        return _create_gradio_app(blocks, *arguments, **options)
    _refuse_leaks(blocks, options.get("mcp_server"))
    blocks.space_id = None  # or Gradio would add a banner, with fonts and figures from other hosts
    blocks.run_history = blocks.analytics_enabled = blocks.enable_monitoring = blocks.pwa = False
    blocks.footer_links = [link for link in getattr(blocks, "footer_links", None) or [] if link != "runs"]
    app = _create_gradio_app(blocks, *arguments, **options)
    api.blocks = blocks
    app.add_middleware(_own_routes, api, app)
    for guard in (api.guard, limit_upload_time, share_fairly):
        app.add_middleware(guard)
    app.add_middleware(gate, blocks)
    return app


# `launch` and `mount_gradio_app` both end here, and a Blocks has no hook of its own for routes or middleware.
# Guards that had to be passed as options would be lost by whoever forgot them. Other Blocks are left alone.
App.create_app = staticmethod(_create_guarded_app)  # type: ignore[method-assign]


def _refuse_leaks(blocks: gr.Blocks, mcp_server: bool | None) -> None:
    if mcp_server or getattr(blocks, "ssr_mode", False):
        raise CervixError("ssr_mode and mcp_server would go round the page's privacy guards. Leave them off.")
    for block in blocks.blocks.values():
        if "upload" in getattr(block, "EVENTS", ()) and not isinstance(block, gr.HTML):
            raise CervixError(
                f"gr.{type(block).__name__} keeps files on the server's disk, each at a URL, and this page promises "
                "not to. Put it in a Blocks of its own, and mount that beside this one."
            )


def _own_routes(gradio_routes: ASGIApp, api: Api, gradio: App) -> ASGIApp:
    """Middleware that answers the page's requests and uploads in Gradio's place, behind Gradio's login if any."""
    own = FastAPI(exception_handlers={CervixError: _explain, ClientDisconnect: _explain})
    own.include_router(api.router)
    own.mount("/screen/static", StaticFiles(directory=Path(__file__).parent / "static"))

    async def routed(scope: Scope, receive: Receive, send: Send) -> None:
        if not route_of(scope).startswith(("/screen/", "/gradio_api/upload")):
            return await gradio_routes(scope, receive, send)
        if (gradio.auth or gradio.auth_dependency) and await gradio.get_current_user(Request(scope)) is None:
            return await JSONResponse({"detail": "Log in first."}, 401)(scope, receive, send)
        return await own(scope, receive, send)

    return routed


async def _explain(_: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 503 if isinstance(error, QueueFull) else 400)
