"""The `/report` endpoint for gradio_client.

Gradio's own upload route files a photograph under a hash of its content, and its queue opens any path or URL that
looks like a file. So uploads are held here under single-use tickets, and the queue only ever sees a ticket.
"""

import asyncio
import json
import secrets
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

import gradio as gr
from fastapi import APIRouter
from pydantic import BaseModel, Field, StrictBool
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cervix_models.base.errors import CervixError
from cervix_models.ui.allow_list import route_of
from cervix_models.ui.reading_queue import QueueFull, ReadingQueue
from cervix_models.ui.shares import Shares, client_of

KEPT_SECONDS = 240  # with the sweep's interval, under the five minutes that the page promises
SWEEP_SECONDS = 30
MOST_UPLOADS = 128
UPLOADS_ONLY = "Upload the photograph, as handle_file('photo.jpg') does. URLs and paths on the server are not read."
EXPIRED = "An upload that waits too long, or among too many others, is dropped: send it again."
_USAGE = {  # in the shape that gradio_client shows to its caller
    "__type__": "validate",
    "is_valid": False,
    "parameter_name": "photo, acetic",
    "message": f"{UPLOADS_ONLY} `acetic` is True, False or None, and a session hash has 10 characters or more.",
}


class _Uploaded(BaseModel):
    path: str


class _Call(BaseModel):
    data: tuple[_Uploaded, StrictBool | None]
    session_hash: str = Field(min_length=10)  # whoever knows it can collect the answer


@dataclass(frozen=True)
class _Held:
    upload: UploadFile
    client: str
    came: float


def _names_a_file(value: Any) -> bool:
    if isinstance(value, dict):
        return "path" in value or "url" in value or any(map(_names_a_file, value.values()))
    return isinstance(value, list) and any(map(_names_a_file, value))


class Api:
    blocks: gr.Blocks  # the one that is served, which may be a researcher's own with the page inside it

    def __init__(self, readings: ReadingQueue) -> None:
        self._readings = readings
        self._uploads: dict[str, _Held] = {}  # oldest first
        self._shares = Shares()
        self._sessions: dict[str, float] = {}
        self.router = APIRouter()
        self.router.post("/gradio_api/upload")(self._upload)

    async def report(self, photo: gr.FileData, acetic: bool | None = None) -> dict:
        """Report on a photograph. `acetic` says that acetic acid was applied a minute or more earlier."""
        ticket = str(photo)  # all that `guard` lets through
        if ticket not in self._uploads:
            raise gr.Error(f"{UPLOADS_ONLY} {EXPIRED}", print_exception=False)
        async with self._shares.of(self._uploads[ticket].client):
            try:
                if ticket not in self._uploads:  # dropped while it waited
                    raise QueueFull
                upload = self._uploads.pop(ticket).upload
                with upload.file:
                    return await self._readings.run(lambda: self._readings.read([upload], acetic).to_dict())
            except QueueFull as error:
                raise gr.Error(str(error), print_exception=False) from None

    def guard(self, app: ASGIApp) -> ASGIApp:
        """Middleware that lets no path or URL reach Gradio's queue."""

        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            if route_of(scope) == "/gradio_api/queue/data" and not self._has_answer_due(Request(scope)):
                return await JSONResponse({"detail": "No answer is due to this session."}, 404)(scope, receive, send)
            if route_of(scope) != "/gradio_api/queue/join":
                return await app(scope, receive, send)
            try:
                body = self._rebuild(json.loads(await Request(scope, receive).body()))
            except (ValueError, RecursionError, ClientDisconnect):
                return await JSONResponse({"detail": [_USAGE]}, 422)(scope, receive, send)

            async def rebuilt() -> Message:
                return {"type": "http.request", "body": json.dumps(body).encode()}

            return await app(scope, rebuilt, send)

        return guarded

    def _rebuild(self, sent: Any) -> dict[str, Any]:
        """A call for a report keeps a ticket and an answer only. A researcher's own event may carry no file."""
        added = [index for index, event in self.blocks.fns.items() if event.fn != self.report]
        if isinstance(sent, dict) and sent.get("fn_index") in added and not _names_a_file(sent):
            return sent
        call = _Call.model_validate(sent)
        self._sessions[call.session_hash] = time.monotonic()
        own = next(index for index in self.blocks.fns if index not in added)
        return {"data": [call.data[0].path, call.data[1]], "fn_index": own, "session_hash": call.session_hash}

    async def start_sweeping(self) -> None:
        self._sweeping = asyncio.create_task(self._sweep())

    async def _sweep(self) -> None:
        """Drop uploads that no call used, and the answers that Gradio keeps for each session."""
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            oldest = time.monotonic() - KEPT_SECONDS
            for ticket in [ticket for ticket, held in self._uploads.items() if held.came < oldest]:
                self._uploads.pop(ticket).upload.file.close()
            holder, queue = self.blocks.state_holder, self.blocks._queue
            stores: list[dict[str, Any]] = [holder.session_data, holder.time_last_used, self._sessions]
            stores += [queue.pending_messages_per_session, queue.pending_event_ids_session]
            for session in [session for session, called in self._sessions.items() if called < oldest]:
                for store in stores:
                    store.pop(session, None)

    def _has_answer_due(self, request: Request) -> bool:
        # Gradio would log a traceback for an unknown session, and hold a finished one's connection for ever.
        return bool(self.blocks._queue.pending_event_ids_session.get(request.query_params.get("session_hash", "")))

    async def _upload(self, request: Request) -> list[str]:
        # Parsed here, since FastAPI would close the file as soon as this request ends.
        upload = (await request.form(max_files=1, max_fields=0)).get("files")
        if not isinstance(upload, UploadFile):
            raise CervixError("Send the photograph as the form field `files`.")
        ticket = secrets.token_urlsafe()
        self._uploads[ticket] = _Held(upload, client_of(request.scope), time.monotonic())
        if len(self._uploads) > MOST_UPLOADS:
            self._make_room()
        return [ticket]

    def _make_room(self) -> None:
        """Drop the oldest upload of whoever holds most. Refusing the newest would let one client lock all out."""
        counts = Counter(held.client for held in self._uploads.values())
        ticket = max(self._uploads, key=lambda ticket: counts[self._uploads[ticket].client])
        self._uploads.pop(ticket).upload.file.close()
