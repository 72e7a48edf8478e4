"""What is stored. A change here needs a migration and a new `store.FORMAT`. Times are UTC."""

from datetime import UTC, datetime
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import JSON, ForeignKey, MetaData, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, attribute_keyed_dict, mapped_column, relationship

NEVER_REUSE_IDS = {"sqlite_autoincrement": True}  # the audit log still names an erased row's number
OWNED = "all, delete-orphan"


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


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
    started_at: Mapped[datetime] = mapped_column(default=now)
    seen_at: Mapped[datetime] = mapped_column(default=now)

    account: Mapped[Account] = relationship()


class Attempt(Base):
    """A sign-in that has not succeeded."""

    __tablename__ = "attempts"

    id: Mapped[int] = mapped_column(primary_key=True)
    name_hash: Mapped[str]  # people type passwords into the name box
    at: Mapped[datetime] = mapped_column(default=now)


class Patient(Base):
    __tablename__ = "patients"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[UUID] = mapped_column(default=uuid4)  # never shown; exports derive their identifiers from it
    name: Mapped[str]
    contact: Mapped[str]
    birth_year: Mapped[int]  # estimated from her age
    history: Mapped[dict[str, Any]] = mapped_column(JSON)  # hiv, hpv, pregnant, symptoms, earlier_treatment
    consented_at: Mapped[datetime] = mapped_column(default=now)
    research_consent: Mapped[bool]

    exams: Mapped[list["Exam"]] = relationship(back_populates="patient", cascade=OWNED, order_by="Exam.id")

    @property
    def age(self) -> int:
        return now().year - self.birth_year


class Exam(Base):
    __tablename__ = "exams"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    case_code: Mapped[UUID] = mapped_column(default=uuid4, unique=True)  # the verifier's only handle
    patient_id: Mapped[int] = mapped_column(ForeignKey("patients.id"), index=True)
    examiner: Mapped[str] = mapped_column(ForeignKey("accounts.name"))
    started_at: Mapped[datetime] = mapped_column(default=now)
    history: Mapped[dict[str, Any]] = mapped_column(JSON)  # the patient's on the day, with her age
    step: Mapped[str] = mapped_column(default="before")  # before, inspect, acid, after, reading, action, done
    cancer_suspected: Mapped[bool | None]
    junction_visible: Mapped[bool | None]
    acid_at: Mapped[datetime | None]
    shots: Mapped[int] = mapped_column(default=0)
    retakes: Mapped[int] = mapped_column(default=0)
    reading: Mapped[str | None]  # the examiner's, made before the model's is shown
    action: Mapped[str | None]
    note: Mapped[str] = mapped_column(default="")
    finished_at: Mapped[datetime | None]

    patient: Mapped[Patient] = relationship(back_populates="exams", lazy="selectin")
    photographs: Mapped[dict[str, "Photograph"]] = relationship(
        cascade=OWNED, lazy="selectin", collection_class=attribute_keyed_dict("stage")
    )
    verification: Mapped["Verification | None"] = relationship(cascade=OWNED, lazy="selectin")
    outcomes: Mapped[list["Outcome"]] = relationship(cascade=OWNED, lazy="selectin", order_by="Outcome.id")


class Photograph(Base):
    """A stored picture, with what the model made of that very file."""

    __tablename__ = "photographs"
    __table_args__ = (UniqueConstraint("exam_id", "stage"),)

    file: Mapped[str] = mapped_column(primary_key=True)
    exam_id: Mapped[int] = mapped_column(ForeignKey("exams.id"))
    stage: Mapped[str]
    corrected_box: Mapped[list[float] | None] = mapped_column(JSON(none_as_null=True))
    needs_retake: Mapped[bool]
    model_reading: Mapped[str | None]  # before the safety rules; before acid, only if suspicious
    model_result: Mapped[str | None]  # after them
    model_hash: Mapped[str]  # of the VIA weights; the report has every stage's
    report: Mapped[dict[str, Any]] = mapped_column(JSON, deferred=True)


class Verification(Base):
    __tablename__ = "verifications"

    exam_id: Mapped[int] = mapped_column(ForeignKey("exams.id"), primary_key=True)
    verifier: Mapped[str] = mapped_column(ForeignKey("accounts.name"))
    at: Mapped[datetime] = mapped_column(default=now)
    cancer: Mapped[str]
    junction: Mapped[str]
    via: Mapped[str]


class Outcome(Base):
    __tablename__ = "outcomes"

    id: Mapped[int] = mapped_column(primary_key=True)
    exam_id: Mapped[int] = mapped_column(ForeignKey("exams.id"), index=True)
    supervisor: Mapped[str] = mapped_column(ForeignKey("accounts.name"))
    at: Mapped[datetime] = mapped_column(default=now)
    outcome: Mapped[str]
    note: Mapped[str]
    settles: Mapped[str]  # the gravest reading at the time; a graver one reopens the recall


class Event(Base):
    """A line of the audit log. It names rows by number and holds no clinical detail, so erasure leaves it whole."""

    __tablename__ = "audit_log"

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime] = mapped_column(default=now)
    actor: Mapped[str]
    action: Mapped[str]
    subject: Mapped[str]
