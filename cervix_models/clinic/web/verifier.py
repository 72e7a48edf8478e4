"""The verifier's pages. Their templates are given a `Case` and never an exam."""

from uuid import UUID

from starlette.responses import Response

from cervix_models.base.errors import CervixError
from cervix_models.clinic import photographs, verification
from cervix_models.clinic.web.routing import Pages, Visit, go_to

pages = Pages("verifier")


@pages.route("/cases", "GET")
def show_queue(visit: Visit) -> Response:
    with visit.work() as work:
        cases = verification.queue(work)
    return visit.page("cases", cases=cases)


@pages.route("/cases/{code:uuid}", "GET")
def show_case(visit: Visit, code: UUID, error: CervixError | None = None) -> Response:
    with visit.work() as work:
        case = verification.as_case(verification.find(work, code))
    return visit.page("case", case=case, questions=verification.questions(case), error=error)


@pages.route("/cases/{code:uuid}", "POST")
def answer_case(visit: Visit, code: UUID) -> Response:
    try:
        with visit.work() as work:
            verification.answer(work, verification.find(work, code), visit.fields)
    except CervixError as error:
        return show_case(visit, code, error)
    return go_to(f"/cases/{code}")


@pages.route("/cases/{code:uuid}/{stage}.jpg", "GET")
def case_photograph(visit: Visit, code: UUID, stage: str) -> Response:
    with visit.work() as work:
        return Response(photographs.view(work, verification.find(work, code), stage), media_type="image/jpeg")
