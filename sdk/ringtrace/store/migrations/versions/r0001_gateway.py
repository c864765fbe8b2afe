"""Cases, runs, mail, tokens, settings and the audit log."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "settings",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
    )
    op.create_table(
        "audit",
        sa.Column("sequence", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("line", sa.Text, nullable=False),
    )
    op.create_table(
        "cases",
        sa.Column("case_id", sa.Text, primary_key=True),
        sa.Column("priority", sa.Float, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("has_news", sa.Boolean, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("first_seen", sa.DateTime, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
        sa.Column("first_day", sa.Date, nullable=False),
        sa.Column("last_day", sa.Date, nullable=False),
        sa.Column("outline", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
    )
    op.create_index("cases_by_priority", "cases", [sa.text("priority DESC"), "case_id"])
    op.create_table(
        "case_ids",
        sa.Column("case_id", sa.Text, primary_key=True),
        sa.Column("stored_as", sa.Text, sa.ForeignKey("cases.case_id"), nullable=False, index=True),
        sa.Column("position", sa.Integer, nullable=False, unique=True),
        sa.Column("peers", sa.Text, nullable=False),
    )
    op.create_table(
        "case_marks",
        sa.Column("mark", sa.LargeBinary, primary_key=True),
        sa.Column("case_id", sa.Text, sa.ForeignKey("cases.case_id"), primary_key=True, index=True),
    )
    op.create_table(
        "runs",
        sa.Column("attempt_id", sa.Text, primary_key=True),
        sa.Column("first_day", sa.Date, nullable=False),
        sa.Column("last_day", sa.Date, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("started_at", sa.DateTime, nullable=False, index=True),
        sa.Column("ended_at", sa.DateTime),
        sa.Column("problem", sa.Text),
        sa.Column("outcome", sa.Text),
        sa.Column("result", sa.Text),
    )
    op.create_table(
        "memory",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "outbox",
        sa.Column("letter_id", sa.Text, primary_key=True),
        sa.Column("recipient", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False, index=True),
        sa.Column("due_at", sa.DateTime, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
    )
    op.create_table("letters_seen", sa.Column("digest", sa.Text, primary_key=True))
    op.create_table(
        "tokens",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False, unique=True),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("expires_at", sa.DateTime, nullable=False),
    )
