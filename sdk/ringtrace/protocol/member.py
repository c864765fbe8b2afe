"""A member's state machine for one attempt at a run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ringtrace.crypto.identity import Identity, MemoryDecrypter
from ringtrace.errors import PeerError
from ringtrace.model.charter import COORDINATOR, Charter
from ringtrace.model.ring import RingParts
from ringtrace.model.run import Exchange, PeerMatch
from ringtrace.protocol import messages
from ringtrace.protocol.handshake import Attendance, Call, attempt_context, hello
from ringtrace.protocol.member_cases import Notifying
from ringtrace.protocol.member_search import Confirming, Found, Screening, SetLimits, expected_queries
from ringtrace.protocol.peering import Home, Peering
from ringtrace.wire.codec import MalformedError, Message, require
from ringtrace.wire.envelope import Channel, Envelope, pack, unpack
from ringtrace.wire.limits import MAX_ALIGN_ROUNDS


@dataclass(frozen=True)
class Progress:
    """What the member knows so far. Once `phase` is `RingParts`, the run is over."""

    channel: Channel
    phase: messages.Hello | Peering | Screening | Confirming | Found | Notifying | RingParts
    number: int  # of the round that comes next
    roster: list[str] = field(default_factory=list)
    matches: tuple[PeerMatch, ...] = ()
    memory: dict[str, bytes] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reply:
    """Bytes for the coordinator, the envelopes that went into them, and the state from which to go on."""

    data: bytes
    exchanges: list[Exchange]
    progress: Progress


_Inbox = dict[str, Any]
_Step = tuple[Progress, Message, Mapping[str, Message]]  # then the messages for the coordinator and for peers


class Member:
    """The member holds no changing state: each step maps a `Progress` and a request to a `Reply`, or raises."""

    def __init__(self, charter: Charter, identity: Identity, home: Home, limits: SetLimits) -> None:
        self._charter, self._identity, self._home, self._limits = charter, identity, home, limits
        self._queries = expected_queries(home.discovery)

    def greet(self, call: Call) -> Reply:
        run_key, attempt = MemoryDecrypter(), attempt_context(self._charter, call.invite)
        keys = {COORDINATOR: call.invite.run_key}
        channel = Channel(self._home.bank, self._identity, run_key, attempt, self._charter.cards, keys)
        message = hello(self._identity, attempt, run_key, self._home.key_share)
        return _reply(Progress(channel, message, 0), {COORDINATOR: message}, [call.exchange])

    def receive(self, progress: Progress, request: bytes) -> Reply:
        steps = _STEPS.get(type(progress.phase))
        if steps is None:
            raise PeerError(COORDINATOR, "the run is over")
        envelope, *from_peers = unpack(request, COORDINATOR)
        message = progress.channel.open(envelope, COORDINATOR, progress.number, *steps)
        inbox = self._open_peers(progress, from_peers)
        exchanges = [envelope.event("received", message)]
        exchanges += [envelope.event("received", inbox[envelope.sender]) for envelope in from_peers]
        try:
            following, answer, for_peers = steps[type(message)](self, progress, progress.phase, message, inbox)
        except MalformedError as error:
            raise PeerError(COORDINATOR, f"its {envelope.kind} is refused: {error}") from None
        return _reply(following, {COORDINATOR: answer, **for_peers}, exchanges)

    def _open_peers(self, progress: Progress, envelopes: list[Envelope]) -> _Inbox:
        """Each round has a known set of senders, so the coordinator can neither drop nor add an envelope unseen."""
        due: Mapping[str, tuple[type[Message], ...]] = {}
        if isinstance(progress.phase, Peering):
            due = progress.phase.due(progress.number - 1)
        elif isinstance(progress.phase, Notifying):
            due = {peer: (messages.Notice,) for peer in progress.roster if peer != self._home.bank}
        if sorted(envelope.sender for envelope in envelopes) != sorted(due):
            raise PeerError(COORDINATOR, "the bundle does not hold one envelope from each peer that owes one")
        return {
            envelope.sender: progress.channel.open(
                envelope, envelope.sender, progress.number - 1, *due[envelope.sender]
            )
            for envelope in envelopes
        }

    def _status(self, peering: Peering) -> messages.Status:
        return messages.Status(peering.settled, self._queries)

    def _join(self, progress: Progress, sent: messages.Hello, roster: messages.Roster, _: _Inbox) -> _Step:
        attendance = Attendance.from_roster(self._charter, progress.channel.context, roster)
        require(attendance.statements.get(self._home.bank) == sent.statement, "it lacks this bank's own hello")
        keys = {**progress.channel.encryption_keys, **attendance.run_keys}
        channel = replace(progress.channel, context=attendance.run_id, encryption_keys=keys)
        peering, queries = Peering.begin(self._home, attendance)
        return (
            replace(progress, channel=channel, phase=peering, roster=attendance.names),
            self._status(peering),
            queries,
        )

    def _align(self, progress: Progress, peering: Peering, _: messages.Proceed, inbox: _Inbox) -> _Step:
        require(progress.number <= MAX_ALIGN_ROUNDS, "the alignment has gone on too long")
        peering, replies = peering.hear(inbox)
        return replace(progress, phase=peering), self._status(peering), replies

    def _sketch(self, progress: Progress, peering: Peering, call: messages.Screen, inbox: _Inbox) -> _Step:
        require(peering.settled, "the alignment is not finished")
        peering, _ = peering.hear(inbox)
        # A coordinator that understated the queries would get a weaker filter, and so more false hits to forward.
        require(call.queries >= self._queries, "it understates the number of tokens")
        screening, sketch = Screening.begin(peering.pseudonyms(), call.queries, self._home.secret, self._limits)
        return replace(progress, phase=screening, matches=peering.matches(), memory=peering.memory()), sketch, {}

    def _confirm(self, progress: Progress, screening: Screening, hits: messages.Hits, _: _Inbox) -> _Step:
        require(len(hits.handle_counts) == len(progress.roster), "it does not fit the roster")
        confirming, confirm = screening.confirm(hits)
        return replace(progress, phase=confirming, warnings=confirming.warnings), confirm, {}

    def _tag(self, progress: Progress, confirming: Confirming, findings: messages.Findings, _: _Inbox) -> _Step:
        found, tags = confirming.tag(findings)
        return replace(progress, phase=found), tags, {}

    def _notify(self, progress: Progress, found: Found, cases: messages.Cases, _: _Inbox) -> _Step:
        notifying, notices = Notifying.begin(found, cases, self._home.bank, progress.roster)
        return replace(progress, phase=notifying), messages.Done(), notices

    def _close(self, progress: Progress, notifying: Notifying, _: messages.Close, inbox: _Inbox) -> _Step:
        return replace(progress, phase=notifying.close(inbox)), messages.Done(), {}


def _reply(progress: Progress, outbox: Mapping[str, Message], exchanges: list[Exchange]) -> Reply:
    sealed = [(progress.channel.seal(name, progress.number, message), message) for name, message in outbox.items()]
    exchanges += [envelope.event("sent", message) for envelope, message in sealed]
    return Reply(pack(envelope for envelope, _ in sealed), exchanges, replace(progress, number=progress.number + 1))


# For each phase, the coordinator's messages that are legal in it and the step that each leads to.
_STEPS: dict[type, dict[type[Message], Callable[[Member, Progress, Any, Any, _Inbox], _Step]]] = {
    messages.Hello: {messages.Roster: Member._join},
    Peering: {messages.Proceed: Member._align, messages.Screen: Member._sketch},
    Screening: {messages.Hits: Member._confirm},
    Confirming: {messages.Findings: Member._tag},
    Found: {messages.Cases: Member._notify},
    Notifying: {messages.Close: Member._close},
}
