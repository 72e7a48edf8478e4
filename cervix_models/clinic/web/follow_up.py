"""The worklist, and the follow-up of one woman."""

from starlette.responses import Response

from cervix_models.clinic import clock, follow_ups, forms, patients, terms, worklist
from cervix_models.clinic.backups.writing import last_backup
from cervix_models.clinic.store import Work
from cervix_models.clinic.tables import FollowUp, Patient
from cervix_models.clinic.web.records import next_step
from cervix_models.clinic.web.routing import Pages, Visit

pages = Pages("examiner", "supervisor")


@pages.route("/recall", "GET")
def show_worklist(visit: Visit) -> Response:
    asked = {"need": "", "when": "due", **visit.request.query_params}
    need, when = forms.choice(asked, "need", ["", *terms.NEEDS]), forms.choice(asked, "when", terms.PERIODS)
    with visit.work() as work:
        listed = worklist.read(work, need, when, None if "all" in asked else worklist.PAGE_SIZE)
        unread = worklist.unread_suspicions(work) if need in ("", "review", "unfinished") else []
        return visit.page("worklist", worklist=listed, unread=unread, need=need, when=when, backup=last_backup(work))


@pages.route("/patients/{number:int}/follow-up", "GET", "POST")
def record_follow_up(visit: Visit, number: int) -> Response:
    def record(work: Work) -> str:
        follow_ups.record(work, patients.find(work, number), visit.fields)
        return f"/patients/{number}"

    if done := visit.attempt(record):
        return done
    with visit.work() as work:
        return _form(visit, work, patients.find(work, number), None)


@pages.route("/follow-ups/{number:int}", "GET", "POST")
def correct_follow_up(visit: Visit, number: int) -> Response:
    def correct(work: Work) -> str:
        entry = work.find(FollowUp, number)
        (follow_ups.withdraw if "withdraw" in visit.fields else follow_ups.correct)(work, entry, visit.fields)
        return f"/patients/{entry.patient_id}"

    if done := visit.attempt(correct):
        return done
    with visit.work() as work:
        entry = work.find(FollowUp, number)
        return _form(visit, work, entry.patient, entry)


def _form(visit: Visit, work: Work, patient: Patient, entry: FollowUp | None) -> Response:
    work.log("viewed", patient)
    stored = follow_ups.as_fields(entry) if entry else {"on": clock.today()}
    return visit.page(
        "follow_up",
        patient=patient,
        entry=entry,
        step=next_step(work, patient),
        kinds=follow_ups.kinds(work),
        fields=visit.refilled(stored | {"revision": follow_ups.revision(patient)}),
    )
