"""The one door to every page: who is asking, whether their role allows it, and what they sent."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from cervix_models.base.errors import CervixError
from cervix_models.clinic import accounts, rules, terms
from cervix_models.clinic.forms import Fields
from cervix_models.clinic.store import NotFoundError, Store, Work
from cervix_models.clinic.tables import Account
from cervix_models.photos.refusals import MAX_BYTES
from cervix_models.report.types import NOTICE

Handler = Callable[..., Response]

COOKIE = "cervix_clinic"
FORM_BYTES = 64_000
HOMES = {"examiner": "/patients", "verifier": "/cases", "supervisor": "/recall"}

_templates = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_templates.globals |= {"terms": terms, "rules": rules, "notice": NOTICE}
_templates.filters["day"] = lambda time: time.replace(tzinfo=UTC).astimezone().date().isoformat()


@dataclass
class Visit:
    """One request."""

    request: Request
    account: Account | None = None
    fields: Fields = field(default_factory=dict)

    @property
    def store(self) -> Store:
        return self.request.app.state.store

    @property
    def actor(self) -> str:
        assert self.account is not None
        return self.account.name

    def work(self) -> AbstractContextManager[Work]:
        return self.store.work(self.actor)

    def page(self, template: str, *, error: object = None, status: int = 400, **values: Any) -> Response:
        """`status` is sent only with an `error`. What was typed is offered again, so an error loses nothing."""
        values = {"account": self.account, "error": error, "fields": self.fields} | values
        return HTMLResponse(_templates.get_template(f"{template}.html").render(values), status if error else 200)

    def refuse(self, error: object, status: int) -> Response:
        return self.page("base", error=error, status=status)


class Pages:
    """The routes of one role; with `None`, those that need no sign-in."""

    def __init__(self, role: str | None) -> None:
        self.role = role
        self.routes: list[Route] = []

    def route(self, path: str, *methods: str, upload: bool = False) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            async def endpoint(request: Request) -> Response:
                visit = Visit(request)
                try:
                    return await self._answer(visit, handler, upload)
                except CervixError as error:
                    return visit.refuse(error, 404 if isinstance(error, NotFoundError) else 400)
                except ClientDisconnect:
                    return Response(status_code=400)
                except OSError as error:
                    logging.getLogger(__name__).error(error)
                    return visit.refuse("The clinic's disk is full or failing, so that may not be saved.", 503)

            self.routes.append(Route(path, endpoint, methods=methods, name=handler.__name__))
            return handler

        return register

    async def _answer(self, visit: Visit, handler: Handler, upload: bool) -> Response:
        request = visit.request
        if token := request.cookies.get(COOKIE):
            visit.account = await run_in_threadpool(accounts.signed_in, visit.store, token)
        if self.role is not None:
            if visit.account is None:
                return go_to("/sign-in")
            if visit.account.role != self.role:
                await run_in_threadpool(_log_refusal, visit, handler)
                return visit.refuse(f"This page is for the {self.role}'s role.", 403)
        if request.method != "POST":
            return await run_in_threadpool(handler, visit, **request.path_params)
        if "transfer-encoding" in request.headers:
            return visit.refuse("The request must state its length.", 411)
        if int(request.headers.get("content-length", 0)) > FORM_BYTES + upload * MAX_BYTES:
            return visit.refuse(f"That is too much to send. A photograph may have {MAX_BYTES // 10**6} MB.", 413)
        async with request.form(max_files=int(upload)) as visit.fields:
            return await run_in_threadpool(handler, visit, **request.path_params)


def go_to(path: str) -> Response:
    return RedirectResponse(path, 303)


def _log_refusal(visit: Visit, handler: Handler) -> None:
    with visit.work() as work:
        work.log("was refused", handler.__name__)
