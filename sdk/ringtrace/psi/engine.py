"""One exchange of openmined-psi, under fresh keys, with the checks that the library leaves to its caller."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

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


class Question:
    """The asking side, which learns which of its items the other side has."""

    def __init__(self, items: Sequence[bytes]) -> None:
        self._client = psi.client.CreateWithNewKey(reveal_intersection=True)
        self._count = len(items)
        self.request: bytes = self._client.CreateRequest([item.hex() for item in items]).SerializeToString()

    def shared(self, setup_bytes: bytes, response_bytes: bytes, most: int) -> Flags:
        with _refusing():
            setup, response = psi.ServerSetup.FromString(setup_bytes), psi.Response.FromString(response_bytes)
            # An empty Bloom setup would abort the process, and a short response would give wrong positions.
            require(setup.WhichOneof("data_structure") == "raw", "a PSI setup is not a plain list")
            require(len(setup.raw.encrypted_elements) <= most, "a PSI setup has too many items")
            require(len(response.encrypted_elements) == self._count, "a PSI response has the wrong number of items")
            found = np.zeros(self._count, np.bool_)
            found[self._client.GetIntersection(setup, response)] = True
        return found


def answer(items: Sequence[bytes], request_bytes: bytes, most: int) -> tuple[bytes, bytes]:
    """The answering side: its setup and its response. A plain list, unlike a filter, has no false matches."""
    with _refusing():
        request = psi.Request.FromString(request_bytes)
        asked = len(request.encrypted_elements)
        require(asked <= most, "a PSI request has too many items")
        server = psi.server.CreateWithNewKey(reveal_intersection=True)
        response = server.ProcessRequest(request)
    setup = server.CreateSetupMessage(0.0, asked, [item.hex() for item in items], psi.DataStructure.RAW)
    return setup.SerializeToString(), response.SerializeToString()
