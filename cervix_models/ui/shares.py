"""No client may take every place in the queue: past its share, its requests wait for its own earlier ones."""

import asyncio
from contextlib import suppress
from ipaddress import ip_address, ip_network
from weakref import WeakValueDictionary

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

SHARE = 12  # on the page, and as many again through the API: together fewer than the queue holds


class Shares:
    def __init__(self) -> None:
        self._in_use: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    def of(self, client: str) -> asyncio.Semaphore:
        return self._in_use.setdefault(client, asyncio.Semaphore(SHARE))


def share_fairly(app: ASGIApp) -> ASGIApp:
    """Middleware. A request's body is not read while it waits."""
    shares = Shares()

    async def shared(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":
            return await app(scope, receive, send)
        async with shares.of(client_of(scope)):
            return await app(scope, receive, send)

    return shared


def client_of(scope: Scope) -> str:
    """The nearest public address on the request's way here. Proxies, as on a Space, have private ones."""
    peer = scope["client"][0] if scope.get("client") else ""
    forwarded = ",".join(Headers(scope=scope).getlist("x-forwarded-for")).split(",")
    for hop in [peer, *reversed(forwarded)]:
        with suppress(ValueError):
            if (address := ip_address(hop.strip())).is_global:
                # One subscriber has a whole IPv6 network.
                return str(ip_network((address, 64), strict=False) if address.version == 6 else address)
    return peer
