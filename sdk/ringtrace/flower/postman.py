"""The coordinator's round of the mailboxes. Each bank is asked on its own clock, so that none waits for another."""

import logging
import time
from dataclasses import dataclass, field

from flwr.app import Message

from ringtrace.errors import PeerError, TransportError
from ringtrace.flower.grid import MemberGrid, read_reply
from ringtrace.flower.journal import Journal
from ringtrace.flower.limits import MAIL_SECONDS
from ringtrace.flower.mail import Collection, Delivery

_log = logging.getLogger(__name__)


@dataclass
class _Visit:
    """Where the exchange with one bank stands. Losing it costs only a letter sent twice."""

    due: float = 0.0
    message_id: str | None = None
    delivery: Delivery = field(default_factory=Delivery)


class Postman:
    def __init__(self, grid: MemberGrid, journal: Journal, interval: float) -> None:
        self._grid, self._journal, self._interval = grid, journal, interval
        self._visits = {name: _Visit() for name in grid.nodes}

    def tick(self) -> None:
        """Take in the answers that have come, and ask the banks that are due. Never waits for a bank."""
        connected = self._grid.connected()
        for name, visit in self._visits.items():
            if visit.message_id:
                for reply in self._grid.pull_messages([visit.message_id]):
                    visit.message_id, visit.due = None, time.monotonic() + self._interval
                    self._collect(name, visit, reply)
            elif name in connected and time.monotonic() >= visit.due:
                visit.delivery = visit.delivery.model_copy(update={"letters": tuple(self._journal.letters_for(name))})
                question = self._grid.question(name, "mail", visit.delivery.encode(), MAIL_SECONDS)
                [visit.message_id] = self._grid.push_messages([question])

    def _collect(self, name: str, visit: _Visit, reply: Message) -> None:
        try:
            collection = Collection.decode(read_reply(reply), name)
        except (TransportError, PeerError) as error:
            _log.debug("no mail from %s: %s", name, error)
            return
        received = [letter for letter in visit.delivery.letters if letter.id in collection.received]
        self._journal.drop_letters(received)

        peers = self._visits.keys() - {name}
        valid = [letter for letter in collection.letters if letter.sender == name and letter.recipient in peers]
        accepted = self._journal.keep_letters(valid)
        refused = [letter.id for letter in collection.letters if letter not in valid]
        visit.delivery = Delivery(accepted=tuple(accepted), refused=tuple(refused))
        if received or accepted:
            visit.due = 0.0
        for letter in valid:
            if letter.id in accepted:
                self._visits[letter.recipient].due = 0.0
