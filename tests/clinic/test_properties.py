"""A seeded random life of a clinic: two nurses, two verifiers, a supervisor, forms left open, and passing time.

CERVIX_CLINIC_SEEDS=200 runs more lives than the usual few.
"""

import os
import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import pytest
from sqlalchemy import select

from cervix_models.base.errors import CervixError
from cervix_models.clinic import (
    actions,
    changes,
    clock,
    corrections,
    exams,
    follow_ups,
    forms,
    merging,
    pathway,
    patients,
    photographs,
    rules,
    settings,
    summaries,
    terms,
    verification,
    worklist,
)
from cervix_models.clinic.tables import Exam, FollowUp, Merge, Patient, Summary
from tests.clinic import ledger
from tests.clinic.staff import CHECKLIST, DETAILS, clinic_screener, entry, phone_screener, picture

NURSES, VERIFIERS, LEAD = ("examiner1", "examiner2"), ("verifier1", "verifier2"), "supervisor1"
SCREENERS = {True: cache(clinic_screener()), False: cache(phone_screener())}
WOMEN, MOVES = 4, 260


@dataclass
class Form:
    """Drawn at one moment and sent at another."""

    actor: str
    send: Callable  # takes the transaction and the fields
    fields: dict
    note: Callable  # tells the ledger, once it is accepted
    about: tuple = ()  # what it would overwrite
    seen: int = 0


class Life:
    def __init__(self, store, wait, seed):
        self.store, self.wait, self.chance = store, wait, random.Random(seed)
        self.ledger, self.tabs, self.met = ledger.Ledger(), [], Counter()
        with store.work(NURSES[0]) as work:
            for name in ("Aaaa", "Bbbb", "Cccc", "Dddd")[:WOMEN]:
                patients.register(work, DETAILS | {"name": name})

    def pick(self, *options):
        return self.chance.choice(options)

    def move(self):
        weights = {
            self.examine: 9,
            self.verify: 3,
            self.correct_exam: 3,
            self.follow_up: 2,
            self.update: 1,
            self.merge: 1,
        }
        draw = self.chance.choices(list(weights), list(weights.values()))[0]
        with self.store.work(LEAD) as work:
            form = draw(work, patients.find(work, self.chance.randint(1, WOMEN)))
        if form:
            form.seen = self.ledger.writes[form.about]
            if self.chance.random() < 0.2:
                self.tabs.append(form)
            if self.chance.random() < 0.9:
                self.send(form)
        if self.tabs and self.chance.random() < 0.15:
            self.send(self.tabs.pop(self.chance.randrange(len(self.tabs))))
        if self.chance.random() < 0.1:
            self.wait(days=self.pick(1, 40, 400))
            self.met["time passed"] += 1
            self.check()

    def send(self, form):
        stale = bool(form.about) and form.seen != self.ledger.writes[form.about]
        try:
            try:
                with self.store.work(form.actor) as work:
                    form.send(work, form.fields)
            except forms.UnconfirmedError as question:
                with self.store.work(form.actor) as work:
                    form.send(work, form.fields | {"confirmed": question.code})
        except CervixError:
            self.met["stale form refused"] += stale
            return
        assert not stale, form
        form.note()
        self.ledger.writes[form.about] += 1
        self.met[form.note.__name__] += 1
        self.check()

    def check(self):
        with self.store.work(LEAD) as work:
            listed = {patient.id: patient.need for patient, _ in worklist.lines(work, worklist.numbers(work))}
            self.check_abandoned(work)
            for patient in work.session.query(Patient).filter_by(merged_into_id=None):
                step = pathway.next_step(patient, settings.Settings())
                assert (patient.need, patient.due_on) == (step.need, step.due_on)
                kept = select(Summary.__table__).where(Summary.patient_id == patient.id).order_by(Summary.exam_id)
                fresh = sorted(summaries.rows_of(patient, settings.Settings()), key=lambda row: row["exam_id"])
                assert work.session.execute(kept).mappings().all() == fresh
                assert {exam.id for exam in patient.valid_exams} == set(self.ledger.exams_of(patient.id))
                assert sum(exam.is_open for exam in patient.exams) <= 1
                if not self.ledger.entries_of(patient.id, "died"):
                    self.check_listed(patient.id, listed.get(patient.id))
                for exam in patient.valid_exams:
                    bars = self.ledger.contraindications(self.ledger.exams[exam.id]) if exam.reading else []
                    assert not (bars and "ablation" in actions.allowed(exam)), bars
                    self.met["ablation barred"] += bool(bars)

    def check_abandoned(self, work):
        today = clock.today()
        left = {number for number, exam in self.ledger.exams.items() if exam.is_abandoned_with_suspicion(today)}
        assert left == {exam.id for exam in worklist.unread_suspicions(work)}
        self.met["abandoned suspicion listed"] += bool(left)

    def check_listed(self, woman, need):
        if self.ledger.suspected(woman):
            assert need in ("cancer", "review")
            self.met["suspicion listed"] += 1
        elif self.ledger.untreated(woman):
            assert need in ("cancer", "review", "treatment")
            self.met["positive listed"] += 1

    def exam_form(self, exam, change, note, actor=None, **fields):
        def send(work, fields):
            find = work.find(Exam, exam.id) if change is corrections.take_over else None
            change(work, find or corrections.correctable(work, exam.id), fields)

        fields |= {"revision": str(exam.revision), "reason": "Reason"}
        return Form(actor or exam.examiner, send, fields, note, ("exam", exam.id))

    def answers(self):
        return {
            "visit_type": "first",
            "hpv_result": self.pick("none", "positive", "negative"),
            "pregnant": self.pick(*["no"] * 5, "yes", "unknown"),
            "junction": self.pick(*["yes"] * 4, "no"),
            "reading": self.pick(*["negative", "positive"] * 4, "inadequate", "suspicious"),
        }

    def examine(self, work, patient):
        if (exam := patient.open_exam) is None:
            work.actor = self.pick(*NURSES)
            exam = exams.start(work, patient)
            self.ledger.exams[exam.id] = ledger.Exam(patient.id, exam.day, pregnant=patient.history["pregnant"])
        said, known = self.answers(), self.ledger.exams[exam.id]

        def visited():
            known.pregnant = said["pregnant"]

        def read():
            known.reading, known.junction, known.unblinded = said["reading"], said["junction"], True

        def cut_short():
            known.reading, known.unblinded = "suspicious" if suspects else "inadequate", True

        def resumed():
            known.reading = None

        if not exam.reading and self.chance.random() < 0.08:
            suspects = self.pick(True, False)
            return self.exam_form(exam, exams.suspect_cancer if suspects else exams.stop, cut_short)
        if exams.ended_early(exam) and self.pick(True, False):
            return self.exam_form(exam, exams.resume, resumed)
        if exam.step == "action":
            return self.act(exam, exams.finish)
        if exam.step == "visit":
            return self.exam_form(exam, exams.record_visit, visited, **said)
        if exam.step != "reading":
            self.photograph(work, exam, known)
            if self.chance.random() < (0.7 if known.model == "suspicious" else 0.1):
                return None  # she is called away before her reading
        return self.exam_form(exam, exams.record_reading, read, **said)

    def photograph(self, work, exam, known):
        """The steps up to the reading in one go, since the camera opens transactions of its own."""
        exam.acid_at, exam.step = clock.now(), "reading"
        if "after" not in exam.photographs:
            known.model = self.pick(*["negative"] * 5, "positive", "positive", "suspicious")
            known.validated = self.pick(True, False)
            camera = photographs.Camera(self.store, SCREENERS[known.validated], exam.examiner, exam.id)
            findings = camera._findings(picture(known.model), "after", None)
            exam.photographs["after"] = photographs.Photograph(file=f"{exam.id}.jpg", stage="after", **findings)
            exam.shots += 1
            changes.derive(work, [exam.patient])  # as `Camera.take` does

    def act(self, exam, change):
        action = self.pick(*actions.allowed(exam), "ablation")
        known = self.ledger.exams[exam.id]

        def acted():
            assert action != "ablation" or known.action == action or not self.ledger.contraindications(known)
            known.action = action

        method = "thermal" if action == "ablation" else "leep"
        return self.exam_form(exam, change, acted, action=action, method=method, action_reason="Reason", **CHECKLIST)

    def verify(self, work, patient):
        if not (read := [exam for exam in patient.exams if exam.first_reading or rules.has_unread_suspicion(exam)]):
            return None
        exam, work.actor = self.pick(*read), self.pick(*VERIFIERS)
        case, name = verification.as_case(work, exam), work.actor
        answers = {
            "cancer": self.pick(*["no"] * 6, "yes", "cannot_assess"),
            "junction": self.pick(*["yes"] * 5, "no"),
            "via": self.pick("negative", "negative", "positive"),
        }
        answers = {question: answers[question] for question in verification.questions(case)}

        def verified():
            known = self.ledger.exams[exam.id]
            before, known.verifiers[name] = known.verified_as, answers
            if known.voided and known.verified_as > before:
                if any(not other.action for other in self.ledger.exams_of(known.woman).values()):
                    known.action = known.action or "closed"
                known.voided = False

        def send(work, fields):
            verification.answer(work, verification.find(work, case.code), fields)

        fields = answers | {"revision": str(case.revision), "shots": str(case.shots), "reason": "Reason"}
        return Form(name, send, fields, verified, ("case", exam.id, name))

    def correct_exam(self, work, patient):
        if not patient.exams:
            return None
        exam, said, other = self.pick(*patient.exams), self.answers(), self.chance.randint(1, WOMEN)
        known = self.ledger.exams[exam.id]

        def amended():
            known.reading, known.pregnant = said["reading"], said["pregnant"]
            known.junction = said["junction"] if exam.acid_at else known.junction

        def voided_or_reinstated():
            known.voided = not exam.voided

        def moved():
            with self.store.work() as later:
                known.woman = patients.find(later, other).id

        def took_over():
            pass

        return self.pick(
            self.exam_form(exam, corrections.amend_answers, amended, **said),
            self.act(exam, corrections.amend_action),
            self.exam_form(
                exam, corrections.reinstate if exam.voided else corrections.void, voided_or_reinstated, LEAD
            ),
            self.exam_form(exam, corrections.move, moved, patient_id=str(other)),
            self.exam_form(exam, corrections.take_over, took_over, self.pick(*NURSES)),
        )

    def follow_up(self, work, patient):
        kind = self.pick(*terms.FOLLOW_UPS, *["no_disease"] * 4, "treated")
        fields, entries = (
            entry(kind) | {"revision": follow_ups.revision(patient), "reason": "Reason"},
            self.ledger.entries,
        )
        old, today = self.pick(None, self.pick(None, *patient.follow_ups)), clock.today()

        def recorded():
            entries[len(entries) + 1] = self.ledger.entry(patient.id, kind, today)

        def corrected():
            entries[old.id] = self.ledger.entry(patient.id, kind, today)

        def withdrew():
            entries[old.id].voided = True

        if old is None:
            return Form(
                LEAD,
                lambda work, sent: follow_ups.record(work, patients.find(work, patient.id), sent),
                fields,
                recorded,
            )
        change, note = self.pick((follow_ups.correct, corrected), (follow_ups.withdraw, withdrew))
        return Form(
            LEAD, lambda work, sent: change(work, work.find(FollowUp, old.id), sent), fields, note, ("entry", old.id)
        )

    def update(self, work, patient):
        pregnant = self.pick(*(answer for answer in terms.PREGNANCY if answer != patient.history["pregnant"]))
        fields = patients.as_fields(patient) | {"pregnant": pregnant, "hiv": self.pick("negative", "positive")}
        fields |= {"revision": patients.revision(patient), "reason": "Reason"}

        def updated():
            for exam in self.ledger.exams_of(patient.id).values():
                exam.pregnant = exam.pregnant if exam.action else pregnant

        def send(work, fields):
            patients.update(work, patients.find(work, patient.id), fields)

        return Form(self.pick(*NURSES), send, fields, updated, ("details", patient.id))

    def merge(self, work, patient):
        number, rows = self.chance.randint(1, WOMEN), (self.ledger.exams, self.ledger.entries)
        standing = [merge for merge in patient.merges if not merge.undone_at]

        def merged():
            with self.store.work() as later:
                made = later.session.query(Merge).order_by(Merge.id.desc()).first()
            hers = [row for table in rows for row in table.items() if row[1].woman == made.absorbed_id]
            self.ledger.merges[made.id] = [(isinstance(row, ledger.Entry), key) for key, row in hers]
            for _, row in hers:
                row.woman = made.kept_id

        def parted():
            for is_entry, key in self.ledger.merges[standing[0].id]:
                if rows[is_entry][key].woman == patient.id:
                    rows[is_entry][key].woman = standing[0].absorbed_id

        fields = {"patient_id": str(number), "reason": "Reason"}
        if standing:
            return Form(
                LEAD, lambda work, sent: merging.undo(work, work.find(Merge, standing[0].id), sent), fields, parted
            )
        return Form(LEAD, lambda work, sent: merging.merge(work, patients.find(work, patient.id), sent), fields, merged)


@pytest.mark.parametrize("seed", range(int(os.environ.get("CERVIX_CLINIC_SEEDS", 2))))
def test_nobody_unresolved_is_off_the_worklist_and_no_ablation_is_offered_against_the_record(store, wait, seed):
    life = Life(store, wait, seed)
    for _ in range(MOVES):
        life.move()
    assert {"stale form refused", "ablation barred", "read", "verified", "recorded", "merged"} <= set(+life.met)
    assert {"time passed", "updated", "acted", "voided_or_reinstated"} <= set(+life.met)
    assert life.met["suspicion listed"] + life.met["positive listed"] > 20
