"""People who use the clinic as a browser does, through its forms."""

import re

from argon2 import PasswordHasher

from cervix_models.clinic import accounts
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

# The scripted model tells these apart by their width.
WIDTHS = {"negative": 320, "indeterminate": 322, "positive": 324, "suspicious": 326, "blurry": 328}
KINDS = {width: kind for kind, width in WIDTHS.items()}
SCORES = {"indeterminate": 0.45, "positive": 0.9, "suspicious": 0.95}


def picture(kind="negative", seed=0):
    return encoded(drawing((WIDTHS[kind], 240), seed))


def clinic_screener(**overrides):
    def kind(photo):
        return KINDS.get(photo.size[0])

    return scripted_screener(
        via_score=lambda photo: SCORES.get(kind(photo), 0.1),
        suspicious_score=lambda photo: float(kind(photo) == "suspicious"),
        blur_probability=lambda photo: 0.9 if kind(photo) == "blurry" else 0.05,
        **overrides,
    )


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

    def post(self, path, photo=None, **fields):
        return self.client.post(path, data=fields, files=None if photo is None else {"photo": ("IMG_0001.jpg", photo)})

    def read(self, path):
        response = self.get(path)
        assert response.status_code == 200, response.text
        return response.text

    def submit(self, path, **fields):
        """Send a form that must be accepted, and return where it leads."""
        response = self.post(path, **fields)
        assert response.status_code == 303, response.text
        return response.headers["location"]

    def register(self, name="Patient A", **details):
        return self.submit("/patients/new", **DETAILS | {"name": name} | details)

    def begin(self, name="Patient A", **details):
        return self.submit(self.register(name, **details) + "/exams")

    def examine(self, name="Patient A", *, exam=None, until=None, details=(), **findings):
        exam = exam or self.begin(name, **dict(details))
        for step, fields in steps(**findings):
            if step == until:
                break
            self.submit(exam, **fields)
        return exam

    def queue(self):
        return re.findall(r'href="(/cases/[^"]+)"', self.read("/cases"))

    def verify(self, case=None, cancer="no", junction="yes", via="negative"):
        return self.submit(case or self.queue()[0], cancer=cancer, junction=junction, via=via)

    def recalled(self):
        return [int(number) for number in re.findall(r'action="/recall/(\d+)"', self.read("/recall"))]


def steps(reading="negative", model="negative", junction="yes", action="referral", seed=0):
    """Each form of an exam, with the step at which it is sent."""
    return [
        ("before", {"do": "photograph", "stage": "before", "photo": picture(seed=seed)}),
        ("before", {"do": "keep", "stage": "before"}),
        ("inspect", {"do": "inspect", "cancer": "no", "junction": junction}),
        ("acid", {"do": "acid"}),
        ("after", {"do": "photograph", "stage": "after", "photo": picture(model, seed)}),
        ("after", {"do": "override" if model == "blurry" else "keep", "stage": "after"}),
        ("reading", {"do": "reading", "reading": reading}),
        ("action", {"do": "action", "action": action, **CHECKLIST}),
    ]
