"""What the page asks of the server. Each request brings its photographs and is answered in full, so nothing is kept."""

from base64 import b64encode
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, File, Form, HTTPException, UploadFile

from cervix_models.report import html, table
from cervix_models.report.formats import FORMATS
from cervix_models.report.wording import concern, headline
from cervix_models.ui.examples import Gallery
from cervix_models.ui.reading_queue import ReadingQueue, take

MOST_SHOTS = 12
DOWNLOADS = {".pdf": "PDF", ".json": "JSON", ".fhir.json": "FHIR"}

Acetic = Annotated[bool | None, Form()]


def page_routes(readings: ReadingQueue, gallery: Gallery) -> APIRouter:
    router = APIRouter(prefix="/screen")

    @router.post("/report")
    async def full_report(
        photo: Annotated[list[UploadFile] | None, File()] = None,
        before: UploadFile | None = None,
        example: Annotated[int | None, Form(ge=0, lt=len(gallery.examples))] = None,
        acetic: Acetic = None,
    ) -> dict[str, Any]:
        shots = [*([] if example is None else [gallery.examples[example].upload()]), *(photo or [])]
        if not 1 <= len(shots) <= MOST_SHOTS:
            raise HTTPException(400, f"Send from 1 to {MOST_SHOTS} photographs of one woman.")

        def answer() -> dict[str, Any]:
            report = readings.read(shots, acetic, before)
            downloads = {ending: b64encode(FORMATS[ending](report)).decode() for ending in DOWNLOADS}
            return {"report": report.to_dict(), "html": html.render(report), "downloads": downloads}

        return await readings.run(answer)

    @router.post("/row")
    async def table_row(photo: UploadFile, acetic: Acetic = None) -> dict[str, Any]:
        report = await readings.run(lambda: readings.read([photo], acetic))
        return {"cells": table.row(report), "headline": asdict(headline(report)), "concern": concern(report)}

    @router.post("/focus")
    async def focus(photo: UploadFile) -> dict[str, Any]:
        return asdict(await readings.run(lambda: readings.screener.focus(take(photo))))

    return router
