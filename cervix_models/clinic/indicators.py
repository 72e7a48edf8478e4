"""The programme's figures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from cervix_models.clinic import rules
from cervix_models.clinic.tables import Exam
from cervix_models.clinic.terms import TREATMENTS
from cervix_models.metrics.scores import kappa

READERS = {"examiner": rules.examiner_reading, "model": rules.model_reading, "verifier": rules.verifier_reading}


@dataclass(frozen=True)
class Share:
    part: int
    whole: int

    @classmethod
    def of(cls, flags: Iterable[bool]) -> "Share":
        counted = list(flags)
        return cls(sum(counted), len(counted))

    def __str__(self) -> str:
        return f"{self.part / self.whole:.0%} ({self.part} of {self.whole})" if self.whole else "none yet"


@dataclass(frozen=True)
class Agreement:
    share: Share
    kappa: float | None  # undefined while both readers have only ever said one thing


def rates(exams: Sequence[Exam]) -> dict[str, Share]:
    own, results = [rules.examiner_reading(exam) for exam in exams], [rules.result(exam) for exam in exams]
    return {
        "Positivity, examiner alone": _positivity(own),
        "Positivity, with the model": _positivity(results),
        "Inadequate": Share.of(result == "inadequate" for result in results),
        "Positives treated": Share.of(_treated(exam) for exam in exams if rules.result(exam) == "positive"),
        "Retake rate": Share(sum(exam.retakes for exam in exams), sum(exam.shots for exam in exams)),
        "Retake prompts overridden": Share.of(
            photograph.needs_retake for exam in exams for photograph in exam.photographs.values()
        ),
        "Verified": Share.of(exam.verification is not None for exam in exams),
    }


def agreements(exams: Sequence[Exam]) -> dict[str, Agreement]:
    """Negative against abnormal, over the exams that both readers could read."""
    return {
        f"{one.capitalize()} and {other}": _agreement([(READERS[one](exam), READERS[other](exam)) for exam in exams])
        for one, other in combinations(READERS, 2)
    }


def _positivity(readings: list[str | None]) -> Share:
    return Share.of(reading in rules.ABNORMAL for reading in readings if reading in rules.CONCLUSIVE)


def _treated(exam: Exam) -> bool:
    return exam.action in TREATMENTS or any(outcome.outcome == "treated" for outcome in exam.outcomes)


def _agreement(readings: list[tuple[str | None, str | None]]) -> Agreement:
    pairs = [(a in rules.ABNORMAL, b in rules.ABNORMAL) for a, b in readings if {a, b} <= set(rules.CONCLUSIVE)]
    share = Share.of(a == b for a, b in pairs)
    if len({called for pair in pairs for called in pair}) < 2:
        return Agreement(share, None)
    first, second = np.transpose(pairs)
    return Agreement(share, float(kappa(first, second, np.ones((1, len(pairs))))[0]))
