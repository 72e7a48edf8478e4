"""How long a server waits for a sender. uvicorn alone waits for ever, holding the connection and a temporary file."""

import asyncio
from typing import Any

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

PATIENCE = 60.0  # seconds of silence
SLOWEST = 1000  # bytes a second, well under a 2G link


def limit_upload_time(app: ASGIApp) -> ASGIApp:
    """Middleware that answers 408 to a request whose body stalls or trickles. The app sees a sender that has left."""

    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        clock = asyncio.get_running_loop().time
        allowance, finished, timed_out = PATIENCE, False, False

        async def receive_in_time() -> Message:
            nonlocal allowance, finished, timed_out
            if finished:  # an app that listens now only wants to know when the visitor leaves
                return await receive()
            began = clock()
            try:
                async with asyncio.timeout(allowance):
                    message = await receive()
            except TimeoutError:
                finished = timed_out = True
                detail = {"detail": "The upload stalled. Check the connection and send it again."}
                await JSONResponse(detail, 408, {"Connection": "close"})(scope, receive, send)
                return {"type": "http.disconnect"}
            allowance = min(PATIENCE, allowance - (clock() - began) + len(message.get("body", b"")) / SLOWEST)
            finished = not message.get("more_body")
            return message

        async def send_unless_answered(message: Message) -> None:
            if not timed_out:
                await send(message)

        return await app(scope, receive_in_time, send_unless_answered)

    return limited


class ImpatientProtocol(H11Protocol):
    """Closes a connection that stalls where no app is listening: in the headers, or in a body that was refused."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._next_check = self.loop.call_later(PATIENCE, self._check)

    def on_response_complete(self) -> None:
        self._next_check.cancel()
        self._next_check = self.loop.call_later(PATIENCE, self._check)
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        super().connection_lost(exc)

    def _check(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()
