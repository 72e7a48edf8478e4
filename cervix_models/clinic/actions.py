"""What may be done at the end of an exam."""

from cervix_models.base.languages import N_
from cervix_models.clinic import pathway, rules
from cervix_models.clinic.tables import Exam
from cervix_models.clinic.terms import ACTIONS, TREATMENTS


def must_refer(exam: Exam) -> bool:
    """She has cancer, or it is suspected in any exam of hers and there is no diagnosis yet."""
    suspected = any(rules.concern(other) == "suspicious" for other in pathway.undiagnosed(exam.patient))
    return suspected or rules.concern(exam) == "suspicious" or pathway.has_cancer(exam.patient)


def ablation_bars(exam: Exam) -> list[str]:
    hidden_to_verifier = any(answers.junction == "no" for answers in rules.standing_answers(exam))
    bars = {
        N_("The junction is not fully visible."): not exam.junction_visible or hidden_to_verifier,
        N_("She is or may be pregnant."): _may_be_pregnant(exam),
        N_("The exam was inadequate."): exam.reading == "inadequate",
        N_("A suspicion of cancer awaits review."): bool(pathway.undiagnosed(exam.patient)),
    }
    return [bar for bar, holds in bars.items() if holds]


def allowed(exam: Exam) -> dict[str, str]:
    if must_refer(exam):
        return {"urgent_referral": ACTIONS["urgent_referral"]}
    barred = {"routine": rules.concern(exam) != "negative", "ablation": bool(ablation_bars(exam))}
    return {code: name for code, name in ACTIONS.items() if not barred.get(code)}


def caution(exam: Exam, action: str) -> str | None:
    """Why this action needs a stated reason, if it does."""
    if action == "excision" and _may_be_pregnant(exam):
        return N_("She is or may be pregnant: treatment normally waits until after delivery. Give your reason.")
    if action in TREATMENTS and rules.concern(exam) == "negative":
        return N_("The result is negative. Give your reason for treating her.")
    return None


def model_objects_to_ablation(exam: Exam) -> bool:
    """Only advice: the examiner sees what a photograph does not."""
    photograph = rules.model_photograph(exam)
    via = photograph.report["via"] if photograph else None
    return bool(via and via.get("do_not_ablate"))  # release 0.1.0 stored no such field


def _may_be_pregnant(exam: Exam) -> bool:
    return exam.history["pregnant"] != "no" or (exam.is_open and exam.patient.history["pregnant"] != "no")
