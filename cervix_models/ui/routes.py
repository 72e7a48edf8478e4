"""What the page asks of the server. Each request brings its photographs and is answered in full, so nothing is kept."""

from base64 import b64encode
from dataclasses import asdict
from datetime import timedelta, timezone
from typing import Annotated, Any

from fastapi import APIRouter, File, Form, HTTPException, UploadFile

from cervix_models.report import html, pdf, table
from cervix_models.report.formats import FORMATS
from cervix_models.report.wording import concern, headline
from cervix_models.ui.examples import Gallery
from cervix_models.ui.reading_queue import ReadingQueue, take

MOST_SHOTS = 12
LONGEST_NAME = 255
DOWNLOADS = {".pdf": "PDF", ".json": "JSON", ".fhir.json": "FHIR"}

Acetic = Annotated[bool | None, Form()]
Language = Annotated[str | None, Form()]
# A form spells a quote in a file's name as %22, which a name may also hold. So the page sends the names beside it.
Names = Annotated[list[str] | None, Form()]


def page_routes(readings: ReadingQueue, gallery: Gallery) -> APIRouter:
    router = APIRouter(prefix="/screen")

    @router.post("/report")
    async def full_report(
        photo: Annotated[list[UploadFile] | None, File()] = None,
        before: UploadFile | None = None,
        example: Annotated[int | None, Form(ge=0, lt=len(gallery.examples))] = None,
        acetic: Acetic = None,
        language: Language = None,
        utc_offset: Annotated[int | None, Form(gt=-24 * 60, lt=24 * 60)] = None,
        photo_name: Names = None,
        before_name: Names = None,
    ) -> dict[str, Any]:
        _rename(photo or [], photo_name)
        _rename([before] if before else [], before_name)
        shots = [*([] if example is None else [gallery.examples[example].upload()]), *(photo or [])]
        if not 1 <= len(shots) <= MOST_SHOTS:
            raise HTTPException(400, f"Send from 1 to {MOST_SHOTS} photographs of one woman.")

        def answer() -> dict[str, Any]:
            report = readings.read(shots, acetic, before, language)
            zone = None if utc_offset is None else timezone(timedelta(minutes=utc_offset))
            files = {
                ending: pdf.render(report, zone) if ending == ".pdf" else FORMATS[ending](report)
                for ending in DOWNLOADS
            }
            downloads = {ending: b64encode(content).decode() for ending, content in files.items()}
            return {"report": report.to_dict(), "html": html.render(report), "downloads": downloads}

        return await readings.run(answer)

    @router.post("/row")
    async def table_row(
        photo: UploadFile, acetic: Acetic = None, language: Language = None, photo_name: Names = None
    ) -> dict[str, Any]:
        _rename([photo], photo_name)
        report = await readings.run(lambda: readings.read([photo], acetic, language=language))
        return {"cells": table.row(report), "headline": asdict(headline(report)), "concern": concern(report)}

    @router.post("/focus")
    async def focus(photo: UploadFile, language: Language = None) -> dict[str, Any]:
        return asdict(await readings.run(lambda: readings.screener.focus(take(photo), language=language)))

    return router


def _rename(uploads: list[UploadFile], names: list[str] | None) -> None:
    for upload, name in zip(uploads, names or [], strict=False):
        upload.filename = name[:LONGEST_NAME]
