"""The tables of case review and disclosure. A change here needs a revision in `migrations/versions`."""

from sqlalchemy import Boolean, Column, ForeignKey, Integer, Table, Text, UniqueConstraint

from ringtrace.store.schema import UtcTime, metadata

users = Table(
    "users",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("password_hash", Text),
    Column("failures", Integer, nullable=False),
    Column("locked_until", UtcTime),
)

logins = Table(
    "logins",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("name", Text, ForeignKey("users.name"), nullable=False),
    Column("started_at", UtcTime, nullable=False),
    Column("used_at", UtcTime, nullable=False),
)

notes = Table(
    "notes",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("case_id", Text, ForeignKey("case_ids.case_id"), nullable=False, index=True),
    Column("author", Text, nullable=False),
    Column("written_at", UtcTime, nullable=False),
    Column("disposition", Text),
    Column("text", Text, nullable=False),
)

drafts = Table(
    "drafts",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("case_id", Text, ForeignKey("case_ids.case_id"), nullable=False, index=True),
    Column("author", Text, nullable=False),
    Column("written_at", UtcTime, nullable=False),
    Column("text", Text, nullable=False),
    Column("statements", Text, nullable=False),
)

# `case_id` is no foreign key, since a peer may ask about a case that this bank does not hold.
requests = Table(
    "requests",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("outgoing", Boolean, nullable=False),
    Column("peer", Text, nullable=False),
    Column("request_id", Text, nullable=False),
    Column("case_id", Text, nullable=False, index=True),
    Column("question", Text, nullable=False),
    Column("state", Text, nullable=False, index=True),
    Column("opened_at", UtcTime, nullable=False),
    Column("updated_at", UtcTime, nullable=False),
    Column("prepared_by", Text),
    Column("decided_by", Text),
    Column("remark", Text),
    Column("letter_id", Text),
    Column("disclosure", Text),
    UniqueConstraint("outgoing", "peer", "request_id", name="requests_once"),
)
