"""Aligns screened words with the words of listed names, and scores each alignment from 0 to 100.

The score is 100 * evidence / (evidence + penalty). Evidence is the information of the matched words beyond what a
crowd of entries would share, so a rare name may stray further than a common one, and an exact one always scores 100.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringtrace.screening.matching import layout as at
from ringtrace.screening.matching.costs import TYPO
from ringtrace.screening.matching.kernel import Kernel
from ringtrace.screening.matching.layout import Found, Names, Passages, Weights
from ringtrace.screening.matching.trie import COST, PIECES, PROBE, WORD
from ringtrace.screening.matching.words import MAX_WORD

_VOWELS = 1 << 1 | 1 << 5 | 1 << 9 | 1 << 15 | 1 << 21 | 1 << 25
_LAST_LETTER = 26
_RESEMBLES = 0.35
_SLACK = 2
"""How many more words than a listed name a stretch of free text may have, for each of the name's words."""


class Tally(NamedTuple):
    """Working space as large as a shard. The kernel leaves it as it finds it, zeroed, so a thread can keep one."""

    held: NDArray[np.float64]
    """By name, the information of its words that the passage matched."""
    touched: NDArray[np.int32]
    counted: NDArray[np.int32]
    """By word, like the next."""
    first_link: NDArray[np.int32]


class _Work(NamedTuple):
    link: NDArray[np.int32]
    """Rows, from 1, of (unit, match, next link with the same first word)."""
    option: NDArray[np.int32]
    """Rows of (unit, match, slot): the ways in which the passage can account for a word of the name in hand."""
    taken: NDArray[np.int32]
    """By screened word."""
    step: NDArray[np.int32]
    penalty: NDArray[np.float64]
    row: NDArray[np.int32]
    sums: NDArray[np.float64]
    """The last alignment's evidence, penalty and number of steps."""


def new_tally(names: Names) -> Tally:
    count, words = len(names.flags), len(names.information)
    return Tally(np.zeros(count), np.zeros(count, np.int32), np.zeros(words, np.int32), np.zeros(words, np.int32))


def score_passages(
    names: Names,
    passages: Passages,
    matches: NDArray[np.int32],
    weights: Weights,
    threshold: float,
    tally: Tally,
    *,
    small_job: bool,
    scan: bool = False,
) -> Found:
    """Every name that reaches `threshold`. With `scan` each name is aligned, where otherwise postings pick them."""
    first_match = np.searchsorted(matches[:, PROBE], np.arange(passages.unit_probe.max(initial=0) + 2))
    links = np.concatenate([[0], np.diff(first_match)[passages.unit_probe].cumsum()])[passages.first_unit]
    most_links = int(np.diff(links).max(initial=0)) + 1
    most_steps = at.MAX_NAME_WORDS + int(np.diff(passages.first_word).max(initial=0))
    work = _Work(
        np.empty((most_links, 3), np.int32),
        np.empty((most_links * at.MAX_NAME_WORDS, 3), np.int32),
        np.empty(len(passages.role), np.int32),
        np.empty((most_steps, 4), np.int32),
        np.empty(most_steps),
        np.empty(MAX_WORD + 1, np.int32),
        np.empty(3),
    )
    hits = 256 + 4 * len(passages.free_text)
    steps = 8 * hits
    while True:
        found = Found(np.empty((hits, 6), np.int32), np.empty(hits), np.empty((steps, 4), np.int32), np.empty(steps))
        kernel = _SCORE.choose(small_job)
        hits, steps = kernel(names, passages, matches, first_match, weights, threshold, scan, tally, work, found)
        if hits <= len(found.hits) and steps <= len(found.steps):
            return Found(found.hits[:hits], found.scores[:hits], found.steps[:steps], found.penalties[:steps])


def _score(
    names: Names,
    passages: Passages,
    matches: NDArray[np.int32],
    first_match: NDArray[np.intp],
    weights: Weights,
    threshold: float,
    scan: bool,
    tally: Tally,
    work: _Work,
    found: Found,
) -> tuple[int, int]:
    hits = steps = 0
    for passage in range(len(passages.free_text)):
        links, touched = _gather(names, passages, passage, matches, first_match, tally, work)
        hints = _hints(passages, passages.first_word[passage], passages.first_word[passage + 1], weights)
        for place in range(len(names.flags) if scan else touched):
            name = place if scan else tally.touched[place]
            held, tally.held[name] = tally.held[name], 0.0
            # No alignment can score above this bound, which is what makes the postings lossless.
            least_penalty = weights.floor * max(names.total[name] - held - 1e-6, 0.0)
            if not scan and _points(_evidence(held + hints, weights), least_penalty) + 1e-6 < threshold:
                continue
            options = _options(names, name, tally, work)
            first, end = _best_stretch(names, name, passages, passage, matches, options, weights, threshold, work)
            if first == end:
                continue
            count = int(work.sums[2])
            if hits < len(found.hits) and steps + count <= len(found.steps):
                _record(found, hits, steps, passage, name, first, end, _scale(names, name, weights), work)
            hits, steps = hits + 1, steps + count
        for link in range(1, links):
            for piece in range(PIECES):
                word = matches[work.link[link, 1], WORD + piece]
                if word >= 0:
                    tally.counted[word] = tally.first_link[word] = 0
    return hits, steps


def _evidence(information: float, weights: Weights) -> float:
    return max(information - weights.support, information * weights.least_evidence)


def _hints(passages: Passages, first: int, end: int, weights: Weights) -> float:
    """The most information that initials and a legal form, which have no postings, could add."""
    initials = legal = 0
    for word in range(first, end):
        initials += passages.first_letter[word + 1] - passages.first_letter[word] == 1
        legal |= passages.role[word] == at.LEGAL
    return weights.initial * min(initials, 1) + weights.legal_form * legal


def _points(evidence: float, penalty: float) -> float:
    return 100.0 * (evidence / (evidence + penalty)) if evidence > 0 else 0.0


def _scale(names: Names, name: int, weights: Weights) -> float:
    return weights.weak if names.flags[name] & at.WEAK else 1.0


def _gather(
    names: Names,
    passages: Passages,
    passage: int,
    matches: NDArray[np.int32],
    first_match: NDArray[np.intp],
    tally: Tally,
    work: _Work,
) -> tuple[int, int]:
    """Chain the passage's matches by listed word, and add each such word's information to the names that hold it."""
    links, touched = 1, 0
    for unit in range(passages.first_unit[passage], passages.first_unit[passage + 1]):
        probe = passages.unit_probe[unit]
        for match in range(first_match[probe], first_match[probe + 1]):
            word = matches[match, WORD]
            work.link[links, 0], work.link[links, 1], work.link[links, 2] = unit, match, tally.first_link[word]
            tally.first_link[word] = links
            links += 1
            for piece in range(PIECES):
                word = matches[match, WORD + piece]
                if word < 0 or tally.counted[word]:
                    continue
                tally.counted[word] = 1
                information = names.information[word]
                for posting in range(names.first_posting[word], names.first_posting[word + 1]):
                    name = names.postings[posting]
                    if tally.held[name] == 0:
                        tally.touched[touched] = name
                        touched += 1
                    tally.held[name] += information
    return links, touched


def _options(names: Names, name: int, tally: Tally, work: _Work) -> int:
    options = 0
    for slot in range(names.first_slot[name], names.first_slot[name + 1]):
        link = tally.first_link[names.word[slot]]
        while link:
            work.option[options, 0], work.option[options, 1] = work.link[link, 0], work.link[link, 1]
            work.option[options, 2] = slot - names.first_slot[name]
            options, link = options + 1, work.link[link, 2]
    return options


def _best_stretch(
    names: Names,
    name: int,
    passages: Passages,
    passage: int,
    matches: NDArray[np.int32],
    options: int,
    weights: Weights,
    threshold: float,
    work: _Work,
) -> tuple[int, int]:
    """The run of words that scores best, left aligned in `work`; an empty run if none reaches `threshold`."""
    start, stop = passages.first_word[passage], passages.first_word[passage + 1]
    best_first, best_end, best = start, stop, -1.0
    if passages.free_text[passage]:
        reach = _SLACK * (names.first_slot[name + 1] - names.first_slot[name]) + 3
        for first in range(start, stop):
            if not _may_bound(passages, first, options, work):
                continue
            for end in range(first + 1, min(first + reach, stop) + 1):
                if _may_bound(passages, end - 1, options, work):
                    points = _align(names, name, passages, passage, first, end, matches, options, weights, work)
                    if points > best:
                        best_first, best_end, best = first, end, points
    points = _align(names, name, passages, passage, best_first, best_end, matches, options, weights, work)
    return (best_first, best_end) if points * _scale(names, name, weights) >= threshold else (start, start)


def _may_bound(passages: Passages, word: int, options: int, work: _Work) -> bool:
    """A name in free text starts and ends on a matched word or an initial."""
    for option in range(options):
        if passages.unit_first[work.option[option, 0]] <= word < passages.unit_end[work.option[option, 0]]:
            return True
    return bool(passages.first_letter[word + 1] - passages.first_letter[word] == 1)


def _align(
    names: Names,
    name: int,
    passages: Passages,
    passage: int,
    first: int,
    end: int,
    matches: NDArray[np.int32],
    options: int,
    weights: Weights,
    work: _Work,
) -> float:
    """Score the words from `first` to `end` against the name."""
    base, slots = names.first_slot[name], names.first_slot[name + 1] - names.first_slot[name]
    for word in range(first, end):
        work.taken[word] = 0
    for slot in range(slots):
        _step(work, slot, at.MISSING, 0, 0, names.word[base + slot], 0.0)
    information = 0.0
    for _ in range(slots):
        option = _best_option(names, base, slots, passages, first, end, matches, options, work)
        if option < 0:
            break
        information += _take(names, base, slots, passages, matches, option, weights, work)
    if information == 0:
        return 0.0
    information += _pair_loosely(names, name, passages, first, end, weights, work)
    steps, penalty = _leftovers(names, name, passages, first, end, weights, work)
    if first > passages.first_word[passage] or end < passages.first_word[passage + 1]:
        penalty += weights.embedded + weights.open_end * (passages.open_before[first] + passages.open_after[end - 1])
    for step in range(steps):
        penalty += work.penalty[step]
    work.sums[0], work.sums[1], work.sums[2] = _evidence(information, weights), penalty, steps
    return _points(work.sums[0], penalty)


def _step(work: _Work, step: int, how: int, first: int, end: int, listed: int, penalty: float) -> None:
    work.step[step, at.STEP_HOW], work.step[step, at.STEP_LISTED] = how, listed
    work.step[step, at.STEP_FIRST], work.step[step, at.STEP_END] = first, end
    work.penalty[step] = penalty
    for word in range(first, end):
        work.taken[word] = 1


def _free_slot(names: Names, base: int, slots: int, word: int, start: int, work: _Work) -> int:
    for offset in range(slots):
        slot = start + offset - (slots if start + offset >= slots else 0)
        if names.word[base + slot] == word and work.step[slot, at.STEP_HOW] == at.MISSING:
            return slot
    return -1


def _best_option(
    names: Names,
    base: int,
    slots: int,
    passages: Passages,
    first: int,
    end: int,
    matches: NDArray[np.int32],
    options: int,
    work: _Work,
) -> int:
    """Of the options still open: an exact word, or else the one that explains most letters at least cost."""
    best, best_merit = -1, -(1 << 40)
    for option in range(options):
        unit, match, slot = work.option[option, 0], work.option[option, 1], work.option[option, 2]
        left, right = passages.unit_first[unit], passages.unit_end[unit]
        free = first <= left and right <= end and work.step[slot, at.STEP_HOW] == at.MISSING
        for word in range(left, right):
            free = free and not work.taken[word]
        if not free:
            continue
        pieces, other = 1, slot
        while free and pieces < PIECES and matches[match, WORD + pieces] >= 0:
            previous, other = other, _free_slot(names, base, slots, matches[match, WORD + pieces], other + 1, work)
            free, pieces = other >= 0 and other != slot and other != previous, pieces + 1
        cost = matches[match, COST] + passages.unit_cost[unit]
        merit = 8 * (passages.first_letter[right] - passages.first_letter[left]) - 2 * cost - pieces
        if cost == 0 and pieces == 1 and right - left == 1:
            merit = 1 << 12
        # Among equals, a word that counts comes before a filler, and then the leftmost.
        merit = (int(merit) * 8 + int(names.role[base + slot])) * 4096 - int(left - first)
        if free and merit > best_merit:
            best, best_merit = option, merit
    return best


def _take(
    names: Names,
    base: int,
    slots: int,
    passages: Passages,
    matches: NDArray[np.int32],
    option: int,
    weights: Weights,
    work: _Work,
) -> float:
    """Apply an option, and return the information that it matched."""
    unit, match, slot = work.option[option, 0], work.option[option, 1], work.option[option, 2]
    left, right = passages.unit_first[unit], passages.unit_end[unit]
    cost = matches[match, COST] + passages.unit_cost[unit]
    how = at.VARIANT if passages.unit_cost[unit] else at.SPELLING if cost else at.EXACT
    how = at.SPLIT if matches[match, WORD + 1] >= 0 else at.JOINED if right - left > 1 else how
    penalty = weights.respaced if how in (at.SPLIT, at.JOINED) else 0.0
    matched = 0.0
    for piece in range(PIECES):
        word = matches[match, WORD + piece]
        if word < 0:
            break
        slot = _free_slot(names, base, slots, word, slot, work)
        information = names.information[word] if names.role[base + slot] > at.PARTICLE else 0.0
        if cost and information:
            own = passages.information[left] if right - left == 1 else at.MOST_INFORMATION
            lost = min(cost / (10.0 * (passages.first_letter[right] - passages.first_letter[left])), 0.9)
            information = min(information, own)
            known = max(
                min(at.MOST_INFORMATION, at.PER_LETTER * (passages.first_letter[right] - passages.first_letter[left]))
                - own,
                0.0,
            )
            penalty += cost * (weights.edit + weights.edit_known * known) + weights.edit_share * information * lost
            penalty += weights.edit_unlikely * max(cost - TYPO, 0)
            information *= 1 - lost
        elif cost:
            penalty += weights.filler
        _step(work, slot, how, left, right, word, penalty)
        matched, penalty = matched + information, 0.0
    return matched


def _pair_loosely(
    names: Names, name: int, passages: Passages, first: int, end: int, weights: Weights, work: _Work
) -> float:
    """Pair words that the trie did not: initials, abbreviations, distant spellings. Returns the information won."""
    base, person = names.first_slot[name], names.flags[name] & at.PERSON != 0
    initial = legal = False
    for slot in range(names.first_slot[name + 1] - base):
        listed, role = names.word[base + slot], names.role[base + slot]
        if role == at.LEGAL and work.step[slot, at.STEP_HOW] != at.MISSING:
            legal = legal or passages.role[work.step[slot, at.STEP_FIRST]] == at.LEGAL
        if role <= at.PARTICLE or work.step[slot, at.STEP_HOW] != at.MISSING:
            continue
        length = 0
        while length < names.spelling.shape[1] and names.spelling[listed, length]:
            length += 1
        spelt, least = names.spelling[listed][:length], weights.floor * names.information[listed]
        for word in range(first, end):
            typed = passages.letters[passages.first_letter[word] : passages.first_letter[word + 1]]
            if work.taken[word] or max(typed[0], spelt[0]) > _LAST_LETTER:
                continue
            if _abbreviates(typed, spelt, person):
                _step(work, slot, at.ABBREVIATED, word, word + 1, listed, least + weights.abbreviated)
                initial = initial or len(typed) == 1
                break
            unshared = 1 - 2 * _shared_letters(typed, spelt, work) / (len(typed) + length)
            if unshared < _RESEMBLES and min(len(typed), length) > 3:
                penalty = least + weights.resembles + weights.resembles_share * unshared
                _step(work, slot, at.RESEMBLES, word, word + 1, listed, penalty)
                break
    return weights.initial * initial + weights.legal_form * legal


def _abbreviates(typed: NDArray[np.uint8], spelt: NDArray[np.uint8], person: bool) -> bool:
    """Whether one word is a person's initial for the other or, for others, its start with or without vowels."""
    matched, shorter = 0, min(len(typed), len(spelt))
    if typed[0] != spelt[0] or person:
        return bool(typed[0] == spelt[0] and shorter == 1)
    for place in range(max(len(typed), len(spelt))):
        full, short = (spelt[place], typed[matched]) if len(spelt) > len(typed) else (typed[place], spelt[matched])
        if full == short:
            matched += 1
            if matched == shorter:
                return shorter >= 3
        elif not _VOWELS >> int(full) & 1:
            break
    return False


def _shared_letters(typed: NDArray[np.uint8], spelt: NDArray[np.uint8], work: _Work) -> int:
    """The length of their longest common subsequence."""
    row = work.row
    for cell in range(len(spelt) + 1):
        row[cell] = 0
    for place in range(len(typed)):
        diagonal = left = 0
        for cell in range(len(spelt)):
            above = row[cell + 1]
            left = max(above, left, diagonal + (typed[place] == spelt[cell]))
            row[cell + 1], diagonal = left, above
    return int(row[len(spelt)])


def _leftovers(
    names: Names, name: int, passages: Passages, first: int, end: int, weights: Weights, work: _Work
) -> tuple[int, float]:
    """Charge for the words that found no partner. Returns the number of steps, and what the name as a whole costs."""
    base, slots = names.first_slot[name], names.first_slot[name + 1] - names.first_slot[name]
    present = absent = descents = 0
    earliest = latest = -1
    for slot in range(slots):
        role, information = names.role[base + slot], names.information[names.word[base + slot]]
        if work.step[slot, at.STEP_HOW] == at.MISSING:
            work.penalty[slot] = _absence(role, information, weights)
            absent += role > at.PARTICLE
        elif role > at.PARTICLE:
            place = work.step[slot, at.STEP_FIRST]
            present, descents = present + 1, descents + (place < latest)
            earliest, latest = place if earliest < 0 else earliest, place
    legal = False
    for word in range(first, end):
        legal = legal or (passages.role[word] == at.LEGAL and not work.taken[word])
    whole = weights.kind if legal and not names.flags[name] & at.COMPANY else 0.0
    if present == 1 and absent:
        whole += weights.lone
    # "FAMILY Given" and "Given FAMILY" are the same order, read round from another start.
    if descents + (latest > earliest) > 1:
        whole += weights.order
    steps = slots
    further_name = names.flags[name] & at.PERSON and present > 1 and not absent and not legal
    share = weights.extra_person if further_name else weights.extra
    for word in range(first, end):
        if not work.taken[word]:
            penalty = weights.filler if passages.role[word] <= at.PARTICLE else share * passages.information[word]
            _step(work, steps, at.EXTRA, word, word + 1, -1, penalty)
            steps += 1
    return steps, whole


def _absence(role: int, information: float, weights: Weights) -> float:
    if role <= at.PARTICLE:
        return weights.filler
    if role == at.MIDDLE:
        return weights.middle + weights.floor * information
    share = weights.second_surname if role == at.SECOND_SURNAME else weights.plain
    return information * max(weights.essential if role == at.ESSENTIAL else share, weights.floor)


def _record(
    found: Found, hit: int, step: int, passage: int, name: int, first: int, end: int, scale: float, work: _Work
) -> None:
    evidence, penalty, count = work.sums[0], work.sums[1], int(work.sums[2])
    found.scores[hit] = scale * _points(evidence, penalty)
    row = found.hits[hit]
    row[at.PASSAGE], row[at.NAME], row[at.FIRST_WORD], row[at.END_WORD] = passage, name, first, end
    row[at.FIRST_STEP], row[at.END_STEP] = step, step + count
    for offset in range(count):
        for column in range(4):
            found.steps[step + offset, column] = work.step[offset, column]
        found.penalties[step + offset] = 100.0 * work.penalty[offset] / (evidence + penalty)


_SCORE = Kernel(
    _score, _evidence, _points, _scale, _gather, _options, _best_stretch, _may_bound, _align, _step, _free_slot,
    _best_option, _take, _hints, _pair_loosely, _shared_letters, _absence, _leftovers, _abbreviates, _record,
)  # fmt: skip
