"""The first format."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "accounts",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("role", sa.String(), nullable=False),
        sa.Column("password_hash", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_accounts")),
    )
    op.create_table(
        "attempts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name_hash", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_attempts")),
    )
    op.create_table(
        "audit_log",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("actor", sa.String(), nullable=False),
        sa.Column("action", sa.String(), nullable=False),
        sa.Column("subject", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit_log")),
    )
    op.create_table(
        "patients",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Uuid(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("contact", sa.String(), nullable=False),
        sa.Column("birth_year", sa.Integer(), nullable=False),
        sa.Column("history", sa.JSON(), nullable=False),
        sa.Column("consented_at", sa.DateTime(), nullable=False),
        sa.Column("research_consent", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_patients")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "exams",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("case_code", sa.Uuid(), nullable=False),
        sa.Column("patient_id", sa.Integer(), nullable=False),
        sa.Column("examiner", sa.String(), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=False),
        sa.Column("history", sa.JSON(), nullable=False),
        sa.Column("step", sa.String(), nullable=False),
        sa.Column("cancer_suspected", sa.Boolean(), nullable=True),
        sa.Column("junction_visible", sa.Boolean(), nullable=True),
        sa.Column("acid_at", sa.DateTime(), nullable=True),
        sa.Column("shots", sa.Integer(), nullable=False),
        sa.Column("retakes", sa.Integer(), nullable=False),
        sa.Column("reading", sa.String(), nullable=True),
        sa.Column("action", sa.String(), nullable=True),
        sa.Column("note", sa.String(), nullable=False),
        sa.Column("finished_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(["examiner"], ["accounts.name"], name=op.f("fk_exams_examiner")),
        sa.ForeignKeyConstraint(["patient_id"], ["patients.id"], name=op.f("fk_exams_patient_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_exams")),
        sa.UniqueConstraint("case_code", name=op.f("uq_exams_case_code")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_exams_patient_id"), "exams", ["patient_id"], unique=False)
    op.create_table(
        "sign_ins",
        sa.Column("token_hash", sa.String(), nullable=False),
        sa.Column("account_name", sa.String(), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=False),
        sa.Column("seen_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["account_name"], ["accounts.name"], name=op.f("fk_sign_ins_account_name")),
        sa.PrimaryKeyConstraint("token_hash", name=op.f("pk_sign_ins")),
    )
    op.create_table(
        "outcomes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("exam_id", sa.Integer(), nullable=False),
        sa.Column("supervisor", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("outcome", sa.String(), nullable=False),
        sa.Column("note", sa.String(), nullable=False),
        sa.Column("settles", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["exam_id"], ["exams.id"], name=op.f("fk_outcomes_exam_id")),
        sa.ForeignKeyConstraint(["supervisor"], ["accounts.name"], name=op.f("fk_outcomes_supervisor")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_outcomes")),
    )
    op.create_index(op.f("ix_outcomes_exam_id"), "outcomes", ["exam_id"], unique=False)
    op.create_table(
        "photographs",
        sa.Column("file", sa.String(), nullable=False),
        sa.Column("exam_id", sa.Integer(), nullable=False),
        sa.Column("stage", sa.String(), nullable=False),
        sa.Column("corrected_box", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("needs_retake", sa.Boolean(), nullable=False),
        sa.Column("model_reading", sa.String(), nullable=True),
        sa.Column("model_result", sa.String(), nullable=True),
        sa.Column("model_hash", sa.String(), nullable=False),
        sa.Column("report", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["exam_id"], ["exams.id"], name=op.f("fk_photographs_exam_id")),
        sa.PrimaryKeyConstraint("file", name=op.f("pk_photographs")),
        sa.UniqueConstraint("exam_id", "stage", name=op.f("uq_photographs_exam_id")),
    )
    op.create_table(
        "verifications",
        sa.Column("exam_id", sa.Integer(), nullable=False),
        sa.Column("verifier", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("cancer", sa.String(), nullable=False),
        sa.Column("junction", sa.String(), nullable=False),
        sa.Column("via", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["exam_id"], ["exams.id"], name=op.f("fk_verifications_exam_id")),
        sa.ForeignKeyConstraint(["verifier"], ["accounts.name"], name=op.f("fk_verifications_verifier")),
        sa.PrimaryKeyConstraint("exam_id", name=op.f("pk_verifications")),
    )
