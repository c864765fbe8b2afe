"""Steps a real consortium round by round, so that a test can stand between the parties."""

import os
import secrets
from datetime import UTC, datetime

from ledgers import accounts, everyday, ledger, ring
from ringtrace.model.charter import COORDINATOR
from ringtrace.model.parameters import Parameters
from ringtrace.model.run import Invitation
from ringtrace.protocol.coordinator import Coordinator
from ringtrace.wire.envelope import pack, unpack
from ringtrace_sim.holdings import FrameParty, period_of, split
from ringtrace_sim.network import LocalNetwork

PAYMENTS = everyday("a", "b", "c", "d") + ring("a/s", accounts("c", 5), "b/d")


def network_for(payments=PAYMENTS, banks="abcd", parameters=None, **options):
    frame = ledger(payments)
    parties = {bank: FrameParty(own.lazy()) for bank, own in split(frame, list(banks)).items()}
    return LocalNetwork(parties, parameters or Parameters(), **options), period_of([frame.lazy()])


class Stepper:
    def __init__(self, network=None, period=None):
        self.network, self.period = (network, period) if network else network_for()
        invitation = Invitation(attempt_id=secrets.token_hex(16), period=self.period, issued_at=datetime.now(UTC))
        self.coordinator = Coordinator(
            self.network.charter, self.network.identities[COORDINATOR], invitation, os.urandom
        )
        self.round, self.history = self.coordinator.start(self.network.charter.names), []

    def replies(self):
        return {bank: self.network.deliver(bank, request) for bank, request in self.round.requests.items()}

    def advance(self, replies=None):
        self.history.append(self.round)
        self.round = self.coordinator.receive(replies or self.replies())

    def until(self, stage):
        while self.round.stage != stage:
            self.advance()
        return self

    def finish(self):
        """The accounts in each bank's cases, once the run has gone on to its end."""
        self.until("over")
        return {bank: sum(len(case.accounts) for case in own.cases) for bank, own in self.network.results.items()}

    def message_for(self, bank):
        return next(item.message for item in self.round.exchanges if item.direction == "sent" and item.peer == bank)

    def as_coordinator(self, bank, message):
        """This round's request for `bank`, with the coordinator's message replaced and properly signed."""
        first, *relayed = unpack(self.round.requests[bank], COORDINATOR)
        channel = self.coordinator._state.channel
        channel = type(channel)(**{**vars(channel), "context": first.context})
        return pack([channel.seal(bank, first.round, message), *relayed])

    def as_member(self, bank, reply, recipient, message):
        """`reply`, with the message for `recipient` replaced and properly signed."""
        channel = self.network.participants[bank]._running[1].channel
        return pack(
            channel.seal(recipient, item.round, message) if item.recipient == recipient else item
            for item in unpack(reply, bank)
        )
