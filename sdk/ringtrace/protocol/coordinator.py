"""The coordinator's state machine for one attempt at a run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ringtrace.crypto.identity import Identity, MemoryDecrypter
from ringtrace.errors import PeerError, TransportError
from ringtrace.model.charter import COORDINATOR, Charter
from ringtrace.model.run import Exchange, Invitation
from ringtrace.protocol import messages
from ringtrace.protocol.blind_match import Matching, traces_of
from ringtrace.protocol.blind_screen import screen
from ringtrace.protocol.handshake import Attendance, attempt_context, charter_channel
from ringtrace.wire.codec import Message
from ringtrace.wire.envelope import Channel, Envelope, pack, unpack
from ringtrace.wire.limits import MAX_ALIGN_ROUNDS


@dataclass(frozen=True)
class Round:
    """The requests of one round by bank, and the envelopes that went into making them. No requests: the run is over."""

    stage: str
    requests: dict[str, bytes]
    exchanges: list[Exchange]


@dataclass(frozen=True)
class _State:
    channel: Channel
    banks: list[str]
    stage: str = "hello"
    number: int = 0
    queries: int = 0
    carried: Any = None  # from one stage to the next: the traces, and then the matching
    cases: int = 0


_Step = tuple[_State, Mapping[str, Message]]


class Coordinator:
    """Call `start` once, then `receive` with each round's replies. Refused replies leave the state unchanged."""

    def __init__(
        self, charter: Charter, identity: Identity, invitation: Invitation, random: Callable[[int], bytes]
    ) -> None:
        self._charter, self._identity, self._random = charter, identity, random
        run_key = MemoryDecrypter()
        self._invite = messages.Invite(invitation.model_dump_json().encode(), run_key.encryption_key)
        channel = Channel(COORDINATOR, identity, run_key, attempt_context(charter, self._invite), charter.cards, {})
        self._state = _State(channel, [])

    @property
    def run_id(self) -> str:
        return self._state.channel.context.hex()

    @property
    def cases(self) -> int:
        return self._state.cases

    def start(self, banks: list[str]) -> Round:
        channel = charter_channel(self._charter, COORDINATOR, self._identity)
        state = replace(self._state, banks=sorted(banks))
        return self._advance(state, channel, dict.fromkeys(banks, self._invite), {}, [])

    def receive(self, replies: Mapping[str, bytes]) -> Round:
        """Banks may be missing from the replies to the invitation, and from no others."""
        state = self._state
        if state.stage == "over":
            raise TransportError("the run is over")
        if strangers := replies.keys() - state.banks:
            raise PeerError(min(strangers), "it is not in this run")
        if state.number and (silent := set(state.banks) - replies.keys()):
            raise PeerError(min(silent), "it did not reply")
        kind, step, relays = _STEPS[state.stage]
        inbox, exchanges = {}, []
        relayed: dict[str, list[Envelope]] = {bank: [] for bank in state.banks}
        for bank in sorted(replies):
            envelope, *for_peers = unpack(replies[bank], bank)
            inbox[bank] = state.channel.open(envelope, bank, state.number, kind)
            exchanges.append(envelope.event("received", inbox[bank]))
            open_to = set(state.banks) - {bank} if relays else set()
            for envelope in for_peers:
                state.channel.check_origin(envelope, bank, state.number)
                if envelope.recipient not in open_to:
                    raise PeerError(bank, "it sent an envelope that no member is due to get")
                open_to.remove(envelope.recipient)
                relayed[envelope.recipient].append(envelope)
                exchanges.append(envelope.event("received", None))

        following, outbox = step(self, state, inbox)
        # The roster is what tells a member the run id, so it still travels under the attempt's context.
        channel = following.channel if state.number else replace(following.channel, context=state.channel.context)
        return self._advance(replace(following, number=state.number + 1), channel, outbox, relayed, exchanges)

    def _advance(
        self,
        state: _State,
        channel: Channel,
        outbox: Mapping[str, Message],
        relayed: Mapping[str, list[Envelope]],
        exchanges: list[Exchange],
    ) -> Round:
        requests = {}
        for bank, message in outbox.items():
            envelope = channel.seal(bank, state.number, message)
            exchanges.append(envelope.event("sent", message))
            requests[bank] = pack([envelope, *relayed.get(bank, ())])
        self._state = state
        return Round(state.stage, requests, exchanges)

    def _greet(self, state: _State, hellos: dict[str, messages.Hello]) -> _Step:
        if len(hellos) < 2:
            raise TransportError("fewer than two members answered the invitation")
        statements = {bank: hello.statement for bank, hello in hellos.items()}
        attendance = Attendance.of(self._charter, state.channel.context, statements)
        channel = replace(state.channel, context=attendance.run_id, encryption_keys=attendance.run_keys)
        following = replace(state, channel=channel, banks=attendance.names, stage="align")
        return following, dict.fromkeys(hellos, attendance.roster(self._charter))

    def _align(self, state: _State, statuses: dict[str, messages.Status]) -> _Step:
        busy = [bank for bank, status in statuses.items() if not status.settled]
        if not busy:
            queries = sum(status.queries for status in statuses.values())
            return replace(state, stage="screen", queries=queries), dict.fromkeys(statuses, messages.Screen(queries))
        if state.number >= MAX_ALIGN_ROUNDS:
            raise PeerError(busy[0], "it does not finish the alignment")
        return state, dict.fromkeys(statuses, messages.Proceed())

    def _screen(self, state: _State, sketches: dict[str, messages.Sketch]) -> _Step:
        hits = screen(sketches, state.queries, self._charter.parameters)
        return replace(state, stage="confirm", carried=traces_of(sketches)), hits

    def _match(self, state: _State, confirms: dict[str, messages.Confirm]) -> _Step:
        matching, findings = Matching.begin(confirms, state.carried, self._charter.parameters)
        return replace(state, stage="merge", carried=matching), findings

    def _merge(self, state: _State, tags: dict[str, messages.LegTags]) -> _Step:
        count, cases = state.carried.merge(tags, self._random)
        return replace(state, stage="notify", carried=None, cases=count), cases

    def _notify(self, state: _State, done: dict[str, messages.Done]) -> _Step:
        return replace(state, stage="close"), dict.fromkeys(done, messages.Close())

    def _close(self, state: _State, _: dict[str, messages.Done]) -> _Step:
        return replace(state, stage="over"), {}


# For each stage: what every member must reply, what follows, and whether envelopes for peers may come with the reply.
_STEPS: dict[str, tuple[type[Message], Callable[[Coordinator, _State, Any], _Step], bool]] = {
    "hello": (messages.Hello, Coordinator._greet, False),
    "align": (messages.Status, Coordinator._align, True),
    "screen": (messages.Sketch, Coordinator._screen, False),
    "confirm": (messages.Confirm, Coordinator._match, False),
    "merge": (messages.LegTags, Coordinator._merge, False),
    "notify": (messages.Done, Coordinator._notify, True),
    "close": (messages.Done, Coordinator._close, False),
}
