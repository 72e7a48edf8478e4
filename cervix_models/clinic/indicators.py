"""The programme's figures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from cervix_models.base.languages import N_
from cervix_models.clinic import pathway, rules
from cervix_models.clinic.tables import Exam
from cervix_models.clinic.words import _
from cervix_models.metrics.scores import kappa

PAIRS = (N_("Examiner and model"), N_("Examiner and verifier"), N_("Model and verifier"))


@dataclass(frozen=True)
class Share:
    part: int
    whole: int

    @classmethod
    def of(cls, flags: Iterable[bool]) -> "Share":
        counted = list(flags)
        return cls(sum(counted), len(counted))

    def __str__(self) -> str:
        if not self.whole:
            return _("none yet")
        percent = round(100 * self.part / self.whole)
        return _("{percent}% ({part} of {whole})", percent=percent, part=self.part, whole=self.whole)


@dataclass(frozen=True)
class Agreement:
    share: Share
    kappa: float | None  # undefined while both readers have only ever said one thing


def rates(exams: Sequence[Exam]) -> dict[str, Share]:
    own, results = [exam.reading for exam in exams], [rules.result(exam) for exam in exams]
    return {
        N_("Positivity, examiner alone"): _positivity(own),
        N_("Positivity, with the model"): _positivity(results),
        N_("Inadequate"): Share.of(result == "inadequate" for result in results),
        N_("Positives treated"): Share.of(
            pathway.is_treated(exam) for exam in exams if rules.concern(exam) == "positive"
        ),
        N_("Retake rate"): Share(sum(exam.retakes for exam in exams), sum(exam.shots for exam in exams)),
        N_("Retake prompts overridden"): Share.of(
            photograph.needs_retake or rules.is_late(photograph)
            for exam in exams
            for photograph in exam.photographs.values()
        ),
        N_("Verified"): Share.of(bool(exam.verifications) for exam in exams),
    }


def agreements(exams: Sequence[Exam]) -> dict[str, Agreement]:
    """Negative against abnormal, over the exams that both readers could read."""
    readings = [_blind_readings(exam) for exam in exams]
    return {
        pair: _agreement([(read[one], read[other]) for read in readings])
        for pair, (one, other) in zip(PAIRS, combinations(range(3), 2), strict=True)
    }


def _blind_readings(exam: Exam) -> tuple[str | None, ...]:
    """The examiner's, the model's and the verifiers', each as made before seeing another."""
    firsts = {answers.verifier: answers for answers in reversed(exam.verifications) if answers.shots == exam.shots}
    verifier = rules.gravest(*(rules.answered(exam, answers) for answers in firsts.values()))
    return exam.first_reading, rules.model_reading(exam), verifier


def _positivity(readings: list[str | None]) -> Share:
    return Share.of(reading in rules.ABNORMAL for reading in readings if reading in rules.CONCLUSIVE)


def _agreement(readings: list[tuple[str | None, str | None]]) -> Agreement:
    pairs = [(a in rules.ABNORMAL, b in rules.ABNORMAL) for a, b in readings if {a, b} <= set(rules.CONCLUSIVE)]
    share = Share.of(a == b for a, b in pairs)
    if len({called for pair in pairs for called in pair}) < 2:
        return Agreement(share, None)
    first, second = np.transpose(pairs)
    return Agreement(share, float(kappa(first, second, np.ones((1, len(pairs))))[0]))
