"""Keys for one purpose each, and a keyed function that is fast over whole arrays."""

import hashlib

import numpy as np
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from ringtrace.arrays import I64, U64

_BLOCKS_PER_CALL = 1 << 16


def digest(purpose: str, *parts: bytes | memoryview) -> bytes:
    """SHA-256 of a purpose and parts, framed so that no two different inputs run together."""
    state = hashlib.sha256()
    for part in (f"ringtrace/1/{purpose}".encode(), *parts):
        state.update(len(part).to_bytes(8, "big"))
        state.update(part)
    return state.digest()


class Prf:
    """Maps pairs of 64-bit words to 64-bit words: one AES-256 block each, cut to half, under a key from HKDF."""

    def __init__(self, secret: bytes, purpose: str) -> None:
        key = HKDF(hashes.SHA256(), length=32, salt=None, info=f"ringtrace/1/{purpose}".encode()).derive(secret)
        # ECB is the bare block cipher, which is what a PRF needs. Nothing is encrypted with it.
        self._cipher = Cipher(algorithms.AES(key), modes.ECB())  # noqa: S305

    def __call__(self, left: U64 | I64, right: U64 | I64 | int = 0) -> U64:
        encryptor = self._cipher.encryptor()
        rights = np.broadcast_to(right, left.shape)
        result = np.empty(len(left), np.uint64)
        for start in range(0, len(left), _BLOCKS_PER_CALL):
            part = slice(start, start + _BLOCKS_PER_CALL)
            blocks = np.stack([left[part], rights[part]], axis=1, dtype="<u8", casting="unsafe")
            result[part] = np.frombuffer(encryptor.update(blocks.data.cast("B")), "<u8")[::2]
        return result
