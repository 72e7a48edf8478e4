"""Which requests reach the app at all, and what the browser may do with the answers."""

import re

import gradio as gr
from starlette._utils import get_route_path
from starlette.datastructures import MutableHeaders, QueryParams
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cervix_models.photos.refusals import MAX_BYTES

LARGEST_UPLOAD = 2 * MAX_BYTES  # all the photographs of one request
LARGEST_CALL = 10_000

# Gradio's other routes serve files, fetch URLs, or write what a visitor sent to disk.
_ASSETS = re.compile(r"(GET|HEAD) /(theme\.css|favicon\.ico|(assets|static|screen/static)/.+)")
_CALLS = r"(GET|HEAD) /(config|gradio_api/(info|queue/data))?|POST /gradio_api/queue/join"
_UPLOADS = re.compile(r"POST /(screen/(report|row|focus)|gradio_api/upload)")

_HEADERS = {
    # Gradio's page needs inline and evaluated script. Nothing may come from, or go to, another host.
    "Content-Security-Policy": (
        "default-src 'self'; script-src 'self' 'unsafe-inline' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; "
        "img-src 'self' data:; form-action 'none'; object-src 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def route_of(scope: Scope) -> str:
    """The path below wherever the page is mounted, exactly as the router will see it."""
    return get_route_path(scope) if "path" in scope else ""


def _calls_of(blocks: gr.Blocks) -> re.Pattern[str]:
    """More is open only where a researcher's use of the page needs it."""
    needed = {
        _CALLS: True,
        "GET /gradio_api/startup-events": blocks.custom_mount_path is None,  # `launch` asks for it
        "POST /login|GET /logout": blocks.auth,
        r"GET /gradio_api/heartbeat/\w+": blocks.config["connect_heartbeat"],  # it keeps a `gr.State` alive
    }
    return re.compile("|".join(routes for routes, is_needed in needed.items() if is_needed))


def gate(app: ASGIApp, blocks: gr.Blocks) -> ASGIApp:
    calls = _calls_of(blocks)

    async def gated(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await app(scope, receive, send)
        request = f"{scope.get('method')} {route_of(scope)}"
        asset, upload = _ASSETS.fullmatch(request), _UPLOADS.fullmatch(request)
        deep_link = "deep_link" in QueryParams(scope["query_string"])
        if not (asset or upload or calls.fullmatch(request)) or deep_link:
            return await PlainTextResponse("Not found", 404)(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS | {"Cache-Control": "no-cache" if asset else "no-store"})
            await send(message)

        limited = RequestBodyLimitMiddleware(app, LARGEST_UPLOAD if upload else LARGEST_CALL)
        return await limited(scope, receive, send_with_headers)

    return gated
