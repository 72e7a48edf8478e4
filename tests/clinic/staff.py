"""People who use the clinic as a browser does, through its forms."""

import html
import re
from functools import cache

from argon2 import PasswordHasher

from cervix_models.clinic import accounts, clock
from cervix_models.clinic.store import Store
from tests.support import drawing, encoded, scripted_screener

PASSWORD = "only for these tests"
QUICK_HASH = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1).hash(PASSWORD)
DETAILS = {
    "consent": "yes",
    "research": "yes",
    "contact": "Address A",
    "age": "41",
    "hiv": "negative",
    "hpv": "unknown",
    "pregnant": "no",
    "earlier_treatment": "none",
}
CHECKLIST = {f"checked.{number}": "yes" for number in range(7)}
ABLATION = {"do": "action", "action": "ablation", "method": "thermal", **CHECKLIST}
VISIT = {"visit_type": "first", "hpv_result": "none", "pregnant": "no"}

# The scripted model tells these apart by their width.
WIDTHS = {"negative": 320, "indeterminate": 322, "positive": 324, "suspicious": 326, "blurry": 328, "no cervix": 330}
KINDS = {width: kind for kind, width in WIDTHS.items()}
SCORES = {"indeterminate": 0.45, "positive": 0.9, "suspicious": 0.95}


@cache
def picture(kind="negative", seed=0):
    return encoded(drawing((WIDTHS[kind], 240), seed))


def clinic_screener(**overrides):
    def kind(photo):
        return KINDS.get(photo.size[0])

    return scripted_screener(
        via_score=lambda photo: SCORES.get(kind(photo), 0.1),
        suspicious_score=lambda photo: float(kind(photo) == "suspicious"),
        blur_probability=lambda photo: 0.9 if kind(photo) == "blurry" else 0.05,
        cervix_probability=lambda photo: 0.0 if kind(photo) == "no cervix" else 0.99,
        **overrides,
    )


def phone_screener():
    """For a camera that is not validated."""
    return clinic_screener(camera_distances=[1.8, 0.7])


def open_clinic(folder, examiners=2):
    store = Store(folder, create=True)
    with store.work() as work:
        for role, count in {"examiner": examiners, "verifier": 2, "supervisor": 1}.items():
            for number in range(1, count + 1):
                accounts.add_account(work, f"{role}{number}", role, QUICK_HASH)
    return store


class User:
    def __init__(self, client, name=None):
        self.client = client
        client.follow_redirects = False
        client.headers["Origin"] = str(client.base_url).rstrip("/")
        if name:
            self.submit("/sign-in", name=name, password=PASSWORD)

    def get(self, path):
        return self.client.get(path)

    def open(self, path):
        """The hidden fields of a page as it is now, to be sent later from a tab that stayed open."""
        found = re.findall(r'name="(revision|shots|shown)" value="([^"]*)"', self.get(path).text)
        return {name: html.unescape(value) for name, value in found}

    def post(self, path, photo=None, **fields):
        """From a page just opened, unless a `revision` is given."""
        if "revision" not in fields and re.match(r"/(exams|cases|follow-ups)/|.*/(details|follow-up)$", path):
            fields = self.open(path) | fields
        return self.client.post(path, data=fields, files=None if photo is None else {"photo": ("IMG_0001.jpg", photo)})

    def read(self, path):
        response = self.get(path)
        assert response.status_code == 200, response.text
        return response.text

    def submit(self, path, **fields):
        """Send a form that must be accepted, say yes to any question, and return where it leads."""
        response = self.post(path, **fields)
        if asked := re.search(r'name="(confirmed|different)" value="([^"]*)"', response.text):
            response = self.post(path, **fields | {asked[1]: asked[2]})
        assert response.status_code == 303, response.text
        return response.headers["location"]

    def refused(self, path, **fields):
        """Send a form that must not be accepted, and return the reason given."""
        response = self.post(path, **fields)
        assert response.status_code == 400, response.text
        return alert(response)

    def register(self, name="Patient A", **details):
        return self.submit("/patients/new", **DETAILS | {"name": name} | details)

    def update(self, number=1, name="Patient A", **details):
        return self.submit(f"/patients/{number}/details", **DETAILS | {"name": name, "reason": "Reason"} | details)

    def begin(self, name="Patient A", **details):
        return self.submit(self.register(name, **details) + "/exams")

    def examine(self, name="Patient A", *, exam=None, until=None, details=(), **findings):
        exam = exam or self.begin(name, **dict(details))
        # Each step adds one, which saves fetching every page.
        for revision, (step, fields) in enumerate(steps(**findings), int(self.open(exam)["revision"])):
            if step == until:
                break
            self.submit(exam, **fields, revision=revision)
        return exam

    def examine_again(self, number=1, **findings):
        return self.examine(exam=self.submit(f"/patients/{number}/exams"), **findings)

    def amend(self, exam, **answers):
        unchanged = VISIT | {"do": "answers", "junction": "yes", "reason": "Reason"}
        return self.submit(f"{exam}/correct", **unchanged | answers)

    def follow_up(self, kind, number=1, **fields):
        return self.submit(f"/patients/{number}/follow-up", **entry(kind) | fields)

    def search(self, query):
        page = self.read(self.submit("/patients", search=query))
        return [int(number) for number in re.findall(r'href="/patients/(\d+)"', page)]

    def queue(self):
        return re.findall(r'waiting [^>]*href="(/cases/[^"]+)"', self.read("/cases"))

    def verify(self, case=None, cancer="no", junction="yes", via="negative", **fields):
        return self.submit(case or self.queue()[0], cancer=cancer, junction=junction, via=via, **fields)

    def recalled(self, query=""):
        """The patients on the worklist, in its order."""
        return [int(number) for number in re.findall(r'id="patient-(\d+)"', self.read(f"/recall?{query}"))]


def alert(response):
    return html.unescape(re.search(r'role="alert">(?:<strong>)?([^<]*)', response.text)[1])


def entry(kind):
    return {"kind": kind, "on": str(clock.today()), "method": "leep", "note": "Note"}


def steps(reading="negative", model="negative", junction="yes", action=None, seed=0, **visit):
    """Each form of an exam, with the step at which it is sent."""
    usual = {"suspicious": "urgent_referral", "negative": "routine" if model not in SCORES else "declined"}
    done = {"action": action or usual.get(reading, "referral"), "method": "leep" if action == "excision" else "thermal"}
    return [
        ("visit", {"do": "visit", **VISIT | visit}),
        ("before", {"do": "photograph", "stage": "before", "photo": picture(seed=seed)}),
        ("before", {"do": "keep", "stage": "before"}),
        ("inspect", {"do": "inspect", "cancer": "no"}),
        ("acid", {"do": "acid"}),
        ("after", {"do": "photograph", "stage": "after", "photo": picture(model, seed)}),
        ("after", {"do": "override" if model == "blurry" else "keep", "stage": "after"}),
        ("reading", {"do": "reading", "reading": reading, "junction": junction}),
        ("action", ABLATION | done),
    ]
