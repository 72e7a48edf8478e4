"""The chain from a photograph to a report, which the page, the command line and Python all call."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, overload

from cervix_models.base.errors import CervixError
from cervix_models.base.languages import SOURCE, checked_language, speaking
from cervix_models.base.stages import FOLDERS
from cervix_models.photos.photo import Photo, PhotoSource
from cervix_models.photos.reading import read_photo
from cervix_models.photos.refusals import PhotoError
from cervix_models.preprocessing import WHOLE_FRAME, Box, placed
from cervix_models.report.report import Report
from cervix_models.report.types import Cervix, Quality, Reason
from cervix_models.runtime.contract import Configs, Numbers, Stage
from cervix_models.runtime.cores import map_on_cores
from cervix_models.screening.decisions import admit, decide, locate, quality_faults, rate_quality, refusal
from cervix_models.screening.detection import Detector, start_inspecting
from cervix_models.screening.shots import combine


@dataclass(frozen=True)
class Focus:
    """What guides a camera. `cervix` is `None` where a report would say that the picture shows none."""

    cervix: Cervix | None
    quality: Quality
    faults: list[Reason]


class Screener:
    """Reads cervical screening photographs. One instance may be called from several threads."""

    def __init__(
        self, stages: Mapping[str, Stage], configs: Configs, hashes: Mapping[str, str], language: str = SOURCE
    ) -> None:
        self.stages, self.configs, self.hashes = stages, configs, hashes
        self.language = checked_language(language)

    @classmethod
    def from_pretrained(
        cls,
        source: str | os.PathLike[str] | None = None,
        *,
        revision: str | None = None,
        token: str | bool | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        local_files_only: bool = False,
        language: str = SOURCE,
        **replacements: Any,
    ) -> "Screener":
        """Load the bundled models, a folder of them, or a Hub namespace.

        A keyword named after a stage (see `stages`) replaces it with a callable, a model or a model's folder.
        Reports are in `language`, unless a call names another.
        """
        from cervix_models.screening.loading import load

        if unknown := replacements.keys() - FOLDERS.keys():
            raise TypeError(f"No stage is called {', '.join(sorted(unknown))}. The stages are {', '.join(FOLDERS)}.")
        hub = {"revision": revision, "token": token, "cache_dir": cache_dir, "local_files_only": local_files_only}
        return cls(*load(source, replacements, hub), language)

    @overload
    def __call__(
        self, photos: PhotoSource, *, acetic: bool | None = None, box: Box | None = None, language: str | None = None
    ) -> Report: ...
    @overload
    def __call__(
        self, photos: list[Any] | tuple[Any, ...], *, acetic: bool | None = None, language: str | None = None
    ) -> list[Report]: ...
    def __call__(
        self, photos: Any, *, acetic: bool | None = None, box: Box | None = None, language: str | None = None
    ) -> Report | list[Report]:
        """Report on a photograph, or on each of a list. An unreadable one gets the status `error`.

        `acetic` says that acetic acid was applied a minute or more earlier. `box` overrides the detector's.
        """
        if isinstance(photos, list | tuple):
            if box is not None:
                raise TypeError("A box belongs to one photograph, not to a list.")
            return list(self.stream(photos, acetic=acetic, language=language))
        if not isinstance(acetic, bool | None):
            raise TypeError(f"acetic must be True, False or None, not {acetic!r}.")
        with speaking(language or self.language):
            try:
                photo = read_photo(photos)
            except PhotoError as error:
                report = refusal("error", [Reason(error.code, str(error))], acetic)
            else:
                report = decide(photo, self.measure(photo, box), self.configs, acetic)
        name = os.fspath(photos) if isinstance(photos, str | os.PathLike) else None
        return replace(report, file=name, models={FOLDERS[stage]: digest for stage, digest in self.hashes.items()})

    def stream(
        self, photos: Iterable[PhotoSource], *, acetic: bool | None = None, language: str | None = None
    ) -> Iterator[Report]:
        """Reports in input order, a photograph to a core, holding only a few in memory."""
        return map_on_cores(lambda photo: self(photo, acetic=acetic, language=language), photos)

    def combine(
        self,
        shots: Sequence[PhotoSource],
        *,
        acetic: bool | None = None,
        before: PhotoSource | None = None,
        language: str | None = None,
    ) -> Report:
        """One report from several shots of one woman. `before`, taken before the acid, is read only for cancer."""
        if not isinstance(shots, list | tuple) or not shots:
            raise TypeError("combine() takes a list of one or more photographs.")
        if len(shots) > 1:
            reports = self(shots, acetic=acetic, language=language)
        else:
            reports = [self(shots[0], acetic=acetic, language=language)]
        return combine(reports, [] if before is None else [self(before, acetic=False, language=language)])

    def focus(self, source: PhotoSource, *, language: str | None = None) -> Focus:
        """Box, blur and lighting only, to guide a camera. Raises `PhotoError`."""
        numbers = self.measure(read_photo(source))  # the detector alone boxes anything, so the gate must run too
        cervix = None if admit(numbers, self.configs)[0] == "not_cervix" else locate(numbers)
        with speaking(language or self.language):
            return Focus(cervix, rate_quality(numbers), quality_faults(numbers, self.configs))

    def measure(self, photo: Photo, box: Box | None = None) -> Numbers:
        """Every stage's numbers before any decision, even for a photograph that would be refused."""
        if box is not None and not (0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1):
            raise CervixError("A box is (x0, y0, x1, y1) as fractions of the photograph, with x0 < x1 and y0 < y1.")
        detector = self.stages["detector"]
        frame = detector.frame(photo) if box is None and isinstance(detector, Detector) else WHOLE_FRAME
        if frame == WHOLE_FRAME:
            return self._measure(photo, box, frame)
        # Cut out first, so that a screenshot gets the very crop of its photograph.
        numbers = self._measure(photo.part(frame), None)
        return numbers | {"box": placed(numbers["box"], frame), "cut_out": (numbers["box"], frame)}

    def _measure(self, photo: Photo, box: Box | None, frame: Box | None = None) -> Numbers:
        box, inspected = start_inspecting(self.stages["detector"], photo, box, frame)
        numbers: Numbers = {}
        # Heads that share an encoder are one callable under several names, so it runs once.
        for stage in {id(stage): stage for name, stage in self.stages.items() if name != "detector"}.values():
            numbers |= stage(photo, box)
        return inspected() | numbers
