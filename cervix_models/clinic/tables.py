"""What is stored. A change here needs a migration and a new `store.FORMAT`. Times are UTC."""

from datetime import date, datetime
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import JSON, Float, ForeignKey, Index, MetaData, UniqueConstraint, func
from sqlalchemy.orm import DeclarativeBase, Mapped, attribute_keyed_dict, column_property, mapped_column, relationship

from cervix_models.clinic import clock

NEVER_REUSE_IDS = {"sqlite_autoincrement": True}  # the audit log still names an erased row's number
OWNED = "all, delete-orphan"


def _now() -> datetime:
    return clock.now()


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )


class Account(Base):
    __tablename__ = "accounts"

    name: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]
    password_hash: Mapped[str | None]  # None once disabled


class SignIn(Base):
    __tablename__ = "sign_ins"

    token_hash: Mapped[str] = mapped_column(primary_key=True)
    account_name: Mapped[str] = mapped_column(ForeignKey("accounts.name"))
    started_at: Mapped[datetime] = mapped_column(default=_now)
    seen_at: Mapped[datetime] = mapped_column(default=_now)

    account: Mapped[Account] = relationship()


class Attempt(Base):
    """A sign-in that has not succeeded."""

    __tablename__ = "attempts"

    id: Mapped[int] = mapped_column(primary_key=True)
    name_hash: Mapped[str]  # people type passwords into the name box
    at: Mapped[datetime] = mapped_column(default=_now)


class Receipt(Base):
    """A form from a phone that has been saved, so that sending it again changes nothing."""

    __tablename__ = "receipts"

    key: Mapped[str] = mapped_column(primary_key=True)  # the phone's random name for that send
    at: Mapped[datetime] = mapped_column(default=_now, index=True)
    location: Mapped[str]  # the page that it led to
    revision: Mapped[int | None]  # of the exam afterwards, for the step that follows it


class Setting(Base):
    """A value that differs from its default in `settings.Settings`, or a note on the last backup."""

    __tablename__ = "settings"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[Any] = mapped_column(JSON, nullable=False)


class Patient(Base):
    __tablename__ = "patients"
    __table_args__ = (Index("ix_patients_need", "need", "due_on", "out_of_reach", "merged_into_id"), NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[UUID] = mapped_column(default=uuid4)  # never shown; exports derive their identifiers from it
    name: Mapped[str]
    contact: Mapped[str]
    birth_year: Mapped[int]  # estimated from her age
    history: Mapped[dict[str, Any]] = mapped_column(JSON)  # hiv, hpv, pregnant, symptoms, earlier_treatment
    hpv_positive_on: Mapped[date | None]  # when this record was told of a positive test from elsewhere
    consented_at: Mapped[datetime] = mapped_column(default=_now)
    research_consent: Mapped[bool]
    teaching_consent: Mapped[bool] = mapped_column(default=False)
    revision: Mapped[int] = mapped_column(default=0)  # a form that shows an older one is stale
    merged_into_id: Mapped[int | None] = mapped_column(ForeignKey("patients.id"), index=True)
    # What `pathway.next_step` last said, so that the worklist is one query. None until it is worked out.
    need: Mapped[str | None]
    due_on: Mapped[date | None]
    out_of_reach: Mapped[bool] = mapped_column(default=False)
    # As `matching` compares them. They are worked out with `need`.
    plain_name: Mapped[str] = mapped_column(default="")
    plain_contact: Mapped[str] = mapped_column(default="")
    plain_digits: Mapped[str] = mapped_column(default="")

    exams: Mapped[list["Exam"]] = relationship(back_populates="patient", cascade="all", order_by="Exam.id")
    follow_ups: Mapped[list["FollowUp"]] = relationship(back_populates="patient", cascade="all")
    changes: Mapped[list["Change"]] = relationship(cascade="all", order_by="Change.id")
    absorbed: Mapped[list["Patient"]] = relationship(cascade="all")
    merges: Mapped[list["Merge"]] = relationship(cascade="all", foreign_keys="Merge.kept_id", order_by="Merge.id")

    @property
    def age(self) -> int:
        return clock.today().year - self.birth_year

    @property
    def records(self) -> list["Patient"]:
        """This one, and all that were merged into it."""
        return [self, *(record for other in self.absorbed for record in other.records)]

    @property
    def registered_on(self) -> date:
        return clock.day_of(min(record.consented_at for record in self.records))

    @property
    def valid_exams(self) -> list["Exam"]:
        """Oldest first."""
        return sorted((exam for exam in self.exams if not exam.voided), key=lambda exam: (exam.started_at, exam.id))

    @property
    def valid_follow_ups(self) -> list["FollowUp"]:
        """Oldest first."""
        return sorted((entry for entry in self.follow_ups if not entry.voided), key=lambda entry: (entry.on, entry.id))

    @property
    def open_exam(self) -> "Exam | None":
        return next((exam for exam in self.valid_exams if exam.is_open), None)


class NamePart(Base):
    """A word of a patient's `plain_name`."""

    __tablename__ = "name_parts"

    patient_id: Mapped[int] = mapped_column(ForeignKey("patients.id", ondelete="CASCADE"), primary_key=True)
    part: Mapped[str] = mapped_column(primary_key=True, index=True)


class Exam(Base):
    __tablename__ = "exams"
    __table_args__ = (Index("ix_exams_step", "step"), NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    case_code: Mapped[UUID] = mapped_column(default=uuid4, unique=True)  # the verifier's only handle
    patient_id: Mapped[int] = mapped_column(ForeignKey("patients.id"), index=True)
    examiner: Mapped[str] = mapped_column(ForeignKey("accounts.name"))
    started_at: Mapped[datetime] = mapped_column(default=_now, index=True)
    history: Mapped[dict[str, Any]] = mapped_column(JSON)  # the patient's on the day, with her age
    step: Mapped[str] = mapped_column(default="visit")  # visit, before, inspect, acid, after, reading, action, done
    revision: Mapped[int] = mapped_column(default=0)  # a form that shows an older one is stale
    voided: Mapped[bool] = mapped_column(default=False)
    visit_type: Mapped[str | None]  # format 1 did not ask
    hpv_result: Mapped[str] = mapped_column(default="none")
    cancer_suspected: Mapped[bool | None]
    junction_visible: Mapped[bool | None]
    acid_at: Mapped[datetime | None]
    shots: Mapped[int] = mapped_column(default=0)
    retakes: Mapped[int] = mapped_column(default=0)
    reading: Mapped[str | None]  # the examiner's, as it stands
    first_reading: Mapped[str | None]  # made before the model's was shown, and never changed
    first_reader: Mapped[str | None]
    action: Mapped[str | None]
    method: Mapped[str | None]  # of a treatment; format 1 did not ask
    action_reason: Mapped[str] = mapped_column(default="")
    return_on: Mapped[date | None]
    note: Mapped[str] = mapped_column(default="")
    told: Mapped[str | None]  # the result that she went home with
    finished_at: Mapped[datetime | None]

    patient: Mapped[Patient] = relationship(back_populates="exams", lazy="selectin")
    photographs: Mapped[dict[str, "Photograph"]] = relationship(
        cascade=OWNED, lazy="selectin", collection_class=attribute_keyed_dict("stage")
    )
    verifications: Mapped[list["Verification"]] = relationship(
        cascade=OWNED, lazy="selectin", order_by="Verification.id"
    )
    changes: Mapped[list["Change"]] = relationship(cascade="all", order_by="Change.id")

    @property
    def day(self) -> date:
        return clock.day_of(self.started_at)

    @property
    def is_open(self) -> bool:
        return self.step != "done" and not self.voided


class Photograph(Base):
    """A stored picture, with what the model made of that very file."""

    __tablename__ = "photographs"
    __table_args__ = (UniqueConstraint("exam_id", "stage"),)

    file: Mapped[str] = mapped_column(primary_key=True)
    exam_id: Mapped[int] = mapped_column(ForeignKey("exams.id"))
    stage: Mapped[str]
    sha256: Mapped[str | None]  # format 1 kept none
    taken_at: Mapped[datetime | None]
    seconds_after_acid: Mapped[float | None] = mapped_column(Float)
    corrected_box: Mapped[list[float] | None] = mapped_column(JSON(none_as_null=True))
    needs_retake: Mapped[bool]
    model_reading: Mapped[str | None]  # before the safety rules; before acid, only if suspicious
    model_result: Mapped[str | None]  # after them
    model_counts: Mapped[bool]  # it may raise the examiner's reading: the camera is validated
    model_hash: Mapped[str]  # of the VIA weights; the report has every stage's
    report: Mapped[dict[str, Any]] = mapped_column(JSON, deferred=True)
    # The outlines are nine tenths of a report, and an export has no use for them.
    report_in_words: Mapped[dict[str, Any]] = column_property(
        func.json_remove(report, "$.regions", type_=JSON), deferred=True
    )


class Verification(Base):
    """A verifier's answers. A correction is a new row, so the first, blind one stays."""

    __tablename__ = "verifications"

    id: Mapped[int] = mapped_column(primary_key=True)
    exam_id: Mapped[int] = mapped_column(ForeignKey("exams.id"), index=True)
    verifier: Mapped[str] = mapped_column(ForeignKey("accounts.name"))
    at: Mapped[datetime] = mapped_column(default=_now)
    shots: Mapped[int]  # the exam's, as shown: a photograph taken later has not been seen
    cancer: Mapped[str]
    junction: Mapped[str]
    via: Mapped[str]
    reason: Mapped[str] = mapped_column(default="")
    comment: Mapped[str] = mapped_column(default="")  # for the examiner
    mark: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))  # stage, and x and y as shares


class Summary(Base):
    """What the rules make of an exam that has a reading and is not void. `summaries` alone writes it."""

    __tablename__ = "summaries"
    __table_args__ = (Index("ix_summaries_unseen", "unseen", "urgency"),)

    exam_id: Mapped[int] = mapped_column(ForeignKey("exams.id", ondelete="CASCADE"), primary_key=True)
    patient_id: Mapped[int]
    day: Mapped[date] = mapped_column(index=True)
    reader: Mapped[str | None] = mapped_column(index=True)  # who gave the first reading
    first_reading: Mapped[str | None]
    reading: Mapped[str]
    result: Mapped[str]
    concern: Mapped[str]
    model_reading: Mapped[str | None]
    verifier_reading: Mapped[str | None]
    blind_verifier_reading: Mapped[str | None]
    verified: Mapped[bool]
    unseen: Mapped[bool]  # no verifier has seen its photographs as they are now
    awaits_review: Mapped[bool] = mapped_column(index=True)
    urgency: Mapped[int]
    has_feedback: Mapped[bool]
    shots: Mapped[int]
    retakes: Mapped[int]
    photographs: Mapped[int]
    overridden: Mapped[int]
    label: Mapped[str | None]  # of the photograph after acid
    after_reading: Mapped[str | None]  # the model's, of that photograph alone; None if it refused it
    teaches: Mapped[bool]  # fit for practice, if she agrees
    camera_validated: Mapped[bool | None]
    treated_on: Mapped[date | None] = mapped_column(index=True)  # of a positive
    method: Mapped[str | None]
    # Of the screen that it is, or that it follows up.
    visit: Mapped[str | None]
    age: Mapped[int | None]
    hiv: Mapped[str | None]
    # Only where the exam counts as a screen.
    screen: Mapped[str | None]
    check_on: Mapped[date | None]
    outcome: Mapped[str | None]  # rechecked, cleared or diagnosed


class Exercise(Base):
    """A verified case that an examiner was given to practise on."""

    __tablename__ = "exercises"

    id: Mapped[int] = mapped_column(primary_key=True)
    code: Mapped[UUID] = mapped_column(default=uuid4, unique=True)  # her only handle
    examiner: Mapped[str] = mapped_column(ForeignKey("accounts.name"), index=True)
    exam_id: Mapped[int] = mapped_column(ForeignKey("exams.id", ondelete="CASCADE"), index=True)
    at: Mapped[datetime] = mapped_column(default=_now)
    answer: Mapped[str | None]


class FollowUp(Base):
    """An attempt to reach her, or what became of her."""

    __tablename__ = "follow_ups"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    patient_id: Mapped[int] = mapped_column(ForeignKey("patients.id"), index=True)
    author: Mapped[str] = mapped_column(ForeignKey("accounts.name"))
    at: Mapped[datetime] = mapped_column(default=_now)
    on: Mapped[date]  # when it happened
    # Format 1 did not ask when. It was between the start of its exam, which this is, and `on`.
    not_before: Mapped[datetime | None]
    kind: Mapped[str]
    method: Mapped[str | None]
    note: Mapped[str]
    # By exam number, its `pathway.level` when this was written. A graver one later is not answered by it.
    answers: Mapped[dict[str, str]] = mapped_column(JSON)
    revision: Mapped[int] = mapped_column(default=0)
    voided: Mapped[bool] = mapped_column(default=False)

    patient: Mapped[Patient] = relationship(back_populates="follow_ups")
    changes: Mapped[list["Change"]] = relationship(cascade="all", order_by="Change.id")


class Merge(Base):
    """Two records of one woman made one, with what is needed to part them again."""

    __tablename__ = "merges"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    kept_id: Mapped[int] = mapped_column(ForeignKey("patients.id"), index=True)
    absorbed_id: Mapped[int]
    supervisor: Mapped[str] = mapped_column(ForeignKey("accounts.name"))
    at: Mapped[datetime] = mapped_column(default=_now)
    reason: Mapped[str]
    exams: Mapped[list[int]] = mapped_column(JSON)
    follow_ups: Mapped[list[int]] = mapped_column(JSON)
    details: Mapped[dict[str, list[Any]]] = mapped_column(JSON)  # the kept record's, before and after
    histories: Mapped[dict[str, dict[str, Any]]] = mapped_column(JSON)  # by exam number, the values that it replaced
    undone_by: Mapped[str | None]
    undone_at: Mapped[datetime | None]
    undo_reason: Mapped[str | None]


class Change(Base):
    """A value that was replaced, in one patient, exam or follow-up. It is erased with her, unlike the audit log."""

    __tablename__ = "changes"

    id: Mapped[int] = mapped_column(primary_key=True)
    patient_id: Mapped[int | None] = mapped_column(ForeignKey("patients.id"), index=True)
    exam_id: Mapped[int | None] = mapped_column(ForeignKey("exams.id"), index=True)
    follow_up_id: Mapped[int | None] = mapped_column(ForeignKey("follow_ups.id"), index=True)
    at: Mapped[datetime] = mapped_column(default=_now)
    actor: Mapped[str]
    field: Mapped[str]
    old: Mapped[Any] = mapped_column(JSON, nullable=False)
    new: Mapped[Any] = mapped_column(JSON, nullable=False)
    reason: Mapped[str]


class Event(Base):
    """A line of the audit log. It names rows by number and holds no clinical detail, so erasure leaves it whole."""

    __tablename__ = "audit_log"

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime] = mapped_column(default=_now)
    actor: Mapped[str]
    action: Mapped[str]
    subject: Mapped[str]
