"""openmined-psi, with the checks that the library leaves to its caller."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import private_set_intersection.python as psi
from google.protobuf.message import DecodeError

from ringtrace.arrays import Flags
from ringtrace.wire.codec import MalformedError, require


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except (DecodeError, RuntimeError):
        raise MalformedError("a PSI message does not parse, or holds a point that is not on the curve") from None


class Keys:
    """A bank's PSI keys for one run. Making a key costs ten one-item exchanges, so they serve for every peer."""

    def __init__(self) -> None:
        self.client = psi.client.CreateWithNewKey(reveal_intersection=True)
        self.server = psi.server.CreateWithNewKey(reveal_intersection=True)
        # The library lets go of the GIL, and aborts the process if two threads use one key at once.
        self.lock = threading.Lock()


@dataclass(frozen=True)
class Question:
    count: int
    request: bytes


@dataclass(frozen=True)
class Engine:
    """PSI with one peer. `pair` goes before every item, so that points shown to two peers cannot be compared."""

    keys: Keys
    pair: bytes

    def _texts(self, items: Sequence[bytes]) -> list[str]:
        return [(self.pair + item).hex() for item in items]

    def ask(self, items: Sequence[bytes]) -> Question:
        with self.keys.lock:
            return Question(len(items), self.keys.client.CreateRequest(self._texts(items)).SerializeToString())

    def answer(self, items: Sequence[bytes], request_bytes: bytes, most: int) -> tuple[bytes, bytes]:
        """The setup and the response. A plain list, unlike a filter, has no false matches."""
        with self.keys.lock, _refusing():
            request = psi.Request.FromString(request_bytes)
            asked = len(request.encrypted_elements)
            require(asked <= most, "a PSI request has too many items")
            response = self.keys.server.ProcessRequest(request)
            setup = self.keys.server.CreateSetupMessage(0.0, asked, self._texts(items), psi.DataStructure.RAW)
        return setup.SerializeToString(), response.SerializeToString()

    def shared(self, question: Question, setup_bytes: bytes, response_bytes: bytes, most: int) -> Flags:
        """Which of the question's items the other side has."""
        with self.keys.lock, _refusing():
            setup, response = psi.ServerSetup.FromString(setup_bytes), psi.Response.FromString(response_bytes)
            # An empty Bloom setup would abort the process, and a short response would give wrong positions.
            require(setup.WhichOneof("data_structure") == "raw", "a PSI setup is not a plain list")
            require(len(setup.raw.encrypted_elements) <= most, "a PSI setup has too many items")
            require(len(response.encrypted_elements) == question.count, "a PSI response has the wrong number of items")
            found = np.zeros(question.count, np.bool_)
            found[self.keys.client.GetIntersection(setup, response)] = True
        return found
