"""Sealed letters between banks, which the coordinator stores and forwards at least once.

The coordinator sends a `Delivery` on the "mail" channel and the bank answers with a `Collection`. Nothing here is
signed: a letter's body must be sealed and signed by its sender.
"""

from typing import Annotated, Literal, Self

from pydantic import Field

from ringtrace.errors import InputError, PeerError
from ringtrace.flower.limits import MAX_LETTER_BYTES, MAX_LETTERS
from ringtrace.model.base import Record
from ringtrace.model.charter import COORDINATOR, PartyName

__all__ = ["MAX_LETTERS", "MAX_LETTER_BYTES", "Collection", "Delivery", "Letter"]

LetterId = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
LetterIds = Annotated[tuple[LetterId, ...], Field(max_length=MAX_LETTERS)]

# Base64 takes four bytes for three, and the rest is room for names.
_MAX_BAG_BYTES = MAX_LETTERS * (MAX_LETTER_BYTES * 4 // 3 + 4096)


class Letter(Record):
    id: LetterId = Field(description="Random, and the same each time that the letter is sent.")
    sender: PartyName
    recipient: PartyName
    body: bytes = Field(max_length=MAX_LETTER_BYTES)


class _Bag(Record):
    version: Literal[1] = 1
    letters: tuple[Letter, ...] = Field((), max_length=MAX_LETTERS)

    def encode(self) -> bytes:
        return self.model_dump_json().encode()

    @classmethod
    def decode(cls, data: bytes, sender: str = COORDINATOR) -> Self:
        if len(data) > _MAX_BAG_BYTES:
            raise PeerError(sender, "the mail is too large")
        try:
            return cls.parse(data, "mail")
        except InputError:
            raise PeerError(sender, "the mail is malformed") from None


class Delivery(_Bag):
    """Letters for a bank, and the fate of those in its last collection. A letter in neither list is sent again."""

    accepted: LetterIds = Field((), description="Now on the coordinator's disk.")
    refused: LetterIds = Field((), description="Not from this bank, or not to another member.")


class Collection(_Bag):
    """A bank's outgoing letters."""

    received: LetterIds = Field((), description="Of the delivery: now on the bank's disk, so the coordinator's may go.")
