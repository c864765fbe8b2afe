"""How much each word tells: the information of the paper's ranking step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringtrace.screening.matching import lexicon
from ringtrace.screening.matching.keys import key_ranges
from ringtrace.screening.matching.layout import LEGAL, MOST_INFORMATION, PARTICLE, PER_LETTER, PLAIN

_LEAST_ENTRIES = 5_000
"""Counts are taken as if the lists had this many more entries, or every word of a short list would seem common."""
_RARE, _PER_LONG_LETTER = 7.5, 0.5
_CEILINGS = (
    dict.fromkeys(lexicon.COMMON_GIVEN_NAMES, 5.0)
    | dict.fromkeys(lexicon.COMMON_BUSINESS_WORDS | lexicon.PLACES, 4.5)
    | dict.fromkeys(lexicon.LEGAL_FORMS | lexicon.PARTICLES, 3.0)
)
_ROLES = dict.fromkeys(lexicon.LEGAL_FORMS, LEGAL) | dict.fromkeys(lexicon.PARTICLES, PARTICLE)


class Vocabulary(NamedTuple):
    """The words of all lists, sorted. Every shard weighs words by it, so a forest scores as one index does."""

    words: NDArray[np.bytes_]
    rarity: NDArray[np.float64]
    """The inverse document frequency, in nats."""

    def information(self, words: Sequence[str]) -> NDArray[np.float64]:
        start, end = key_ranges(self.words, words)
        rarity = np.where(end > start, self.rarity[np.minimum(start, len(self.rarity) - 1)], MOST_INFORMATION)
        length = np.fromiter(map(len, words), np.float64, len(words))
        # A short word is soon spelt by chance, however rare it is on the lists; a long rare one hardly ever.
        ceiling = np.minimum([_CEILINGS.get(word, MOST_INFORMATION) for word in words], PER_LETTER * length)
        information = np.minimum(rarity, ceiling)
        return np.asarray(information + _PER_LONG_LETTER * np.clip(length - 6, 0, 6) * (information > _RARE))


def rarity(entries_with_word: NDArray[np.int64], entries: int) -> NDArray[np.float64]:
    return np.asarray(np.maximum(np.log((entries + _LEAST_ENTRIES) / entries_with_word), 1.0))


def word_roles(words: Sequence[str]) -> NDArray[np.int32]:
    return np.array([_ROLES.get(word, PLAIN) for word in words], np.int32)
