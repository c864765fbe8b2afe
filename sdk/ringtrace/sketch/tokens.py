"""Turns sets into tokens. A token stands for an unordered pair of elements: one MinHash band of two rows."""

from dataclasses import dataclass
from math import ceil, comb

import numpy as np

from ringtrace.arrays import GOLDEN, I64, U8, U32, U64, Flags, kernel, offsets_of
from ringtrace.crypto.prf import Prf
from ringtrace.model.parameters import Parameters

_SETS_PER_BATCH = 4096


@dataclass(frozen=True)
class Tokens:
    """Set `n` has the next `counts[n]` tokens. A token's weight is the number of bands that gave it."""

    values: U64
    weights: U8
    counts: U32
    complete: Flags  # per set: it has a token for every pair of its elements, not a sample


@kernel
def _pairs(
    tags: U64, offsets: I64, complete: Flags, multipliers: U64,
    least: U64, winners: U64, seen: I64, pairs: U64, weights: U8, counts: U32,
) -> int:  # fmt: skip
    count = 0
    for number in range(len(complete)):
        start, stop, before = offsets[number], offsets[number + 1], count
        if complete[number]:
            for low in range(start, stop):
                for high in range(low + 1, stop):
                    pairs[0, count], pairs[1, count] = min(tags[low], tags[high]), max(tags[low], tags[high])
                    count += 1
        else:
            for position in range(start, stop):
                tag, opening = tags[position], position == start
                for row in range(len(multipliers)):
                    value = tag * multipliers[row]
                    wins = opening | (value < least[row])
                    least[row] = value if wins else least[row]
                    winners[row] = tag if wins else winners[row]
            for row in range(0, len(multipliers), 2):
                lesser, greater = min(winners[row], winners[row + 1]), max(winners[row], winners[row + 1])
                if lesser == greater:  # such a token would show that two sets share one single account
                    continue
                # `seen` is a hash table of this set's pairs; an entry below `before` is left from an earlier set.
                slot = np.int64((lesser * GOLDEN + greater) >> np.uint64(40)) & (len(seen) - 1)
                while seen[slot] >= before and (pairs[0, seen[slot]] != lesser or pairs[1, seen[slot]] != greater):
                    slot = (slot + 1) & (len(seen) - 1)
                if seen[slot] >= before:
                    weights[seen[slot]] += 1
                else:
                    pairs[0, count], pairs[1, count], seen[slot] = lesser, greater, count
                    count += 1
        counts[number] = count - before
    return count


def tokenize(tags: U64, offsets: I64, rules: Parameters, group_key: bytes, *, hide_order: bool = False) -> Tokens:
    """Tokens for sets of element tags.

    The tags are keyed and uniform already, so each MinHash permutation is a multiplication by a keyed odd number.
    Tokens that leave the bank need `hide_order`: as they are made, their positions show which share an element.
    """
    sizes = np.diff(offsets)
    complete = (sizes <= rules.small_set) & (rules.screen_rule == "prob")
    all_pairs = sizes * (sizes - 1) // 2
    room = offsets_of(np.where(complete, all_pairs, np.minimum(all_pairs, rules.bands)))
    values, weights, counts = (
        np.empty(room[-1], np.uint64),
        np.ones(room[-1], np.uint8),
        np.empty(len(sizes), np.uint32),
    )
    multipliers, token = Prf(group_key, "minhash")(np.arange(2 * rules.bands)) | np.uint64(1), Prf(group_key, "token")
    done = 0
    for start in range(0, len(sizes), _SETS_PER_BATCH):
        stop = min(start + _SETS_PER_BATCH, len(sizes))
        pairs = np.empty((2, room[stop] - room[start]), np.uint64)
        scratch = np.empty_like(multipliers), np.empty_like(multipliers), np.full(1024, -1)
        batch = offsets[start : stop + 1], complete[start:stop]
        count = _pairs(tags, *batch, multipliers, *scratch, pairs, weights[done:], counts[start:stop])
        made, part = token(pairs[0, :count], pairs[1, :count]), slice(done, done + count)
        order = _order_within(made, counts[start:stop]) if hide_order else slice(None)
        values[part], weights[part] = made[order], weights[part][order]
        done += count
    return Tokens(values[:done], weights[:done], counts, complete)


def _order_within(values: U64, counts: U32) -> I64:
    """The order that sorts each consecutive run of `counts` uniform values, going by their upper 32 bits."""
    runs = np.repeat(np.arange(len(counts), dtype=np.uint64), counts)
    return np.argsort(runs << np.uint64(32) | values >> np.uint64(32))


def sets_of(positions: I64, counts: U32) -> I64:
    """The set that each token position belongs to."""
    return np.searchsorted(offsets_of(counts), positions, side="right") - 1


def hits_needed(rules: Parameters, *, both_complete: bool) -> int:
    """The weight of tokens that a set must have in one filter to pass the screen."""
    if rules.screen_rule == "sim":  # the estimate of the similarity is the square root of hits / bands
        return max(1, ceil(rules.similarity**2 * rules.bands - 1e-9))
    return comb(rules.min_overlap, 2) if both_complete else 1
