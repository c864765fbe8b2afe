"""An envelope is a header, an HPKE ciphertext bound to it, and a signature over both. A bundle is a list of them."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, Self, TypeVar

from ringtrace.crypto.identity import Decrypter, Identity, decrypt, encrypt, verified
from ringtrace.crypto.prf import digest
from ringtrace.errors import PeerError, RingtraceError
from ringtrace.model.charter import Card
from ringtrace.model.run import Exchange
from ringtrace.wire.codec import MalformedError, Message, join_parts, require, split_parts
from ringtrace.wire.limits import MAX_BUNDLE_BYTES, MAX_ENVELOPES

VERSION = b"ringtrace/1"

_Message = TypeVar("_Message", bound=Message)


@dataclass(frozen=True)
class Envelope:
    """Nothing in an envelope is trusted until `Channel.open` has returned its message."""

    context: bytes
    round: int
    kind: str
    sender: str
    recipient: str
    ciphertext: bytes
    signature: bytes

    @property
    def header(self) -> bytes:
        names = (text.encode() for text in (self.kind, self.sender, self.recipient))
        return join_parts([VERSION, self.context, self.round.to_bytes(2, "big"), *names])

    @property
    def signed_part(self) -> bytes:
        return digest("envelope", self.header, self.ciphertext)

    def encode(self) -> bytes:
        return self.header + join_parts([self.ciphertext, self.signature])

    @classmethod
    def decode(cls, data: memoryview) -> Self:
        parts, rest = split_parts(data, 8)
        require(parts and parts[0] == VERSION, "it is in another version of the protocol")
        require(len(parts) == 8 and not rest, "an envelope has the wrong number of parts")
        _, context, number, *names, ciphertext, signature = parts
        require((len(context), len(number), len(signature)) == (32, 2, 64), "an envelope's header is damaged")
        require(max(map(len, names)) <= 400, "a name in an envelope is too long")
        try:
            kind, sender, recipient = (str(name, "utf-8") for name in names)
        except UnicodeDecodeError:
            raise MalformedError("a name in an envelope is not UTF-8") from None
        return cls(
            bytes(context), int.from_bytes(number, "big"), kind, sender, recipient, bytes(ciphertext), bytes(signature)
        )

    def event(self, direction: Literal["sent", "received"], message: Message | None) -> Exchange:
        data, peer = self.encode(), self.recipient if direction == "sent" else self.sender
        return Exchange(direction, self.round, self.kind, peer, len(data), hashlib.sha256(data).hexdigest(), message)


def pack(envelopes: Iterable[Envelope]) -> bytes:
    bundle = join_parts(envelope.encode() for envelope in envelopes)
    if len(bundle) > MAX_BUNDLE_BYTES:
        raise RingtraceError(f"one round's messages exceed {MAX_BUNDLE_BYTES:,} bytes; run a shorter period")
    return bundle


def unpack(bundle: bytes, carrier: str) -> list[Envelope]:
    """The one or more envelopes that `carrier` handed over."""
    try:
        require(len(bundle) <= MAX_BUNDLE_BYTES, f"it is over {MAX_BUNDLE_BYTES:,} bytes")
        parts, rest = split_parts(memoryview(bundle), MAX_ENVELOPES)
        require(parts and not rest, f"it must hold 1 to {MAX_ENVELOPES} envelopes")
        return [Envelope.decode(part) for part in parts]
    except MalformedError as error:
        raise PeerError(carrier, f"the bundle is malformed: {error}") from None


@dataclass(frozen=True)
class Channel:
    """One party's means to write and read within one context, such as a run."""

    name: str
    identity: Identity
    decrypter: Decrypter
    context: bytes
    cards: Mapping[str, Card]
    encryption_keys: Mapping[str, bytes]

    def seal(self, recipient: str, number: int, message: Message) -> Envelope:
        fields = (self.context, number, type(message).__name__, self.name, recipient)
        header = Envelope(*fields, b"", b"").header
        ciphertext = encrypt(recipient, self.encryption_keys[recipient], message.encode(), header)
        return Envelope(*fields, ciphertext, self.identity.sign(Envelope(*fields, ciphertext, b"").signed_part))

    def check_origin(self, envelope: Envelope, sender: str, number: int) -> None:
        """Refuse an envelope whose header claims another sender, run or round."""
        if envelope.sender != sender:
            raise PeerError(sender, "the envelope names another sender")
        if envelope.context != self.context:
            raise PeerError(sender, "the envelope belongs to another run, roster or charter")
        if envelope.round != number:
            raise PeerError(sender, f"the envelope is for round {envelope.round}, not round {number}")

    def open(self, envelope: Envelope, sender: str, number: int, *kinds: type[_Message]) -> _Message:
        """The message, if `sender` signed it for this party, context and round, and it is of one of `kinds`."""
        self.check_origin(envelope, sender, number)
        if envelope.recipient != self.name:
            raise PeerError(sender, "the envelope is addressed to another party")
        verified(self.cards[sender], envelope.signed_part, envelope.signature)
        kind = next((kind for kind in kinds if kind.__name__ == envelope.kind), None)
        if kind is None:
            raise PeerError(sender, f"{' or '.join(kind.__name__ for kind in kinds)} was due, and something else came")
        try:
            return kind.decode(decrypt(sender, self.decrypter, envelope.ciphertext, envelope.header))
        except MalformedError as error:
            raise PeerError(sender, f"its {kind.__name__} is malformed: {error}") from None
