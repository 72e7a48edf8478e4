"""Due dates, follow-up, corrections, merges, several verifiers and practice. Nothing of format 1 is dropped."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    _extend_patients()
    _extend_exams()
    op.execute("CREATE INDEX for_this_migration ON audit_log (subject)")
    _date_hpv_results()
    _extend_photographs()
    op.execute("DROP INDEX for_this_migration")
    _allow_several_verifications()
    _turn_outcomes_into_follow_ups()
    _create_empty_tables()
    _create_derived_tables()


def _extend_patients() -> None:
    _add(
        "patients", sa.Column("need", sa.String()), sa.Column("due_on", sa.Date()), _filled("revision", sa.Integer, "0")
    )
    _add("patients", *(_filled(name, sa.Boolean, "0") for name in ("out_of_reach", "teaching_consent")))
    _add("patients", *(_filled(name, sa.String, "") for name in ("plain_name", "plain_contact", "plain_digits")))
    # SQLite can add a foreign key only together with its column.
    op.execute(
        "ALTER TABLE patients ADD COLUMN merged_into_id INTEGER "
        "CONSTRAINT fk_patients_merged_into_id REFERENCES patients (id)"
    )
    _index("patients", "merged_into_id")
    _index("patients", "need", "due_on", "out_of_reach", "merged_into_id")


def _extend_exams() -> None:
    _add(
        "exams",
        *(sa.Column(name, sa.String()) for name in ("visit_type", "first_reading", "first_reader", "method", "told")),
        sa.Column("return_on", sa.Date()),
        _filled("revision", sa.Integer, "0"),
        _filled("voided", sa.Boolean, "0"),
        _filled("hpv_result", sa.String, "none"),
        _filled("action_reason", sa.String, ""),
    )
    _index("exams", "started_at")
    _index("exams", "step")
    op.execute("UPDATE exams SET first_reading = reading, first_reader = examiner WHERE reading IS NOT NULL")
    op.execute("UPDATE exams SET reading = 'suspicious' WHERE cancer_suspected")
    # She was told the graver of the examiner's reading and the model's, whatever the camera.
    model_said = "EXISTS (SELECT 1 FROM photographs WHERE exam_id = exams.id AND model_reading = '{}')".format
    op.execute(
        f"""UPDATE exams SET told = CASE
            WHEN reading = 'suspicious' OR {model_said("suspicious")} THEN 'suspicious'
            WHEN {model_said("positive")} THEN 'positive'
            ELSE reading END
        WHERE step = 'done'"""
    )


def _date_hpv_results() -> None:
    """A positive test was known by the first exam that says so, or else when her details were last saved."""
    _add("patients", sa.Column("hpv_positive_on", sa.Date()))
    positive = "json_extract({}.history, '$.hpv') = 'positive'".format
    examined = f"""SELECT min(started_at) FROM exams WHERE patient_id = patients.id AND {positive("exams")}
        AND NOT EXISTS (SELECT 1 FROM exams later
            WHERE later.patient_id = patients.id AND later.id > exams.id AND NOT {positive("later")})"""
    saved = """SELECT max(at) FROM audit_log
        WHERE subject = 'patient ' || patients.id AND action IN ('registered', 'updated details')"""
    op.execute(
        f"""UPDATE patients SET hpv_positive_on = date(coalesce(({examined}), ({saved})), 'localtime')
        WHERE {positive("patients")}"""
    )


def _extend_photographs() -> None:
    _add(
        "photographs",
        sa.Column("sha256", sa.String()),
        sa.Column("taken_at", sa.DateTime()),
        sa.Column("seconds_after_acid", sa.Float()),
        _filled("model_counts", sa.Boolean, "0"),
    )
    # A result that was shown stays her result: she may have gone home with it, even if the exam was left open.
    op.execute(
        """UPDATE photographs SET model_counts = 1
        WHERE json_extract(report, '$.device.via_validated')
            OR exam_id IN (SELECT id FROM exams WHERE reading IS NOT NULL)"""
    )
    # Only the audit log knew when a photograph was taken.
    logged = """(SELECT max(at) FROM audit_log, exams WHERE exams.id = photographs.exam_id
        AND subject = 'exam ' || exams.id || ' of patient ' || exams.patient_id AND audit_log.action = {})""".format
    op.execute("UPDATE photographs SET taken_at = " + logged("'took photograph ' || stage || ' acid'"))
    acid_at = logged("'started timer' AND at <= taken_at")
    op.execute(
        f"""UPDATE photographs SET seconds_after_acid = 86400 * (julianday(taken_at) - julianday({acid_at}))
        WHERE stage = 'after'"""
    )


def _allow_several_verifications() -> None:
    op.rename_table("verifications", "single_verifications")
    op.create_table(
        "verifications",
        _key(),
        _reference("exam_id", sa.Integer, "exams.id", index=True),
        _reference("verifier", sa.String, "accounts.name"),
        *_required(at=sa.DateTime, shots=sa.Integer),
        *_required(cancer=sa.String, junction=sa.String, via=sa.String, reason=sa.String),
        _filled("comment", sa.String, ""),
        sa.Column("mark", sa.JSON()),
    )
    op.execute(
        """INSERT INTO verifications (exam_id, verifier, at, shots, cancer, junction, via, reason)
        SELECT exam_id, verifier, at, shots, cancer, junction, via, ''
        FROM single_verifications JOIN exams ON exams.id = exam_id ORDER BY at"""
    )
    op.drop_table("single_verifications")


def _turn_outcomes_into_follow_ups() -> None:
    op.create_table(
        "follow_ups",
        _key(),
        _reference("patient_id", sa.Integer, "patients.id", index=True),
        _reference("author", sa.String, "accounts.name"),
        *_required(at=sa.DateTime, on=sa.Date, kind=sa.String, note=sa.String, answers=sa.JSON),
        *_required(revision=sa.Integer, voided=sa.Boolean),
        *_optional(method=sa.String, not_before=sa.DateTime),
        sqlite_autoincrement=True,
    )
    op.execute(
        """INSERT INTO follow_ups (id, patient_id, author, at, "on", not_before, kind, note, answers, revision, voided)
        SELECT outcomes.id, patient_id, supervisor, at, date(at, 'localtime'), started_at, outcome, outcomes.note,
            json_object(CAST(exam_id AS TEXT), settles), 0, 0
        FROM outcomes JOIN exams ON exams.id = exam_id"""
    )
    op.drop_table("outcomes")


def _create_empty_tables() -> None:
    op.create_table("settings", sa.Column("name", sa.String(), primary_key=True), *_required(value=sa.JSON))
    op.create_table(
        "receipts",
        sa.Column("key", sa.String(), primary_key=True),
        *_required(at=sa.DateTime, location=sa.String),
        sa.Column("revision", sa.Integer()),
    )
    _index("receipts", "at")
    op.create_table(
        "merges",
        _key(),
        _reference("kept_id", sa.Integer, "patients.id", index=True),
        _reference("supervisor", sa.String, "accounts.name"),
        *_required(absorbed_id=sa.Integer, at=sa.DateTime, reason=sa.String),
        *_required(exams=sa.JSON, follow_ups=sa.JSON, details=sa.JSON, histories=sa.JSON),
        sa.Column("undone_by", sa.String()),
        sa.Column("undone_at", sa.DateTime()),
        sa.Column("undo_reason", sa.String()),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "changes",
        _key(),
        *(
            sa.Column(f"{owner}_id", sa.Integer(), sa.ForeignKey(f"{owner}s.id"), index=True)
            for owner in ("patient", "exam", "follow_up")
        ),
        *_required(at=sa.DateTime, actor=sa.String, field=sa.String, old=sa.JSON, new=sa.JSON, reason=sa.String),
    )
    op.create_table(
        "exercises",
        _key(),
        *_required(code=sa.Uuid),
        _reference("examiner", sa.String, "accounts.name", index=True),
        sa.Column("exam_id", sa.Integer(), sa.ForeignKey("exams.id", ondelete="CASCADE"), nullable=False, index=True),
        *_required(at=sa.DateTime),
        *_optional(answer=sa.String),
        sa.UniqueConstraint("code", name="uq_exercises_code"),
    )


def _create_derived_tables() -> None:
    """`changes.catch_up` fills them, since every `need` is blank."""
    op.create_table(
        "name_parts",
        sa.Column("patient_id", sa.Integer(), sa.ForeignKey("patients.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("part", sa.String(), primary_key=True, index=True),
    )
    op.create_table(
        "summaries",
        sa.Column("exam_id", sa.Integer(), sa.ForeignKey("exams.id", ondelete="CASCADE"), primary_key=True),
        *_required(patient_id=sa.Integer, day=sa.Date, reading=sa.String, result=sa.String, concern=sa.String),
        *_optional(reader=sa.String, first_reading=sa.String, model_reading=sa.String, after_reading=sa.String),
        *_optional(verifier_reading=sa.String, blind_verifier_reading=sa.String, label=sa.String),
        *_required(verified=sa.Boolean, unseen=sa.Boolean, awaits_review=sa.Boolean, urgency=sa.Integer),
        *_required(shots=sa.Integer, retakes=sa.Integer, photographs=sa.Integer, overridden=sa.Integer),
        *_required(has_feedback=sa.Boolean, teaches=sa.Boolean),
        *_optional(camera_validated=sa.Boolean, treated_on=sa.Date, method=sa.String),
        *_optional(screen=sa.String, visit=sa.String, age=sa.Integer, hiv=sa.String),
        *_optional(check_on=sa.Date, outcome=sa.String),
    )
    for column in ("day", "reader", "awaits_review", "treated_on"):
        _index("summaries", column)
    _index("summaries", "unseen", "urgency")


def _add(table: str, *columns: sa.Column) -> None:
    for column in columns:
        op.add_column(table, column)


def _index(table: str, *columns: str) -> None:
    op.create_index(f"ix_{table}_{columns[0]}", table, list(columns))


def _key() -> sa.Column:
    return sa.Column("id", sa.Integer(), primary_key=True)


def _filled(name: str, kind: type, default: str) -> sa.Column:
    return sa.Column(name, kind(), nullable=False, server_default=default)


def _required(**kinds: type) -> list[sa.Column]:
    return [sa.Column(name, kind(), nullable=False) for name, kind in kinds.items()]


def _optional(**kinds: type) -> list[sa.Column]:
    return [sa.Column(name, kind()) for name, kind in kinds.items()]


def _reference(name: str, kind: type, target: str, index: bool = False) -> sa.Column:
    return sa.Column(name, kind(), sa.ForeignKey(target), nullable=False, index=index)
