"""The steps of a disclosure. Each commits together with its letter and its audit entry, or not at all.

No step answers a letter by itself. A question about a case that the bank does not hold waits for a person like any
other and gets the same refusal, so the asker cannot tell the two apart.
"""

import secrets
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from ringtrace.disclosure.letters import Answer, Question, Seal, packed
from ringtrace.disclosure.parts import ABOUT_HOLDERS, LEGAL_BASES, Part, accounts_in, compose, parts_of
from ringtrace.disclosure.register import UNDECIDED, Register, Request, State
from ringtrace.errors import InputError, PeerError, PolicyError
from ringtrace.model.customer import Customer
from ringtrace.model.disclosure import Disclosure
from ringtrace.store import Store
from ringtrace.store.audit_log import GATEWAY
from ringtrace.store.case_records import StoredCase
from ringtrace.store.schema import now

MAX_UNDECIDED_PER_PEER = 2000
MAX_REMARK = 1000
ASK_AGAIN_AFTER = timedelta(days=7)


@dataclass(frozen=True)
class Desk:
    """The caller authenticates each `actor`, and lets only approvers call `approve`."""

    store: Store
    seal: Callable[[], Seal]
    send: Callable[[str, bytes], str]
    customers: Callable[[Collection[str]], Iterable[Customer]]
    barred: Callable[[Collection[str]], Collection[str]]
    legal_bases: Sequence[str] = LEGAL_BASES

    @property
    def register(self) -> Register:
        return Register(self.store)

    def holders(self, stored: StoredCase) -> dict[str, str]:
        """Each other bank known to hold the case, from runs and from peers' disclosures, with the id that it knows."""
        named = {
            bank: request.question.case_id
            for request in reversed(self.register.about(stored.ids))
            if request.outgoing and request.disclosure
            for bank in request.disclosure.peers
        }
        return {bank: case_id for bank, case_id in (named | stored.latest_ids).items() if bank != self.store.bank}

    def awaited(self, stored: StoredCase) -> set[str]:
        """The banks that were asked about the case too lately to be asked again."""
        return {
            request.peer
            for request in self.register.about(stored.ids)
            if request.outgoing and request.state is State.OPEN
            if request.delivery != "refused" and now() - request.opened_at < ASK_AGAIN_AFTER
        }

    def ask(self, case_id: str, peers: Collection[str], parts: Collection[Part], legal_basis: str, actor: str) -> None:
        """Ask only banks known to hold the case: any other would learn from the question that the case exists."""
        chosen = self._terms(parts, legal_basis)
        if not peers:
            raise InputError("choose at least one bank to ask")
        with self.store.write():
            stored, seal = self._case(case_id), self.seal()
            holders, awaited = self.holders(stored), self.awaited(stored)
            for peer in sorted(set(peers)):
                if peer not in holders:
                    raise InputError(f"{peer} is not known to hold this case")
                if peer in awaited:
                    raise InputError(f"{peer} has been asked already, and its answer is awaited")
                question = Question(
                    request_id=secrets.token_hex(16), case_id=holders[peer], parts=chosen, legal_basis=legal_basis
                )
                letter_id = self.send(peer, seal.close(peer, question))
                number = self.register.add(peer, question, outgoing=True, prepared_by=actor, letter_id=letter_id)
                self._audit("asked", actor, number, parts=chosen, legal_basis=legal_basis, letter_id=letter_id)

    def receive(self, sender: str, letter: bytes) -> None:
        """Take a letter from the mail. `PeerError` means that it is to be discarded."""
        with self.store.write():
            message = self.seal().open(sender, letter)
            if isinstance(message, Question):
                self._take_question(sender, message)
            else:
                self._take_answer(sender, message)

    def propose(
        self, number: int, parts: Collection[Part], accounts: Collection[str], legal_basis: str, actor: str
    ) -> None:
        """Fix the exact content of an answer. Nothing leaves until another person approves it."""
        chosen, question = self._terms(parts, legal_basis), self._incoming(number, State.OPEN).question
        if unasked := set(chosen) - set(question.parts):
            raise InputError(f"the request does not ask for {min(unasked)}")
        # The asker gets the id that it used, and not one that a run without it gave the case.
        case = self._case(question.case_id).case.model_copy(update={"case_id": question.case_id})
        if strangers := set(accounts) - {own.account for own in case.accounts}:
            raise InputError(f"the account {min(strangers)} is not in this case")
        disclosure = compose(
            case, self.customers(accounts) if Part.NAMES in chosen else (), chosen, accounts, legal_basis
        )
        if not parts_of(disclosure):
            raise InputError("this choice discloses nothing: choose more, or refuse the request")
        self._check_policy(disclosure)
        packed(Answer.parse({"request_id": question.request_id, "disclosure": disclosure}, "the answer"))
        with self.store.write():
            self._incoming(number, State.OPEN)
            self.register.move(number, State.PROPOSED, disclosure, prepared_by=actor, remark=None)
            self._audit("proposed", actor, number, **_outline(disclosure), digest=self._incoming(number).digest)

    def approve(self, number: int, digest: str, actor: str) -> None:
        with self.store.write():
            request = self._incoming(number, State.PROPOSED)
            if actor == request.prepared_by:
                raise PolicyError("a second person must approve: you prepared this answer")
            if digest != request.digest or request.disclosure is None:
                raise InputError("the answer has changed since you read it: read it again")
            self._check_policy(request.disclosure)
            disclosure = request.disclosure.model_copy(update={"disclosed_at": now()})
            answer = Answer(request_id=request.question.request_id, disclosure=disclosure)
            letter_id = self.send(request.peer, self.seal().close(request.peer, answer))
            self.register.move(number, State.DISCLOSED, disclosure, decided_by=actor, letter_id=letter_id)
            facts = {"prepared_by": request.prepared_by, "digest": digest, "letter_id": letter_id}
            self._audit("approved", actor, number, **_outline(disclosure), **facts)

    def send_back(self, number: int, remark: str, actor: str) -> None:
        """Drop a proposed answer, so that another can be prepared. The remark stays in the bank."""
        with self.store.write():
            self._incoming(number, State.PROPOSED)
            self.register.move(number, State.OPEN, None, prepared_by=None, remark=_checked(remark))
            self._audit("sent_back", actor, number)

    def refuse(self, number: int, remark: str, actor: str) -> None:
        """One person may refuse, since nothing is revealed. The remark stays in the bank."""
        with self.store.write():
            request, seal, letter_id = self._incoming(number), self.seal(), None
            if request.peer in seal.peers:
                refusal = Answer(request_id=request.question.request_id)
                letter_id = self.send(request.peer, seal.close(request.peer, refusal))
            self.register.move(
                number, State.REFUSED, None, decided_by=actor, remark=_checked(remark), letter_id=letter_id
            )
            self._audit("refused", actor, number, letter_id=letter_id)

    def _take_question(self, sender: str, question: Question) -> None:
        if self.register.by_id(sender, question.request_id, outgoing=False):
            raise PeerError(sender, "it has used this request id before")
        if self.register.count(outgoing=False, states=UNDECIDED, peer=sender) >= MAX_UNDECIDED_PER_PEER:
            raise PeerError(sender, f"{MAX_UNDECIDED_PER_PEER} of its requests are waiting already")
        self._audit("requested", GATEWAY, self.register.add(sender, question, outgoing=False), parts=question.parts)

    def _take_answer(self, sender: str, answer: Answer) -> None:
        request, told = self.register.by_id(sender, answer.request_id, outgoing=True), answer.disclosure
        if request is None or request.state is not State.OPEN:
            raise PeerError(sender, "it answers a question that is not open")
        if told is None:
            self.register.move(request.number, State.REFUSED, None)
            self._audit("refusal_received", GATEWAY, request.number)
            return
        if (told.bank, told.case_id) != (sender, request.question.case_id):
            raise PeerError(sender, "its answer is in another bank's name, or on another case")
        if not set(parts_of(told)) <= set(request.question.parts):
            raise PeerError(sender, "its answer holds more than was asked for")
        # A report states this date, so it comes from this bank's clock.
        self.register.move(request.number, State.DISCLOSED, told.model_copy(update={"disclosed_at": now()}))
        self._audit("received", GATEWAY, request.number, parts=parts_of(told))

    def _terms(self, parts: Collection[Part], legal_basis: str) -> tuple[Part, ...]:
        if legal_basis not in self.legal_bases:
            raise InputError("choose one of the bank's legal bases")
        if not parts:
            raise InputError("choose at least one kind of detail")
        if Part.NAMES not in parts and not ABOUT_HOLDERS.isdisjoint(parts):
            raise InputError("a holder's other details go only with the holder's name")
        return tuple(part for part in Part if part in parts)

    def _check_policy(self, disclosure: Disclosure) -> None:
        if self.barred(accounts_in(disclosure)):
            raise PolicyError("the bank's policy keeps one of these accounts from being shared")

    def _case(self, case_id: str) -> StoredCase:
        if (stored := self.store.cases.get(case_id)) is None:
            raise InputError("this bank holds no such case")
        return stored

    def _incoming(self, number: int, state: State | None = None) -> Request:
        request = self.register.get(number)
        if request is None or request.outgoing:
            raise InputError(f"no bank has sent a request number {number}")
        if request.state not in ([state] if state else UNDECIDED):
            raise InputError(f"the request is now {request.state}: someone has dealt with it meanwhile")
        return request

    def _audit(self, step: str, actor: str, number: int, **details: object) -> None:
        request = self.register.get(number)
        assert request is not None  # noqa: S101
        keys = {"request_id": request.question.request_id, "case_id": request.question.case_id, "peer": request.peer}
        self.store.audit.record(f"disclosure.{step}", actor, **keys, **details)


def _outline(disclosure: Disclosure) -> dict[str, object]:
    return {
        "parts": parts_of(disclosure),
        "legal_basis": disclosure.legal_basis,
        "accounts": len(accounts_in(disclosure)),
        "payments": len(disclosure.payments),
    }


def _checked(remark: str) -> str | None:
    if len(remark) > MAX_REMARK:
        raise InputError(f"a remark may have {MAX_REMARK:,} characters at most")
    return remark.strip() or None
