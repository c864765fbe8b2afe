"""Lays out a batch of queries as the arrays that the kernels read."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringtrace.screening.matching.costs import encode
from ringtrace.screening.matching.layout import Passages
from ringtrace.screening.matching.lexicon import LEGAL_FORMS, PAYMENT_WORDS, VARIANTS
from ringtrace.screening.matching.trie import MAX_BUDGET, Probes
from ringtrace.screening.matching.vocabulary import Vocabulary, word_roles
from ringtrace.screening.matching.words import CHUNK, MAX_WORD, chunk_words, lacks_vowels, words_of

MAX_JOINED = 4
VARIANT_COST = 5
JOINED_BUDGET = 5
BUDGETS = np.array([0, 0, 0, 8, 12, 13, 16, 16, 18, 20, *[MAX_BUDGET] * (MAX_WORD - 9)], np.int32)
"""By a word's length, what its edits may cost."""
VOWELLESS_BUDGET = 10

_BREAKS = frozenset('\r\n,;:/()[]{}"|')
_FULL_LINE = 30
"""A line of an MT field holds 35 characters, and senders keep some for a prefix."""


class Word(NamedTuple):
    """A word of free text."""

    text: str
    start: int
    end: int
    vowelless: bool
    wraps: bool
    """It ends a full line, so the next word may be the rest of it."""
    breaks: bool
    """Punctuation or the end of a line follows it."""


def text_words(text: str) -> list[Word]:
    chunks = [(found, words) for found in CHUNK.finditer(text) if (words := chunk_words(found[0]))]
    result = []
    line_start = read_to = 0
    for place, (found, words) in enumerate(chunks):
        start, end = found.span()
        line_start, read_to = max(line_start, text.rfind("\n", read_to, start) + 1), start
        gap = text[end : chunks[place + 1][0].start()] if place + 1 < len(chunks) else ""
        wraps = end - line_start >= _FULL_LINE and gap.rstrip("/") in ("\n", "\r\n")
        vowelless = lacks_vowels(found[0])
        result += [Word(word, start, end, vowelless, False, False) for word in words[:-1]]
        result.append(Word(words[-1], start, end, vowelless, wraps, not wraps and not _BREAKS.isdisjoint(gap)))
    return result


def _ends_a_name(neighbour: str) -> bool:
    return neighbour in PAYMENT_WORDS or neighbour in LEGAL_FORMS or (neighbour.isdigit() and len(neighbour) > 1)


@dataclass
class Batch:
    """Add passages, then lay them out. Words are numbered through the whole batch."""

    words: list[str] = field(default_factory=list)
    first_word: list[int] = field(default_factory=lambda: [0])
    _free_text: list[bool] = field(default_factory=list)
    _vowelless: list[int] = field(default_factory=list)
    _wraps: list[int] = field(default_factory=list)
    _open_before: list[int] = field(default_factory=list)
    _open_after: list[int] = field(default_factory=list)
    _in_address: list[int] = field(default_factory=list)

    def add_name(self, name: str) -> None:
        if not name.isascii():
            self._vowelless += [
                len(self.words) + place for place, word in enumerate(text_words(name)) if word.vowelless
            ]
        self.words += words_of(name)
        self._close(False)

    def add_text(self, words: list[Word], longest_name: int, address_start: int | None) -> Iterator[list[Word]]:
        """Add a text as passages that overlap by more than any name, and yield the words of each."""
        stride = longest_name + 8
        for start in range(0, max(len(words) - stride, 1), stride):
            for place in range(start, min(start + 2 * stride, len(words))):
                word, number = words[place], len(self.words)
                self.words.append(word.text)
                if word.vowelless:
                    self._vowelless.append(number)
                if word.wraps:
                    self._wraps.append(number)
                if address_start is not None and word.start >= address_start:
                    self._in_address.append(number)
                if place and not words[place - 1].breaks and not _ends_a_name(words[place - 1].text):
                    self._open_before.append(number)
                if place + 1 < len(words) and not word.breaks and not _ends_a_name(words[place + 1].text):
                    self._open_after.append(number)
            self._close(True)
            yield words[start : start + 2 * stride]

    def _close(self, free_text: bool) -> None:
        self.first_word.append(len(self.words))
        self._free_text.append(free_text)

    def _marked(self, words: list[int]) -> NDArray[np.int32]:
        marks = np.zeros(len(self.words), np.int32)
        marks[words] = 1
        return marks

    def lay_out(self, vocabulary: Vocabulary) -> tuple[Passages, Probes]:
        """Probes come in three runs: distinct words, runs of words joined, and known variants of words."""
        numbers: dict[str, int] = {}
        number = np.array([numbers.setdefault(word, len(numbers)) for word in self.words], np.intp)
        distinct = list(numbers)
        varied = [(place, other) for place, word in enumerate(self.words) for other in VARIANTS.get(word, ())]
        # Variants are spelt out after the batch's own words, so that every probe is a slice of one array.
        strings = self.words + [other for _, other in varied]
        letters = encode(np.array(["".join(strings)], np.bytes_))[0]
        edges = np.concatenate([[0], np.fromiter(map(len, strings), np.intp, len(strings)).cumsum()])
        count, script = len(self.words), self._marked(self._vowelless)
        numeric = np.array([word.isdigit() for word in distinct], np.bool_)[number]
        first_word = np.array(self.first_word)
        passage = np.repeat(np.arange(len(self._free_text)), np.diff(first_word))

        # Each distinct word is looked up once.
        _, lone, lone_probe = np.unique(2 * number + script, return_index=True, return_inverse=True)
        first, end = _windows(passage, edges)
        variant = np.arange(count, len(strings))
        whole = np.concatenate([~numeric[lone], (end - first == 2) & (self._marked(self._wraps)[first] == 1)])
        start, stop = edges[np.concatenate([lone, first, variant])], edges[np.concatenate([lone + 1, end, variant + 1])]
        whole, budget = np.pad(whole, (0, len(varied))), np.zeros(len(start), np.int32)
        pair = (end - first == 2) & ~numeric[first] & ~numeric[end - 1] & (edges[end] - edges[first] >= 6)
        budget[len(lone) : len(lone) + len(first)] = JOINED_BUDGET * pair
        probe_script = np.pad(script[np.concatenate([lone, first])], (0, len(varied)))
        budget = np.where(whole, np.where(probe_script, VOWELLESS_BUDGET, BUDGETS[stop - start]), budget)
        probes = Probes(letters, *(part.astype(np.int32) for part in (start, stop, budget, probe_script, whole)))

        varied_word = np.array([place for place, _ in varied], np.intp)
        unit_first = np.concatenate([np.arange(count), first, varied_word])
        unit_end = np.concatenate([np.arange(count) + 1, end, varied_word + 1])
        unit_probe = np.concatenate([lone_probe, np.arange(len(lone), len(start))])
        unit_cost = np.repeat([0, VARIANT_COST], [count + len(first), len(varied)])
        order = np.argsort(unit_first, kind="stable")
        passages = Passages(
            first_word=first_word.astype(np.int64),
            first_unit=np.searchsorted(unit_first[order], first_word).astype(np.int32),
            free_text=np.array(self._free_text, np.int32),
            letters=letters,
            first_letter=edges.astype(np.int32),
            information=vocabulary.information(distinct)[number],
            role=word_roles(distinct)[number],
            open_before=self._marked(self._open_before),
            open_after=self._marked(self._open_after),
            in_address=self._marked(self._in_address),
            unit_first=unit_first[order].astype(np.int32),
            unit_end=unit_end[order].astype(np.int32),
            unit_probe=unit_probe[order].astype(np.int32),
            unit_cost=unit_cost[order].astype(np.int32),
        )
        return passages, probes


def _windows(passage: NDArray[np.intp], edges: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first word and the end of each run of words that may be one word, split."""
    first = np.repeat(np.arange(len(passage)), MAX_JOINED - 1)
    end = first + np.tile(np.arange(2, MAX_JOINED + 1), len(passage))
    first, end = first[end <= len(passage)], end[end <= len(passage)]
    keep = (passage[first] == passage[end - 1]) & (edges[end] - edges[first] <= MAX_WORD)
    return first[keep], end[keep]
