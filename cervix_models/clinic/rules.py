"""The clinical rules: what an exam's readings add up to, and what may or must follow."""

from datetime import timedelta

from cervix_models.clinic.tables import Exam, Photograph, now
from cervix_models.clinic.terms import ACTIONS, READINGS

ACID_WAIT = timedelta(seconds=60)
ACID_FADES = timedelta(minutes=5)
ABNORMAL = ("positive", "suspicious")
CONCLUSIVE = ("negative", *ABNORMAL)


def gravest(*readings: str | None) -> str | None:
    return max((reading for reading in readings if reading), key=list(READINGS).index, default=None)


def examiner_reading(exam: Exam) -> str | None:
    return "suspicious" if exam.cancer_suspected else exam.reading


def model_photograph(exam: Exam) -> Photograph | None:
    """The one that the model's reading rests on. Withheld until the examiner has recorded a reading."""
    if exam.reading is None:
        return None
    before = exam.photographs.get("before")
    return before if before and before.model_reading else exam.photographs.get("after")


def model_reading(exam: Exam) -> str | None:
    photograph = model_photograph(exam)
    return photograph.model_reading if photograph else None


def model_result(exam: Exam) -> str | None:
    """The model's reading as people are shown it: a negative that the safety rules forbid is indeterminate."""
    photograph = model_photograph(exam)
    return photograph.model_result if photograph else None


def verifier_reading(exam: Exam) -> str | None:
    answers = exam.verification
    if answers is None:
        return None
    if answers.cancer == "yes":
        return "suspicious"
    if answers.via == "positive":
        return "positive"
    return "negative" if (answers.cancer, answers.junction, answers.via) == ("no", "yes", "negative") else "inadequate"


def result(exam: Exam) -> str | None:
    """What she was told on the day. The model can raise the examiner's reading, and never lowers it."""
    model = model_reading(exam)
    return gravest(examiner_reading(exam), model if model in ABNORMAL else None)


def concern(exam: Exam) -> str | None:
    """The gravest reading that anyone has made."""
    return gravest(result(exam), verifier_reading(exam))


def is_urgent(exam: Exam) -> bool:
    return concern(exam) == "suspicious"


def is_disputed(exam: Exam) -> bool:
    return model_reading(exam) in CONCLUSIVE and model_reading(exam) != examiner_reading(exam)


def is_overturned(exam: Exam) -> bool:
    return verifier_reading(exam) in CONCLUSIVE and verifier_reading(exam) != result(exam)


def needs_recall(exam: Exam) -> bool:
    # An overturned exam is included: of two readings that differ, one is not negative.
    settled = exam.outcomes[-1].settles if exam.outcomes else "negative"
    return gravest(settled, concern(exam)) != settled


def since_acid(exam: Exam) -> timedelta:
    return now() - exam.acid_at if exam.acid_at else timedelta()


def allowed_readings(exam: Exam) -> dict[str, str]:
    return {code: name for code, name in READINGS.items() if code != "negative" or exam.junction_visible}


def must_refer(exam: Exam) -> bool:
    """Cancer is suspected in this exam, or in another of hers and has been neither ruled out nor treated."""
    return is_urgent(exam) or any(
        is_urgent(other) and (needs_recall(other) or other.outcomes[-1].outcome not in ("no_disease", "treated"))
        for other in exam.patient.exams
    )


def ablation_bars(exam: Exam) -> list[str]:
    hidden_to_verifier = exam.verification is not None and exam.verification.junction == "no"
    bars = {
        "the junction is not fully visible": not exam.junction_visible or hidden_to_verifier,
        "she is or may be pregnant": exam.history["pregnant"] != "no",
        "the exam was inadequate": exam.reading == "inadequate",
    }
    return [bar for bar, holds in bars.items() if holds]


def allowed_actions(exam: Exam) -> dict[str, str]:
    if must_refer(exam):
        return {"urgent_referral": ACTIONS["urgent_referral"]}
    barred = {"routine": concern(exam) != "negative", "ablation": bool(ablation_bars(exam))}
    return {code: name for code, name in ACTIONS.items() if not barred.get(code)}
