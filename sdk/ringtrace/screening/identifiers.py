"""BICs, IMO numbers, passports, wallet addresses and the like, which match exactly or not at all."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ringtrace.screening.matching.keys import key_array

_SHORTEST, _LONGEST = 4, 128
_SHORTEST_IN_TEXT = 7
"""A shorter number in a text is too likely to be an invoice's or a house's."""
_PUNCTUATION = re.compile(r"[\W_]+")
_BRANCH_BIC = re.compile(r"[A-Z]{6}[A-Z0-9]{5}")
_DIGIT = re.compile(r"[0-9]")
_TOKEN = re.compile(r"[A-Za-z0-9]+")
_COMPOUND = re.compile(r"[A-Za-z0-9]+(?:[-/.][A-Za-z0-9]+)*")
_GROUPED = re.compile(r"\b[A-Za-z]{1,4}[0-9]{0,2}(?: [0-9][A-Za-z0-9]*)+")


class Identifiers(NamedTuple):
    keys: NDArray[np.bytes_]
    entry: NDArray[np.int32]


def identifier_key(text: str) -> str:
    """The identifier without case, spacing or punctuation, in ASCII; empty if it is too short or long to be one."""
    key = _PUNCTUATION.sub("", text).upper()
    if key.startswith("IMO") and key[3:].isdigit():
        key = key[3:]
    if key.endswith("XXX") and _BRANCH_BIC.fullmatch(key):
        key = key[:8]
    return key.encode("unicode_escape").decode() if _SHORTEST <= len(key) <= _LONGEST else ""


def index_identifiers(entries: pl.DataFrame) -> Identifiers:
    listed = entries.select("entry", "identifiers").explode("identifiers").drop_nulls()
    keys = pl.Series([identifier_key(text) for text in listed["identifiers"]], dtype=pl.String)
    table = listed.select("entry", key=keys).filter(pl.col("key") != "").unique().sort("key", "entry")
    return Identifiers(key_array(table["key"].to_list()), table["entry"].to_numpy().astype(np.int32))


def keys_of(identifier: str) -> list[str]:
    """The keys under which it may be listed: a branch's BIC is also its bank's."""
    key = identifier_key(identifier)
    return [key, key[:8]] if _BRANCH_BIC.fullmatch(key) else [key] if key else []


def may_hold_identifier(name: str) -> bool:
    return _DIGIT.search(name) is not None or len(name.strip()) in (8, 11)


def keys_in(text: str, *, alone: bool) -> Iterator[tuple[str, int, int]]:
    """Each key that the text may hold, and where. Text that was screened `alone` may be one key, however short."""
    if alone and len(text) <= 2 * _LONGEST:
        yield from ((key, 0, len(text)) for key in keys_of(text))
    tokens = [found.span() for found in _TOKEN.finditer(text)]
    spans = {*tokens, *(found.span() for pattern in (_COMPOUND, _GROUPED) for found in pattern.finditer(text))}
    # A wallet address is longer than a line of an MT field.
    spans.update((start, end) for (start, left), (right, end) in pairwise(tokens) if "\n" in text[left:right])
    for start, end in sorted(spans):
        if _SHORTEST_IN_TEXT <= end - start <= 2 * _LONGEST:
            yield from ((key, start, end) for key in keys_of(text[start:end]) if len(key) >= _SHORTEST_IN_TEXT)
