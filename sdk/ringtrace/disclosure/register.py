"""The record of every request for disclosure, in both directions."""

import hashlib
from collections.abc import Collection
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, func, select

from ringtrace.disclosure.letters import Question
from ringtrace.model.base import Record
from ringtrace.model.disclosure import Disclosure
from ringtrace.store import Store
from ringtrace.store.case_records import StoredCase
from ringtrace.store.review_schema import requests
from ringtrace.store.schema import now, outbox


class State(StrEnum):
    OPEN = "open"
    PROPOSED = "proposed"  # Only at the answering bank: the answer waits for a second person.
    DISCLOSED = "disclosed"
    REFUSED = "refused"


UNDECIDED = (State.OPEN, State.PROPOSED)


class Request(Record):
    number: int
    outgoing: bool
    peer: str
    question: Question
    state: State
    opened_at: datetime
    updated_at: datetime
    prepared_by: str | None
    decided_by: str | None
    remark: str | None
    delivery: str | None
    disclosure: Disclosure | None

    @property
    def digest(self) -> str:
        """Names a proposed answer, so that an approval holds for exactly what the approver read."""
        return hashlib.sha256(self.model_dump_json(include={"prepared_by", "disclosure"}).encode()).hexdigest()


class Register:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, number: int) -> Request | None:
        return next(iter(self._find(requests.c.number == number)), None)

    def by_id(self, peer: str, request_id: str, *, outgoing: bool) -> Request | None:
        wanted = requests.c.outgoing == outgoing, requests.c.peer == peer, requests.c.request_id == request_id
        return next(iter(self._find(*wanted)), None)

    def about(self, case_ids: Collection[str]) -> list[Request]:
        """Newest first."""
        return self._find(requests.c.case_id.in_(case_ids))

    def recent(self, *, outgoing: bool, limit: int, offset: int = 0) -> list[Request]:
        """Undecided requests that came in stand first; otherwise the latest to change."""
        return self._find(requests.c.outgoing == outgoing, limit=limit, offset=offset, undecided_first=not outgoing)

    def count(self, *, outgoing: bool, states: Collection[State] = tuple(State), peer: str | None = None) -> int:
        wanted = [requests.c.outgoing == outgoing, requests.c.state.in_(states)]
        if peer is not None:
            wanted.append(requests.c.peer == peer)
        with self._store.read() as db:
            return db.execute(select(func.count()).select_from(requests).where(*wanted)).scalar_one()

    def answered_ids(self) -> set[str]:
        """The case ids under which a peer has disclosed something to this bank."""
        answered = select(requests.c.case_id).where(requests.c.outgoing, requests.c.state == State.DISCLOSED)
        with self._store.read() as db:
            return set(db.scalars(answered))

    def disclosures(self, stored: StoredCase) -> list[Disclosure]:
        """What peers have disclosed about a case, oldest first, under the case's first id."""
        return [
            request.disclosure.model_copy(update={"case_id": stored.case.case_id})
            for request in reversed(self.about(stored.ids))
            if request.outgoing and request.disclosure
        ]

    def add(self, peer: str, question: Question, *, outgoing: bool, **values: str) -> int:
        keys = {"outgoing": outgoing, "peer": peer, "request_id": question.request_id, "case_id": question.case_id}
        state = {"question": question.model_dump_json(), "state": State.OPEN, "opened_at": now(), "updated_at": now()}
        with self._store.write() as db:
            added = requests.insert().values(**keys, **state, **values).returning(requests.c.number)
            number: int = db.execute(added).scalar_one()
        return number

    def move(self, number: int, state: State, disclosure: Disclosure | None, **values: str | None) -> None:
        text = disclosure.model_dump_json() if disclosure else None
        changed = requests.update().values(state=state, disclosure=text, updated_at=now(), **values)
        with self._store.write() as db:
            db.execute(changed.where(requests.c.number == number))

    def _find(
        self, *wanted: ColumnElement[bool], limit: int | None = None, offset: int = 0, undecided_first: bool = False
    ) -> list[Request]:
        query = select(requests, outbox.c.state.label("delivery")).where(*wanted)
        query = query.outerjoin(outbox, outbox.c.letter_id == requests.c.letter_id)
        if undecided_first:
            query = query.order_by(requests.c.state.in_(UNDECIDED).desc())
        query = query.order_by(requests.c.updated_at.desc(), requests.c.number.desc()).limit(limit).offset(offset)
        with self._store.read() as db:
            return [_request(row._asdict()) for row in db.execute(query)]


def _request(row: dict[str, Any]) -> Request:
    row["question"] = Question.model_validate_json(row["question"])
    row["disclosure"] = row["disclosure"] and Disclosure.model_validate_json(row["disclosure"])
    return Request(**{name: row[name] for name in Request.model_fields})
