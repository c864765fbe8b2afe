"""Turns the kernels' numbers into explained hits, one for each entry and field, in order."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from ringtrace.screening.api import Hit, Query, WordMatch
from ringtrace.screening.details import compare_birth_date, compare_country
from ringtrace.screening.index import Index
from ringtrace.screening.matching import layout as at
from ringtrace.screening.matching.batch import Batch, Word
from ringtrace.screening.matching.costs import ALPHABET
from ringtrace.screening.matching.shard import Shard
from ringtrace.screening.messages import Field
from ringtrace.screening.watchlist import CONTENT, content_digest

_LETTERS = np.frombuffer(ALPHABET.encode(), np.uint8)
_BIRTH_DATE_POINTS = {"agrees": 20, "unknown": 0, "differs": -20}
_COUNTRY_POINTS = {"agrees": 5, "unknown": 0, "differs": -5}
_SHOWN = 0.5
"""The least loss, in points, that an explanation mentions apart from the words."""


class Place(NamedTuple):
    """Where a passage comes from. A whole name has no field."""

    query: int
    field: Field | None = None
    words: Sequence[Word] = ()


class Match(NamedTuple):
    place: Place
    entry: int
    score: float
    start: int
    end: int
    """With `start`, a slice of the field's text."""
    name: str
    words: tuple[WordMatch, ...]
    weak: bool = False


def identifier_match(entry: int, key: str, place: Place, start: int, end: int) -> Match:
    shown = key.encode().decode("unicode_escape")
    return Match(place, entry, 100.0, start, end, shown, (WordMatch(shown, shown, "identifier", 0.0),))


def name_matches(index: Index, shard: Shard, batch: Batch, places: list[Place], found: at.Found) -> Iterator[Match]:
    """The best-scoring name of each entry in each passage."""
    if not len(found.hits):
        return
    source = shard.source[found.hits[:, at.NAME]]
    names = index.names[source]
    passage, entry = found.hits[:, at.PASSAGE], names["entry"].to_numpy()
    length = found.hits[:, at.END_WORD] - found.hits[:, at.FIRST_WORD]
    order = np.lexsort((found.hits[:, at.NAME], source, -length, -found.scores, entry, passage))
    best = order[np.diff(passage[order].astype(np.int64) << 32 | entry[order], prepend=-1) != 0]

    spellings = _LETTERS[shard.names.spelling[found.steps[:, at.STEP_LISTED]]]
    listed = spellings.view(f"S{spellings.shape[1]}").ravel().astype(str).tolist()
    hows, firsts, ends = (found.steps[:, column].tolist() for column in (at.STEP_HOW, at.STEP_FIRST, at.STEP_END))
    penalties = found.penalties.round(1).tolist()
    rows = names[best].select("entry", "text", "weak").rows()
    for hit, score, (row, text, weak) in zip(found.hits[best].tolist(), found.scores[best].tolist(), rows, strict=True):
        words = []
        for step in range(hit[at.FIRST_STEP], hit[at.END_STEP]):
            how, screened = hows[step], " ".join(batch.words[firsts[step] : ends[step]])
            words.append(WordMatch(screened, "" if how == at.EXTRA else listed[step], at.HOW[how], penalties[step]))
        place, base = places[hit[at.PASSAGE]], batch.first_word[hit[at.PASSAGE]]
        start = end = 0
        if place.words:
            start, end = place.words[hit[at.FIRST_WORD] - base].start, place.words[hit[at.END_WORD] - base - 1].end
        yield Match(place, row, score, start, end, text, tuple(words), weak)


def rank_hits(index: Index, queries: list[Query], matches: list[Match], top: int | None) -> list[list[Hit]]:
    results: list[list[Hit]] = [[] for _ in queries]
    kept: dict[tuple[int, int, int], Match] = {}
    for match in sorted(matches, key=lambda match: (-match.score, match.entry, match.start - match.end, match.start)):
        field = id(match.place.field) if queries[match.place.query].free_text else 0
        kept.setdefault((match.place.query, match.entry, field), match)
    if not kept:
        return results
    entries = index.entries[[match.entry for match in kept.values()]]
    primary = pl.col("names").list.first()
    facts = entries.select("entity_id", "list", primary, "kind", pl.col("programs").list.join("\n"), content=CONTENT)
    for row, (match, fact) in enumerate(zip(kept.values(), facts.rows(), strict=True)):
        query, hits, field = queries[match.place.query], results[match.place.query], match.place.field
        # The cut is made on names alone, so that a birth date or a country never pushes a hit out.
        if len(hits) == top:
            continue
        entity_id, place, primary_name, kind, programs, content = fact
        birth_date = compare_birth_date(query.birth_date, entries["birth_dates"][row] if query.birth_date else ())
        country = compare_country(query.country, entries["countries"][row] if query.country else ())
        hit = Hit(
            entity_id=entity_id,
            score=round(match.score, 1),
            list_name=index.lists[place].name,
            list_version=index.lists[place].version,
            matched_name=match.name,
            explanation=_explain(match, birth_date, country),
            entry_digest=content_digest(content),
            span=field.span(match.start, match.end) if field else (0, len(query.text)),
            field=field.label if field else "",
            primary_name=primary_name,
            kind=kind,
            programs=tuple(programs.splitlines()),
            words=match.words,
            birth_date=birth_date,
            country=country,
        )
        hits.append(hit)
    for query, hits in zip(queries, results, strict=True):
        if query.birth_date or query.country:
            hits.sort(key=lambda hit: -(hit.score + _BIRTH_DATE_POINTS[hit.birth_date] + _COUNTRY_POINTS[hit.country]))
    return results


def _explain(match: Match, birth_date: str, country: str) -> str:
    parts = []
    rest = 100 - match.score
    for word in match.words:
        rest -= word.penalty
        if word.how == "exact":
            parts.append(f"{word.listed}: exact")
            continue
        pair = f"{word.screened} ~ {word.listed}" if word.screened and word.listed else word.screened or word.listed
        if word.how == "identifier":
            parts.append(f"{word.listed}: listed identifier")
        else:
            parts.append(f"{pair}: {word.how} (-{word.penalty:.1f})" if word.penalty else f"{pair}: {word.how}")
    if rest >= _SHOWN:
        parts.append(f"{'weak alias' if match.weak else 'word order, kind of party or context'} (-{rest:.1f})")
    if birth_date != "unknown":
        parts.append(f"birth date {birth_date}")
    if country != "unknown":
        parts.append(f"country {country}")
    return "; ".join(parts)
