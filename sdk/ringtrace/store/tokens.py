"""Bearer tokens for the HTTP API. Only their digests are kept."""

import hashlib
import re
import secrets
from datetime import datetime, timedelta

from sqlalchemy import select

from ringtrace.errors import InputError
from ringtrace.model.base import Record
from ringtrace.store.audit_log import AuditLog
from ringtrace.store.database import Database
from ringtrace.store.schema import now, tokens

_SHOWN = select(tokens.c.name, tokens.c.role, tokens.c.created_at, tokens.c.expires_at)


class Token(Record):
    name: str
    role: str
    created_at: datetime
    expires_at: datetime


class Tokens:
    def __init__(self, database: Database, audit: AuditLog) -> None:
        self._database = database
        self._audit = audit

    def issue(self, name: str, role: str, actor: str, lifetime: timedelta = timedelta(days=365)) -> str:
        """Make a token and return its secret, which cannot be read again."""
        if not re.fullmatch(r"[\w.@-]{1,64}", name):
            raise InputError("a token's name is up to 64 letters, digits and the signs . _ @ -")
        secret, time = f"rt_{secrets.token_urlsafe(32)}", now()
        with self._database.write() as db:
            if db.execute(_SHOWN.where(tokens.c.name == name)).first():
                raise InputError(f"a token named {name!r} exists; revoke it first, or choose another name")
            times = {"created_at": time, "expires_at": time + lifetime}
            db.execute(tokens.insert().values(name=name, role=str(role), digest=_digest(secret), **times))
            self._audit.record("token.issued", actor, name=name, role=str(role))
        return secret

    def revoke(self, name: str, actor: str) -> None:
        with self._database.write() as db:
            if not db.execute(tokens.delete().where(tokens.c.name == name)).rowcount:
                raise InputError(f"there is no token named {name!r}")
            self._audit.record("token.revoked", actor, name=name)

    def holder(self, secret: str) -> Token | None:
        with self._database.read() as db:
            row = db.execute(_SHOWN.where(tokens.c.digest == _digest(secret), tokens.c.expires_at > now())).first()
        return Token(**row._asdict()) if row else None

    def each(self) -> list[Token]:
        with self._database.read() as db:
            return [Token(**row._asdict()) for row in db.execute(_SHOWN.order_by(tokens.c.name))]


def _digest(secret: str) -> str:
    # A secret has 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
