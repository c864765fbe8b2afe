"""Bloom filters over tokens, sized from their count and from the false hits that a whole run may have."""

from dataclasses import dataclass
from math import ceil, log, log2
from typing import Self

import numpy as np
from bitarray import frozenbitarray

from ringtrace.arrays import GOLDEN, I64, U8, U64, Flags, kernel

MAX_HASHES = 64
MIN_BITS = 8192
MAX_BITS = 1 << 32


@kernel
def _visit(tokens: U64, bits: U8, hashes: int, insert: bool, present: Flags) -> None:
    """Set, or test, each token's bits. Tokens are PRF outputs, so a cheap mix is enough to draw positions."""
    size = np.uint64(len(bits) * 8)
    for index in range(len(tokens)):
        state = tokens[index]
        found = True
        for step in range(hashes):
            state = (state ^ (state >> np.uint64(29))) * GOLDEN
            position = ((state >> np.uint64(32)) * size) >> np.uint64(32)
            byte, mask = position >> np.uint64(3), np.uint8(1 << (position & np.uint64(7)))
            if insert:
                bits[byte] |= mask
                continue
            found &= (bits[byte] & mask) != 0
            # Looking only after every fourth bit spares the processor a branch that it cannot predict.
            if step & 3 == 3 and not found:
                break
        present[index] = found


@dataclass(frozen=True)
class BloomFilter:
    bits: frozenbitarray
    hashes: int

    @classmethod
    def of(cls, tokens: U64, hashes: int) -> Self:
        """The smallest filter that is at most half full, so that each query errs with probability 2 ** -hashes."""
        size = min(MAX_BITS, max(MIN_BITS, ceil(len(tokens) * hashes / log(2))))
        bits = np.zeros(ceil(size / 8), np.uint8)
        _visit(tokens, bits, hashes, True, np.empty(len(tokens), np.bool_))
        return cls.from_bytes(bits.tobytes(), hashes)

    @classmethod
    def from_bytes(cls, data: bytes, hashes: int) -> Self:
        return cls(frozenbitarray(buffer=data, endian="little"), hashes)

    @property
    def is_sound(self) -> bool:
        """False for a filter too small or too full to be honest; a full one would match every set."""
        return MIN_BITS <= len(self.bits) <= MAX_BITS and self.bits.count() <= 0.55 * len(self.bits)

    def positions_in(self, tokens: U64) -> I64:
        """Where `tokens` has one that the filter holds."""
        present = np.zeros(len(tokens), np.bool_)
        if self.bits.any():
            _visit(tokens, np.array(memoryview(self.bits)), self.hashes, False, present)
        return np.flatnonzero(present)


def hashes_for(queries: int, false_hits: float) -> int:
    """The hash count with which `queries` absent tokens give `false_hits` in all."""
    return min(MAX_HASHES, max(8, ceil(log2(max(queries, 1) / false_hits))))
