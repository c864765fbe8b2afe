"""Sealed letters to other banks that await delivery, and a note of each letter that has arrived."""

import hashlib
import secrets
from collections.abc import Collection
from typing import Literal

from sqlalchemy import func, select

from ringtrace.store.audit_log import GATEWAY, AuditLog
from ringtrace.store.database import Database
from ringtrace.store.schema import letters_seen, now, outbox

_WAITING = outbox.c.state == "waiting"


class Mail:
    def __init__(self, database: Database, audit: AuditLog) -> None:
        self._database = database
        self._audit = audit

    def post(self, recipient: str, body: bytes) -> str:
        letter_id = secrets.token_hex(16)
        with self._database.write() as db:
            letter = {"letter_id": letter_id, "recipient": recipient, "body": body}
            db.execute(outbox.insert().values(**letter, state="waiting", due_at=now()))
            self._audit.record("mail.posted", GATEWAY, letter_id=letter_id, peer=recipient, **describe(body))
        return letter_id

    def state(self, letter_id: str) -> str | None:
        """`waiting`, or whether the coordinator has `accepted` or `refused` the letter."""
        with self._database.read() as db:
            state: str | None = db.scalar(select(outbox.c.state).where(outbox.c.letter_id == letter_id))
        return state

    def waiting(self) -> int:
        with self._database.read() as db:
            return db.execute(select(func.count()).select_from(outbox).where(_WAITING)).scalar_one()

    def take_turn(self, limit: int) -> list[tuple[str, str, bytes]]:
        """The id, recipient and body of the letters that have waited longest. They go to the back of the line."""
        first = select(outbox.c.letter_id, outbox.c.recipient, outbox.c.body).where(_WAITING).order_by(outbox.c.due_at)
        with self._database.write() as db:
            letters = [(letter_id, peer, body) for letter_id, peer, body in db.execute(first.limit(limit))]
            if letters:
                taken = outbox.c.letter_id.in_([letter[0] for letter in letters])
                db.execute(outbox.update().where(taken).values(due_at=now()))
        return letters

    def settle(self, letter_ids: Collection[str], state: Literal["accepted", "refused"]) -> None:
        if not letter_ids:
            return
        settled = outbox.update().where(_WAITING, outbox.c.letter_id.in_(letter_ids)).values(state=state, body=b"")
        with self._database.write() as db:
            changed = db.scalars(settled.returning(outbox.c.letter_id)).all()
            self._audit.record_all(GATEWAY, [(f"mail.{state}", {"letter_id": letter_id}) for letter_id in changed])

    def first_sight(self, sender: str, body: bytes) -> bool:
        """Note a letter, and say whether it is new. Its content decides: the coordinator could change its id."""
        digest = hashlib.sha256(hashlib.sha256(sender.encode()).digest() + body).hexdigest()
        with self._database.write() as db:
            if db.scalar(select(letters_seen).where(letters_seen.c.digest == digest)):
                return False
            db.execute(letters_seen.insert().values(digest=digest))
            return True


def describe(message: bytes) -> dict[str, int | str]:
    """What the audit log keeps of a message."""
    return {"size": len(message), "sha256": hashlib.sha256(message).hexdigest()}
