"""A member's conversations with its peers: align, then trade labels for the accounts that both list."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ringtrace.arrays import I64, U64, Flags
from ringtrace.crypto.prf import Prf, digest
from ringtrace.errors import PeerError
from ringtrace.graph.hooks import Discovery
from ringtrace.model.run import PeerMatch
from ringtrace.protocol.directory import Directory
from ringtrace.protocol.handshake import Attendance
from ringtrace.protocol.messages import Labels, Verdict
from ringtrace.protocol.pseudonyms import Pseudonyms
from ringtrace.psi.alignment import Agreement, Answer, Answerer, Asker, Greeting, Query
from ringtrace.psi.engine import Engine, Keys
from ringtrace.psi.listing import Listing
from ringtrace.wire.codec import MalformedError, Message, require

LOW_MATCH_RATE = 0.95


@dataclass(frozen=True)
class _Agreed:
    listing: Listing
    agreement: Agreement
    labels: Labels | None  # the peer's, once they have come


_Conversation = Asker | Answerer | _Agreed


@dataclass(frozen=True)
class Home:
    """What a member brings to a run. `secret` never leaves it."""

    bank: str
    discovery: Discovery
    directory: Directory
    memory: Mapping[str, bytes]
    secret: bytes

    @property
    def key_share(self) -> bytes:
        return digest("own key share", self.secret)

    @cached_property
    def labels(self) -> U64:
        """A fresh secret label for every account; only those of own accounts are used."""
        return Prf(self.secret, "label")(np.arange(len(self.discovery.excluded)))

    def labels_for(self, peer: str, accounts: I64) -> tuple[U64, Flags]:
        """An excluded account gets a decoy that matches nothing, so that no peer can tell who is excluded."""
        labels, excluded = self.labels[accounts], self.discovery.excluded[accounts]
        if excluded.any():
            labels[excluded] = Prf(self.secret, f"decoy for {peer}")(labels[excluded])
        return labels, self.discovery.busy[accounts]


def likely_cause(own: int, theirs: int, shared: int) -> str | None:
    """Why two banks' lists differ by more than everyday dirt explains."""
    if not own and not theirs:
        return "neither bank has a leg with the other; if they do trade, check the charter's bank_codes"
    if shared >= LOW_MATCH_RATE * (own + theirs - shared):
        return None
    lacking = "this bank" if own < theirs else "the peer"
    if not own or not theirs:
        return f"{lacking} has no leg with the other: its ledger misses the period, or names the other bank differently"
    if shared >= LOW_MATCH_RATE * min(own, theirs):
        return f"{lacking} lacks legs that the other has: the ledgers differ in days, history or payment types covered"
    if shared < 0.6 * min(own, theirs):
        return "the two banks spell account numbers differently, or their ledgers cover different days"
    return "payments are missing or mistyped on one side or both, or the ledgers' history differs"


@dataclass(frozen=True)
class Peering:
    """Of each pair, the bank whose name sorts first asks. Askers speak in odd rounds and answerers in even ones."""

    home: Home
    attendance: Attendance
    conversations: Mapping[str, _Conversation]
    key_shares: Mapping[str, bytes]

    @classmethod
    def begin(cls, home: Home, attendance: Attendance) -> tuple[Self, dict[str, Message]]:
        conversations: dict[str, _Conversation] = {}
        keys = Keys()
        for peer in attendance.names:
            if peer != home.bank:
                listing = Listing.of(home.directory.prints[home.directory.listed[peer]], home.memory.get(peer, b""))
                start = Asker.begin if home.bank < peer else Answerer
                pair = digest("pair", *(name.encode() for name in sorted((home.bank, peer))))[:8]
                conversations[peer] = start(Engine(keys, pair), listing, home.key_share)
        queries: dict[str, Message] = {
            peer: state.query() for peer, state in conversations.items() if isinstance(state, Asker)
        }
        return cls(home, attendance, conversations, {home.bank: home.key_share}), queries

    def due(self, number: int) -> dict[str, tuple[type[Message], ...]]:
        """The peers that owe a message from round `number`, and the kinds that each may send."""
        kinds: dict[type, tuple[type[Message], ...]] = {
            Asker: (Answer,),
            Answerer: (Query, Verdict),
            _Agreed: (Labels,),
        }
        return {
            peer: kinds[type(state)]
            for peer, state in self.conversations.items()
            if (peer < self.home.bank) == (number % 2 == 1) and not (isinstance(state, _Agreed) and state.labels)
        }

    @property
    def settled(self) -> bool:
        return all(isinstance(state, _Agreed) for state in self.conversations.values())

    def _shared(self, peer: str, agreement: Agreement, *, own: bool) -> I64:
        accounts = self.home.directory.listed[peer][agreement.shared]
        chosen: I64 = accounts[self.home.discovery.graph.own[accounts] == own]
        return chosen

    def _step(self, peer: str, state: _Conversation, message: Message) -> tuple[_Conversation, Message | None]:
        match state, message:
            case Answerer(), Query():
                return state.hear(message)
            case Asker(), Answer():
                outcome = state.hear(message)
                if isinstance(outcome, Asker):
                    return outcome, outcome.query()
                labels = self.home.labels_for(peer, self._shared(peer, outcome, own=True))
                return _Agreed(state.listing, outcome, None), Verdict(*labels, *state.findings(outcome))
            case Answerer(), Verdict():
                agreement = state.conclude(message.matched, message.proof)
                labelled, _ = self._step(peer, _Agreed(state.listing, agreement, None), message)
                return labelled, Labels(*self.home.labels_for(peer, self._shared(peer, agreement, own=True)))
            case _Agreed(), Labels():
                expected = len(self._shared(peer, state.agreement, own=False))
                require(len(message.labels) == expected, "it has the wrong number of labels")
                return replace(state, labels=message), None
        raise MalformedError("it is out of turn")

    def hear(self, messages: Mapping[str, Message]) -> tuple[Self, dict[str, Message]]:
        conversations, key_shares, replies = dict(self.conversations), dict(self.key_shares), {}
        for peer, message in messages.items():
            if isinstance(message, Greeting):
                key_shares[peer] = self.attendance.check_share(peer, message.key_share)
            try:
                conversations[peer], reply = self._step(peer, conversations[peer], message)
            except MalformedError as error:
                raise PeerError(peer, f"its {type(message).__name__} is refused: {error}") from None
            if reply:
                replies[peer] = reply
        return replace(self, conversations=conversations, key_shares=key_shares), replies

    def _agreed(self) -> dict[str, _Agreed]:
        return {peer: state for peer, state in self.conversations.items() if isinstance(state, _Agreed)}

    def pseudonyms(self) -> Pseudonyms:
        """Accounts at banks outside the run have no home to label them, so the group key does."""
        discovery, graph = self.home.discovery, self.home.discovery.graph
        shares = (self.key_shares[name] for name in self.attendance.names)
        group_key = digest("group key", self.attendance.run_id, *shares)
        labels, known, busy = self.home.labels.copy(), np.ones(len(graph.own), np.bool_), discovery.busy.copy()
        outside = ~graph.own
        for peer, state in self._agreed().items():
            if state.labels is None:
                raise MalformedError("the alignment is not finished")
            listed = self.home.directory.listed[peer]
            outside[listed], known[listed] = False, graph.own[listed]
            theirs = self._shared(peer, state.agreement, own=False)
            labels[theirs], busy[theirs], known[theirs] = state.labels.labels, state.labels.busy, True
        prints = self.home.directory.prints[outside]
        labels[outside] = Prf(group_key, "outside label")(prints[:, 0], prints[:, 1])
        return Pseudonyms(discovery, labels, known, busy, group_key)

    def matches(self) -> tuple[PeerMatch, ...]:
        found = []
        for peer, state in self._agreed().items():
            own, theirs, shared = len(state.listing), state.agreement.their_size, int(state.agreement.shared.sum())
            rate = shared / (own + theirs - shared) if own or theirs else 1.0
            warning = likely_cause(own, theirs, shared)
            found.append(PeerMatch(peer=peer, own=own, theirs=theirs, shared=shared, rate=rate, warning=warning))
        return tuple(found)

    def memory(self) -> dict[str, bytes]:
        run_id = self.attendance.run_id
        fresh = {peer: state.listing.memory(run_id, state.agreement.shared) for peer, state in self._agreed().items()}
        return {**self.home.memory, **fresh}
