"""What a woman needs next, and by when, from all her exams and follow-up. Today's date plays no part."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from cervix_models.clinic import rules, terms
from cervix_models.clinic.clock import day_of, months_after
from cervix_models.clinic.settings import Settings
from cervix_models.clinic.tables import Exam, FollowUp, Patient

# How grave an exam is. Answering the model's advice does not answer a person who suspects cancer later.
LEVELS = (None, "negative", "inadequate", "positive", "review", "suspicious")
REPORT_TAKES = timedelta(days=90)  # at most; precancer found longer after a treatment needs another


@dataclass(frozen=True)
class Step:
    need: str
    due_on: date | None = None  # None once follow-up has ended
    exam: Exam | None = None  # that gave rise to it
    treat_by: date | None = None  # after which she is examined again first


@dataclass(frozen=True)
class Treatment:
    day: date
    method: str | None  # format 1 did not ask


def next_step(patient: Patient, settings: Settings) -> Step:
    if _last_word(patient, "died"):
        return Step("died")
    if steps := list(_unresolved(patient, settings)):
        return min(steps, key=lambda step: (list(terms.NEEDS).index(step.need), step.due_on))
    if has_cancer(patient):
        return Step("cancer_care")
    if _last_word(patient, "left"):
        return Step("left")
    step = _scheduled(patient, settings)
    if (pause := _last_word(patient, "lost", "declined")) and step.due_on:
        return Step(step.need, max(step.due_on, months_after(pause.on, settings.ask_again_months)), step.exam)
    return step


def is_out_of_reach(patient: Patient) -> bool:
    return _last_word(patient, "lost", "declined", "left") is not None


def has_cancer(patient: Patient) -> bool:
    return any(entry.kind == "cancer_care" for entry in patient.valid_follow_ups)


def follow_ups_of(exam: Exam) -> list[FollowUp]:
    return [entry for entry in exam.patient.valid_follow_ups if _answered(entry, exam)]


def level(exam: Exam) -> str | None:
    return "review" if rules.awaits_review(exam) else rules.concern(exam)


def diagnosis(exam: Exam) -> FollowUp | None:
    """The latest one made knowing this exam's gravest reading."""
    for entry in reversed(exam.patient.valid_follow_ups):
        answered = _answered(entry, exam) if entry.kind in terms.DIAGNOSES else None
        if answered and LEVELS.index(answered) >= LEVELS.index(level(exam)):
            return entry
    return None


def undiagnosed(patient: Patient) -> list[Exam]:
    """Her exams in which anyone suspects cancer. Neither treatment nor a later negative settles that."""
    return [exam for exam in patient.valid_exams if rules.alarm(exam) == "suspicious" and not diagnosis(exam)]


def treatment(exam: Exam) -> Treatment | None:
    """Her first, on the day or later, before any exam that found her negative."""
    here, last_day = [], date.max
    for one in (exam, *_later(exam)):
        if one.action in terms.TREATMENTS:
            here.append(Treatment(one.day, one.method))
            break
        if one is not exam and rules.alarm(one) == "negative":
            last_day = one.day
            break
    entries = [entry for entry in follow_ups_of(exam) if entry.kind == "treated" and _earliest_day(entry) <= last_day]
    given = here + [Treatment(entry.on, entry.method) for entry in entries]
    return min(given, key=lambda one: one.day, default=None)


def is_treatment(entry: FollowUp) -> bool:
    """One that no exam records. Release 0.1.0 listed a woman treated here until "treated" was recorded too."""
    if entry.kind != "treated" or not entry.not_before or "suspicious" in entry.answers.values():
        return entry.kind == "treated"
    return not any(entry.not_before <= exam.started_at <= entry.at for exam in _treated_at(entry.patient))


def is_treated(exam: Exam) -> bool:
    return treatment(exam) is not None


def is_cleared(exam: Exam) -> bool:
    """A later exam or a diagnosis found nothing to treat."""
    if found := diagnosis(exam):
        return found.kind == "no_disease"
    return any(rules.alarm(later) == "negative" for later in _later(exam) if later.reading)


def is_check(exam: Exam, since: date, months: int) -> bool:
    """A look at the wound a few weeks on is not the check."""
    return exam.day > since and exam.day >= months_after(since, months // 2)


def last_hpv_result(patient: Patient) -> str:
    tested = [exam for exam in patient.valid_exams if exam.hpv_result != "none"]
    if not tested or _hpv_is_news(patient):
        return patient.history["hpv"]
    return "positive" if _hpv_came_after(tested[-1]) else tested[-1].hpv_result


def _answered(entry: FollowUp, exam: Exam) -> str | None:
    """The level at which this entry answers that exam, if it follows it."""
    if str(exam.id) in entry.answers:
        return entry.answers[str(exam.id)]
    # Its writer did not see the exam, which was then void, unread, or in another record.
    was_over = exam.finished_at is not None and exam.finished_at <= entry.at
    if entry.not_before:
        follows = exam.started_at < entry.not_before
    else:
        follows = exam.day < entry.on or (exam.day == entry.on and was_over)
    if not (follows and level(exam)):
        return None
    if entry.kind == "cancer_care":
        return "suspicious"
    # It goes by what she could have said, but only someone who sees a suspicion of cancer can rule it out.
    return min(exam.told, "positive", key=LEVELS.index) if was_over and exam.told else "negative"


def _unresolved(patient: Patient, settings: Settings) -> Iterator[Step]:
    for exam in undiagnosed(patient):
        yield Step("review" if rules.awaits_review(exam) else "cancer", exam.day, exam)
    if precancer := _untreated_precancer(patient):
        last_day = months_after(precancer.on, settings.treat_within_months)
        yield Step("treatment", last_day, treat_by=last_day)
    for exam in patient.valid_exams:
        if need := _left_open_by(exam):
            treat_by = months_after(exam.day, settings.treat_within_months) if need == "treatment" else None
            due_on = exam.return_on or treat_by or months_after(exam.day, settings.come_back_months)
            yield Step(need, due_on, exam, treat_by)
        if exam.is_open and not any(later.reading for later in _later(exam)):
            yield Step("unfinished", exam.day + timedelta(days=1), exam)


def _left_open_by(exam: Exam) -> str | None:
    if diagnosis(exam) or is_treated(exam):
        return None
    concern, since = rules.concern(exam), [later for later in _later(exam) if later.reading]
    if concern == "positive":
        return None if any(rules.alarm(later) == "negative" for later in since) else "treatment"
    if since:
        return None
    if exam.action in ("referral", "urgent_referral"):
        return "referred"
    # With a negative HPV test, VIA was not needed.
    unclear = concern == "inadequate" and exam.hpv_result != "negative"
    return "repeat" if unclear or exam.action == "return" else None


def _untreated_precancer(patient: Patient) -> FollowUp | None:
    diagnoses = [entry for entry in patient.valid_follow_ups if entry.kind in terms.DIAGNOSES]
    if not diagnoses or (latest := diagnoses[-1]).kind != "precancer":
        return None
    # The report on excised tissue comes after the treatment.
    abnormal = [exam for exam in patient.valid_exams if _answered(latest, exam) not in (None, "negative")]
    since = max(abnormal[-1].day, latest.on - REPORT_TAKES) if abnormal else latest.on
    return None if any(day >= since for day in treatment_days(patient)) else latest


def _scheduled(patient: Patient, settings: Settings) -> Step:
    exams = [exam for exam in patient.valid_exams if exam.reading]
    last = exams[-1] if exams else None
    if _hpv_is_news(patient):
        return Step("triage", last.day if last else _hpv_positive_on(patient))
    if check := _next_check(patient, exams, settings):
        return Step("check", check, last)
    if last is None:
        of_age = date(patient.birth_year + settings.for_her(patient, "first_screen_age"), 1, 1)
        return Step("first", max(of_age, patient.registered_on))
    if last_hpv_result(patient) == "positive":
        return Step("hpv_test", months_after(last.day, settings.for_her(patient, "hpv_positive_months")), last)
    interval = "hpv_negative_months" if last.hpv_result == "negative" else "via_negative_months"
    return Step("routine", months_after(last.day, settings.for_her(patient, interval)), last)


def _next_check(patient: Patient, exams: list[Exam], settings: Settings) -> date | None:
    if not (days := treatment_days(patient)):
        return None
    since, passed, months = max(days), 0, settings.for_her(patient, "check_months")
    for exam in exams:
        if is_check(exam, since, months):
            since, passed = exam.day, passed + 1
    return months_after(since, months) if passed < settings.for_her(patient, "checks") else None


def treatment_days(patient: Patient) -> list[date]:
    here = [exam.day for exam in _treated_at(patient)]
    return here + [entry.on for entry in patient.valid_follow_ups if is_treatment(entry)]


def _treated_at(patient: Patient) -> list[Exam]:
    return [exam for exam in patient.valid_exams if exam.action in terms.TREATMENTS]


def _earliest_day(entry: FollowUp) -> date:
    return day_of(entry.not_before) if entry.not_before else entry.on


def _hpv_is_news(patient: Patient) -> bool:
    """Her details say HPV-positive, and she has not been examined since."""
    if exams := [exam for exam in patient.valid_exams if exam.reading]:
        return exams[-1].hpv_result != "positive" and _hpv_came_after(exams[-1])
    return patient.history["hpv"] == "positive"


def _hpv_came_after(exam: Exam) -> bool:
    """Her details gained a positive test. Dates decide, since the exam may come from another record."""
    if exam.patient.history["hpv"] != "positive":
        return False
    day = _hpv_positive_on(exam.patient)
    return day > exam.day or (day == exam.day and exam.history["hpv"] != "positive")


def _hpv_positive_on(patient: Patient) -> date:
    days = (record.hpv_positive_on for record in patient.records if record.history["hpv"] == "positive")
    return max(filter(None, days), default=patient.registered_on)


def _later(exam: Exam) -> list[Exam]:
    return [other for other in exam.patient.valid_exams if (other.started_at, other.id) > (exam.started_at, exam.id)]


def _last_word(patient: Patient, *kinds: str) -> FollowUp | None:
    """Her latest outcome, if it is one of these and she has not been examined or registered since."""
    outcomes = [entry for entry in patient.valid_follow_ups if entry.kind in terms.OUTCOMES]
    if "died" in kinds:  # neither failing to find her nor an outcome of unknown date shows that she lives
        outcomes = [
            one for one in outcomes if one.kind == "died" or not (one.not_before or one.kind in ("lost", "left"))
        ]
    if not outcomes or (latest := outcomes[-1]).kind not in kinds:
        return None
    seen_since = any(exam.day > latest.on or exam.started_at > latest.at for exam in patient.valid_exams)
    came_back = any(one.consented_at > latest.at and day_of(one.consented_at) > latest.on for one in patient.records)
    return None if seen_since or came_back else latest
