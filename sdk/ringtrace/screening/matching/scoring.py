"""Picks the listed names that a passage could match, and scores each from 0 to 100.

The score is 100 * evidence / (evidence + penalty). Evidence is the information of the matched words beyond what a
crowd of entries would share, so a rare name may stray further than a common one, and an exact one always scores 100.
"""

import numpy as np
from numpy.typing import NDArray

from ringtrace.screening.matching import layout as at
from ringtrace.screening.matching.alignment import align, bearable_penalty, edited, evidence_of
from ringtrace.screening.matching.kernel import Kernel, inlined
from ringtrace.screening.matching.layout import Found, Job, Names, Passages, Tally, Weights, Work
from ringtrace.screening.matching.trie import COST, PIECES, PROBE, WORD
from ringtrace.screening.matching.words import MAX_WORD

_SLACK = 4
"""How many more words than a listed name a stretch of free text may have."""
_ROUNDING = 1e-2
"""More than single precision can lose in the sums of one name."""


def new_tally(names: Names) -> Tally:
    count, words = len(names.flags), len(names.information)
    return Tally(
        np.zeros((count, 2), np.float32), np.zeros(count, np.int32), np.zeros(words), np.zeros(words, np.int32)
    )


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
    """Every name that reaches `threshold`. With `scan` each name is aligned in full, and none is ruled out early."""
    first_match = np.searchsorted(matches[:, PROBE], np.arange(passages.unit_probe.max(initial=0) + 2))
    links = np.concatenate([[0], np.diff(first_match)[passages.unit_probe].cumsum()])[passages.first_unit]
    most_links = int(np.diff(links).max(initial=0)) + 1
    most_steps = at.MAX_NAME_WORDS + int(np.diff(passages.first_word).max(initial=0))
    work = Work(
        link=np.empty((most_links, 3), np.int32),
        option=np.empty((most_links * at.MAX_NAME_WORDS, 3), np.int32),
        taken=np.empty(len(passages.role), np.int32),
        near=np.zeros(len(passages.role), np.int32),
        step=np.empty((most_steps, 4), np.int32),
        penalty=np.empty(most_steps),
        row=np.empty(MAX_WORD + 1, np.int32),
        sums=np.empty(3),
    )
    job = Job(names, passages, matches, weights, work)
    hits = 256 + 4 * len(passages.free_text)
    steps = 8 * hits
    while True:
        found = Found(np.empty((hits, 6), np.int32), np.empty(hits), np.empty((steps, 4), np.int32), np.empty(steps))
        hits, steps = _score.choose(small_job)(job, first_match, threshold, scan, tally, found)
        if hits <= len(found.hits) and steps <= len(found.steps):
            return Found(found.hits[:hits], found.scores[:hits], found.steps[:steps], found.penalties[:steps])


@Kernel
def _score(
    job: Job, first_match: NDArray[np.intp], threshold: float, scan: bool, tally: Tally, found: Found
) -> tuple[int, int]:
    names, weights, work = job.names, job.weights, job.work
    needed = 0.0 if scan else max(threshold - _ROUNDING, 0.0)
    rate = bearable_penalty(1.0, threshold)
    hits = steps = 0
    for passage in range(len(job.passages.free_text)):
        links = _link(job, passage, first_match, rate, tally)
        touched, hints = _tally(job, links, tally), _hints(job, passage)
        for place in range(len(names.flags) if scan else touched):
            name = place if scan else tally.touched[place]
            held, worth = float(tally.held[name, 0]), float(tally.held[name, 1])
            tally.held[name, 0] = tally.held[name, 1] = 0.0
            # No alignment can bear more penalty than this, or be charged less, so the postings lose nothing.
            bearable = max(worth + rate * (hints - weights.support), rate * (held + hints) * weights.least_evidence)
            if not scan and _out_of_reach(job, name, held, bearable):
                continue
            score, first, end = _best_stretch(job, name, passage, tally, needed)
            score *= weights.weak if names.flags[name] & at.WEAK else 1.0
            if score >= threshold:
                count = int(work.sums[2])
                if hits < len(found.hits) and steps + count <= len(found.steps):
                    found.scores[hits] = score
                    _record(work, found, hits, steps, passage, name, first, end)
                hits, steps = hits + 1, steps + count
        for link in range(1, links):
            tally.first_link[job.matches[work.link[link, 1], WORD]] = 0
    return hits, steps


@inlined
def _link(job: Job, passage: int, first_match: NDArray[np.intp], rate: float, tally: Tally) -> int:
    """Chain the passage's matches by listed word, and note the most that each such word can be worth."""
    passages, link = job.passages, job.work.link
    links = 1
    for unit in range(passages.first_unit[passage], passages.first_unit[passage + 1]):
        probe = passages.unit_probe[unit]
        for match in range(first_match[probe], first_match[probe + 1]):
            word, cost = job.matches[match, WORD], job.matches[match, COST] + passages.unit_cost[unit]
            link[links, 0], link[links, 1], link[links, 2] = unit, match, tally.first_link[word]
            tally.first_link[word] = links
            links += 1
            for piece in range(PIECES):
                word = job.matches[match, WORD + piece]
                if word >= 0:
                    information, penalty = job.names.information[word], 0.0
                    if cost:
                        information, penalty = edited(job, unit, cost, information)
                    tally.worth[word] = max(tally.worth[word], rate * information - penalty, _ROUNDING)
    return links


@inlined
def _tally(job: Job, links: int, tally: Tally) -> int:
    """Add each matched word to the names that hold it, and return how many those are."""
    names, touched = job.names, 0
    for link in range(1, links):
        for piece in range(PIECES):
            word = job.matches[job.work.link[link, 1], WORD + piece]
            if word < 0 or tally.worth[word] == 0:
                continue
            information, worth = names.information[word], tally.worth[word]
            tally.worth[word] = 0.0
            for posting in range(names.first_posting[word], names.first_posting[word + 1]):
                name = names.postings[posting]
                if tally.held[name, 0] == 0:
                    tally.touched[touched] = name
                    touched += 1
                tally.held[name, 0] += information
                tally.held[name, 1] += worth
    return touched


@inlined
def _hints(job: Job, passage: int) -> float:
    """The most information that an initial and a legal form, which have no postings, could add."""
    passages = job.passages
    initial = legal = False
    for word in range(passages.first_word[passage], passages.first_word[passage + 1]):
        initial |= passages.first_letter[word + 1] - passages.first_letter[word] == 1
        legal |= passages.role[word] == at.LEGAL
    return job.weights.initial * initial + job.weights.legal_form * legal


@inlined
def _out_of_reach(job: Job, name: int, held: float, bearable: float) -> bool:
    """Whether the name's words beyond the information `held` must cost more than is `bearable`."""
    unmatched = float(job.names.total[name]) - held
    return unmatched > _ROUNDING and job.weights.abbreviated + job.weights.floor * unmatched > bearable + _ROUNDING


@inlined
def _options(job: Job, name: int, tally: Tally, first: int, end: int) -> tuple[int, float]:
    """List the ways in which the words from `first` to `end` match the name's; how many, and their most information."""
    names, passages, matches, _, work = job
    options, held = 0, 0.0
    for slot in range(names.first_slot[name], names.first_slot[name + 1]):
        link, most = tally.first_link[names.word[slot]], 0.0
        while link:
            unit, match, link = work.link[link, 0], work.link[link, 1], work.link[link, 2]
            if first <= passages.unit_first[unit] and passages.unit_end[unit] <= end:
                work.option[options, 0], work.option[options, 1] = unit, match
                work.option[options, 2] = slot - names.first_slot[name]
                options += 1
                whole = names.information[names.word[slot]] if names.role[slot] > at.PARTICLE else 0.0
                most = max(most, whole if matches[match, WORD + 1] < 0 else float(names.total[name]))
        held += most
    return options, held


@inlined
def _best_stretch(job: Job, name: int, passage: int, tally: Tally, needed: float) -> tuple[float, int, int]:
    """The score, first word and end of the run of words that fits the name best, left aligned in the job's work."""
    passages, weights, near = job.passages, job.weights, job.work.near
    start, stop = passages.first_word[passage], passages.first_word[passage + 1]
    best_first, best_end, best = start, stop, 0.0
    if passages.free_text[passage]:
        # A name in free text starts and ends at most one word away from a word that the trie matched.
        for word in range(start, stop):
            near[word] = word == start or word == stop - 1
        for option in range(_options(job, name, tally, start, stop)[0]):
            unit = job.work.option[option, 0]
            for word in range(max(passages.unit_first[unit] - 1, start), min(passages.unit_end[unit] + 1, stop)):
                near[word] = 1
        reach = job.names.first_slot[name + 1] - job.names.first_slot[name] + _SLACK
        for first in range(start, stop):
            if not near[first]:
                continue
            options, held = _options(job, name, tally, first, min(first + reach, stop))
            to_beat = max(needed, best - _ROUNDING) if needed else 0.0
            most = evidence_of(held + weights.initial + weights.legal_form, weights)
            if held == 0 or _out_of_reach(job, name, held, bearable_penalty(most, to_beat)):
                continue
            for end in range(first + 1, min(first + reach, stop) + 1):
                score = align(job, name, passage, first, end, options, to_beat) if near[end - 1] else 0.0
                if score > best:
                    best_first, best_end, best = first, end, score
        if best == 0:
            return 0.0, start, stop
    options, _ = _options(job, name, tally, best_first, best_end)
    return align(job, name, passage, best_first, best_end, options, needed), best_first, best_end


@inlined
def _record(work: Work, found: Found, hit: int, step: int, passage: int, name: int, first: int, end: int) -> None:
    evidence, penalty, count = work.sums[0], work.sums[1], int(work.sums[2])
    row = found.hits[hit]
    row[at.PASSAGE], row[at.NAME], row[at.FIRST_WORD], row[at.END_WORD] = passage, name, first, end
    row[at.FIRST_STEP], row[at.END_STEP] = step, step + count
    for offset in range(count):
        for column in range(4):
            found.steps[step + offset, column] = work.step[offset, column]
        found.penalties[step + offset] = 100.0 * work.penalty[offset] / (evidence + penalty)
