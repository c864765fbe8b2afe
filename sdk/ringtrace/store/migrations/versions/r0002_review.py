"""Users, logins, notes, report drafts and requests for disclosure."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "users",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("password_hash", sa.Text),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("locked_until", sa.DateTime),
    )
    op.create_table(
        "logins",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, sa.ForeignKey("users.name"), nullable=False),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("used_at", sa.DateTime, nullable=False),
    )
    for name, own in (
        ("notes", sa.Column("disposition", sa.Text)),
        ("drafts", sa.Column("statements", sa.Text, nullable=False)),
    ):
        op.create_table(
            name,
            sa.Column("number", sa.Integer, primary_key=True),
            sa.Column("case_id", sa.Text, sa.ForeignKey("case_ids.case_id"), nullable=False, index=True),
            sa.Column("author", sa.Text, nullable=False),
            sa.Column("written_at", sa.DateTime, nullable=False),
            sa.Column("text", sa.Text, nullable=False),
            own,
        )
    op.create_table(
        "requests",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("outgoing", sa.Boolean, nullable=False),
        sa.Column("peer", sa.Text, nullable=False),
        sa.Column("request_id", sa.Text, nullable=False),
        sa.Column("case_id", sa.Text, nullable=False, index=True),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False, index=True),
        sa.Column("opened_at", sa.DateTime, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
        sa.Column("prepared_by", sa.Text),
        sa.Column("decided_by", sa.Text),
        sa.Column("remark", sa.Text),
        sa.Column("letter_id", sa.Text),
        sa.Column("disclosure", sa.Text),
        sa.UniqueConstraint("outgoing", "peer", "request_id", name="requests_once"),
    )
