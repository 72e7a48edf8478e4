"""What staff were told had been saved, and what must follow from it. It shares no code with the clinic's rules."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date

DIAGNOSES = ("no_disease", "precancer", "cancer_care")


@dataclass
class Exam:
    woman: int
    day: date
    voided: bool = False
    pregnant: str = "no"
    junction: str | None = None
    reading: str | None = None
    unblinded: bool = False
    model: str | None = None
    validated: bool = False
    verifiers: dict[str, dict] = field(default_factory=dict)
    action: str | None = None

    def said(self, question, answer):
        return any(answers.get(question) == answer for answers in self.verifiers.values())

    @property
    def suspected(self):
        """2 where it counts, 1 where the model only advises."""
        by_model = self.unblinded and self.model == "suspicious"
        if self.reading == "suspicious" or self.said("cancer", "yes") or (by_model and self.validated):
            return 2
        return int(by_model and not self.said("cancer", "no"))

    @property
    def verified_as(self):
        return 2 if self.said("cancer", "yes") else int(self.said("via", "positive"))

    def is_abandoned_with_suspicion(self, today):
        judged = self.said("cancer", "yes") or self.said("cancer", "no")
        return self.model == "suspicious" and not (self.unblinded or judged or self.voided) and self.day < today

    @property
    def positive(self):
        by_model = self.unblinded and self.model == "positive" and self.validated
        return self.reading == "positive" or self.said("via", "positive") or by_model


@dataclass
class Entry:
    woman: int
    kind: str
    exams: set[int]  # hers when it was written
    suspected: dict[int, int]
    day: date
    finished: set[int]  # anyone's, by then
    voided: bool = False


@dataclass
class Ledger:
    exams: dict[int, Exam] = field(default_factory=dict)
    entries: dict[int, Entry] = field(default_factory=dict)
    merges: dict[int, tuple] = field(default_factory=dict)
    writes: Counter = field(default_factory=Counter)  # by what a form addresses

    def exams_of(self, woman):
        return {number: exam for number, exam in self.exams.items() if exam.woman == woman and not exam.voided}

    def entries_of(self, woman, *kinds):
        return [one for one in self.entries.values() if one.woman == woman and one.kind in kinds and not one.voided]

    def entry(self, woman, kind, day):
        exams, finished = self.exams_of(woman), {number for number, exam in self.exams.items() if exam.action}
        return Entry(woman, kind, set(exams), {number: exam.suspected for number, exam in exams.items()}, day, finished)

    def followed_by(self, number, *kinds):
        """In the record that it is in now."""
        exam = self.exams[number]
        return any(
            number in one.exams | one.finished or (exam.day < one.day and one.kind in ("treated", "cancer_care"))
            for one in self.entries_of(exam.woman, *kinds)
        )

    def suspected(self, woman):
        def answered(number):
            return max((entry.suspected.get(number, 0) for entry in self.entries_of(woman, *DIAGNOSES)), default=0)

        exams = self.exams_of(woman).items()
        return any(exam.suspected > answered(n) and not self.followed_by(n, "cancer_care") for n, exam in exams)

    def untreated(self, woman):
        exams = self.exams_of(woman)
        answered = {number for number in exams if self.followed_by(number, "treated", *DIAGNOSES)}

        def settled_by(number, later):
            clear = later > number and exams[later].reading == "negative"
            treated = later >= number and exams[later].action in ("ablation", "excision")
            return treated or (clear and not exams[later].positive and not exams[later].suspected)

        return any(
            exam.positive and number not in answered and not any(settled_by(number, later) for later in exams)
            for number, exam in exams.items()
        )

    def contraindications(self, exam):
        holds = {
            "pregnancy": exam.pregnant != "no",
            "junction": exam.junction != "yes" or exam.said("junction", "no"),
            "inadequate": exam.reading == "inadequate",
            "suspicion": self.suspected(exam.woman),
            "cancer": bool(self.entries_of(exam.woman, "cancer_care")),
        }
        return [name for name, recorded in holds.items() if recorded]
