"""Taking, cropping and keeping an exam's two photographs. The model runs between transactions, never in one."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from PIL import Image

from cervix_models.base.errors import CervixError
from cervix_models.clinic import exams, rules
from cervix_models.clinic.store import NotFoundError, Store, Work
from cervix_models.clinic.tables import Exam, Photograph
from cervix_models.photos.reading import read_photo
from cervix_models.preprocessing import Box
from cervix_models.report.report import Report
from cervix_models.screening.screener import Screener

NEXT_STEP = {"before": "inspect", "after": "reading"}
STORED_SIDE = 1200  # twice what the model needs, since a specialist will zoom in


def find(exam: Exam, stage: str) -> Photograph:
    if stage not in exam.photographs:
        raise NotFoundError("There is no such photograph.")
    return exam.photographs[stage]


def view(work: Work, exam: Exam, stage: str) -> bytes:
    jpeg = work.read_file(find(exam, stage))
    work.log(f"viewed photograph {stage} acid", exam)
    return jpeg


def retake_advice(photograph: Photograph) -> list[str]:
    """Why the model could not use it. The reasons of a usable photograph would give its reading away."""
    return [reason["message"] for reason in photograph.report["reasons"]] if photograph.needs_retake else []


@dataclass(frozen=True)
class Camera:
    """One examiner's photographs of one exam."""

    store: Store
    screener: Screener
    examiner: str
    exam_number: int

    def take(self, stage: str, upload: bytes) -> None:
        with self.store.work(self.examiner) as work:
            self._exam_at(work, stage)
        jpeg = _as_jpeg(read_photo(upload, STORED_SIDE).image)
        findings = self._findings(jpeg, stage, None)  # of the file that is stored, not of the upload
        with self.store.work(self.examiner) as work:
            exam = self._exam_at(work, stage)
            exam.shots += 1
            exam.retakes += stage in exam.photographs
            _discard(work, exam, stage)
            exam.photographs[stage] = Photograph(file=work.add_file(jpeg), stage=stage, **findings)
            work.log(f"took photograph {stage} acid", exam)

    def keep(self, stage: str, box: Box | None, *, override: bool) -> None:
        """Read it again if the crop was corrected, then go on, unless a retake is advised and not overridden."""
        with self.store.work(self.examiner) as work:
            seen = find(self._exam_at(work, stage), stage)
            jpeg = work.read_file(seen)
        findings = self._findings(jpeg, stage, box) if box else {}
        with self.store.work(self.examiner) as work:
            exam = self._exam_at(work, stage)
            photograph = find(exam, stage)
            if photograph.file != seen.file:
                raise CervixError("The photograph was replaced meanwhile. Check the new one.")
            for column, value in findings.items():
                setattr(photograph, column, value)
            if box:
                work.log(f"corrected crop {stage} acid", exam)
            if override or not photograph.needs_retake:
                exam.step = NEXT_STEP[stage]
                work.log(f"{'overrode retake' if photograph.needs_retake else 'kept photograph'} {stage} acid", exam)

    def skip(self, stage: str) -> None:
        with self.store.work(self.examiner) as work:
            exam = self._exam_at(work, stage)
            _discard(work, exam, stage)
            exam.step = NEXT_STEP[stage]
            work.log(f"skipped photograph {stage} acid", exam)

    def explain(self) -> Report:
        """The stored reading with its evidence, which is drawn afresh because it holds pixels."""
        with self.store.work(self.examiner) as work:
            exam = exams.own(work, self.exam_number)
            if exam.reading is None:
                raise CervixError("Record your own reading first.")
            photograph = rules.model_photograph(exam) or find(exam, "after")
            jpeg, models = work.read_file(photograph), photograph.report["models"]
            work.log("viewed model's report", exam)
        report = self._read(jpeg, photograph.stage, photograph.corrected_box)
        if report.models != models:
            raise CervixError("This exam was read by other models than today's, so its evidence cannot be drawn.")
        return report

    def _exam_at(self, work: Work, stage: str) -> Exam:
        exam = exams.own(work, self.exam_number)
        exams.expect_step(exam, stage)
        if stage == "after" and rules.since_acid(exam) < rules.ACID_WAIT:
            raise CervixError("The acid needs a full minute. Wait for the timer, then photograph.")
        return exam

    def _read(self, jpeg: bytes, stage: str, box: Sequence[float] | None) -> Report:
        return self.screener(jpeg, acetic=stage == "after", box=cast(Box, tuple(box)) if box else None)

    def _findings(self, jpeg: bytes, stage: str, box: Box | None) -> dict[str, Any]:
        report = self._read(jpeg, stage, box)
        # VIA needs the acid, but a growth shows without it.
        via = report.via if report.via and (stage == "after" or report.via.reading == "suspicious") else None
        return {
            "corrected_box": list(box) if box else None,
            "needs_retake": report.via is None,
            "model_reading": via and via.reading,
            "model_result": via and via.result,
            "model_hash": report.models["via"],
            "report": report.to_dict(),
        }


def _discard(work: Work, exam: Exam, stage: str) -> None:
    if stage in exam.photographs:
        work.doubt_file(exam.photographs.pop(stage).file)
        work.session.flush()


def _as_jpeg(image: Image.Image) -> bytes:
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=95, subsampling="4:4:4")
    return stream.getvalue()
