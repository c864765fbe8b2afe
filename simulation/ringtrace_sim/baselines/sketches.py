"""MinHash, banding and one Bloom filter per band (the paper's section 4.2.1). Nothing here is keyed."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

FILTER_BITS = 500_000
FILTER_HASHES = 7
_FALSE_POSITIVES = 0.01


def _mix(values: Array) -> Array:
    """The finaliser of SplitMix64."""
    values = (values ^ (values >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> 27)) * np.uint64(0x94D049BB133111EB)
    mixed: Array = values ^ (values >> 31)
    return mixed


def minhash(elements: Array, starts: Array, hashes: int, seed: int) -> Array:
    """The signature matrix, hashes by sets, of the sets that begin at `starts` in `elements`."""
    salts = np.random.default_rng(seed).integers(0, 2**64, hashes, np.uint64)
    spread = _mix(elements.astype(np.uint64))
    return np.array([np.minimum.reduceat(_mix(spread ^ salt).astype(np.uint32), starts) for salt in salts])


def band(signatures: Array, rows: int) -> Array:
    """The banding matrix: one value for each `rows` rows of a signature matrix. Rows left over are not used."""
    bands = len(signatures) // rows
    values = np.zeros((bands, signatures.shape[1]), np.uint64)
    for row in range(rows):
        values = _mix(values + signatures[row : bands * rows : rows])
    return values


class Filters:
    """What a bank sends its peer. Each filter has the paper's size, or more if its 1% of errors needs more."""

    def __init__(self, values: Array) -> None:
        bands, sets = values.shape
        needed = -sets * math.log(_FALSE_POSITIVES) / math.log(2) ** 2
        self._bits = 8 * math.ceil(max(FILTER_BITS, needed) / 8)
        self._bytes = np.zeros(bands * self._bits // 8, np.uint8)
        for turn in range(FILTER_HASHES):
            byte, mask = self._place(np.arange(bands)[:, None], values, turn)
            np.bitwise_or.at(self._bytes, byte.ravel(), mask.ravel())

    def contain(self, values: Array) -> Array:
        """Whether each value of a banding matrix is in its band's filter."""
        flat, alive = values.ravel(), np.arange(values.size)
        for turn in range(FILTER_HASHES):
            byte, mask = self._place(alive // values.shape[1], flat[alive], turn)
            alive = alive[self._bytes[byte] & mask != 0]
        found = np.zeros(values.shape, bool)
        found.flat[alive] = True
        return found

    def _place(self, bands: Array, values: Array, turn: int) -> tuple[Array, Array]:
        hashed = (values + turn * (values >> 32 | 1)) & 0xFFFFFFFF
        bit = (hashed * self._bits >> 32).astype(np.int64) + bands * self._bits
        return bit >> 3, np.left_shift(1, bit.astype(np.uint8) & 7)
