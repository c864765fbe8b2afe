"""The coordinator's side of the screen: every bank's tokens against every bank's filters."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringtrace.arrays import I64, offsets_of
from ringtrace.errors import PeerError
from ringtrace.model.parameters import Parameters
from ringtrace.protocol.messages import Hits, Sketch
from ringtrace.sketch.bloom import BloomFilter, hashes_for
from ringtrace.sketch.tokens import hits_needed


def _filter(bank: str, data: bytes, hashes: int) -> BloomFilter:
    bloom = BloomFilter.from_bytes(data, hashes)
    if not bloom.is_sound:
        raise PeerError(bank, "its Bloom filter is too small or too full")
    return bloom


def _hits(groups: list[tuple[NDArray[Any], NDArray[Any]]], withheld: bool) -> Hits:
    """The groups go in an order that their contents decide, which does not tell which bank is behind each."""
    handles, tokens = zip(*sorted(groups, key=lambda group: (group[0].tobytes(), group[1].tobytes())), strict=True)
    return Hits(
        handles=np.concatenate(handles),
        handle_counts=np.array([len(run) for run in handles], np.uint32),
        tokens=np.concatenate(tokens),
        token_counts=np.array([len(run) for run in tokens], np.uint32),
        withheld=withheld,
    )


def screen(sketches: Mapping[str, Sketch], queries: int, rules: Parameters) -> dict[str, Hits]:
    hashes = hashes_for(queries, rules.false_hits)
    for bank, sketch in sketches.items():
        weighted = len(sketch.tokens) if rules.screen_rule == "sim" else 0
        if len(sketch.weights) != weighted or (sketch.token_counts > max(rules.bands, rules.small_set**2 // 2)).any():
            raise PeerError(bank, "its sets do not follow the charter's parameters")
    tokens, weights, counts, complete = (
        np.concatenate([getattr(sketch, name) for sketch in sketches.values()])
        for name in ("tokens", "weights", "token_counts", "complete")
    )
    token_starts = offsets_of(counts)
    set_starts = offsets_of(np.array([len(sketch.complete) for sketch in sketches.values()]))

    def passing(bloom: BloomFilter, *, filter_complete: bool) -> tuple[I64, I64]:
        """The positions of the hits of sets that have enough of them, and those sets."""
        positions = bloom.positions_in(tokens)
        sets = np.searchsorted(token_starts, positions, side="right") - 1
        distinct, which = np.unique(sets, return_inverse=True)
        needed = np.where(
            complete[distinct] & filter_complete,
            hits_needed(rules, both_complete=True),
            hits_needed(rules, both_complete=False),
        )
        passed = (np.bincount(which, weights[positions] if len(weights) else None) >= needed)[which]
        return positions[passed], sets[passed]

    handles, forwarded, withheld = {}, {}, set()
    for bank, sketch in sketches.items():
        exact = passing(_filter(bank, sketch.complete_filter, hashes), filter_complete=True)
        sampled = passing(_filter(bank, sketch.sampled_filter, hashes), filter_complete=False)
        positions, sets = np.union1d(exact[0], sampled[0]), np.union1d(exact[1], sampled[1])
        hit_tokens = np.split(tokens[positions], np.searchsorted(positions, token_starts[set_starts[1:-1]]))
        hit_sets = np.split(sets, np.searchsorted(sets, set_starts[1:-1]))
        for index, (source, sent) in enumerate(sketches.items()):
            kept = slice(None)
            if source != bank and len(hit_sets[index]) > min(sketch.max_sets_per_peer, sent.max_sets_per_peer):
                # Hits alone would answer a prober's guesses, so the other bank's limit must act before they go out.
                kept = slice(0)
                withheld |= {source, bank}
            handles[source, bank] = (hit_sets[index][kept] - set_starts[index]).astype(np.uint32)
            forwarded[bank, source] = np.sort(hit_tokens[index][kept])
    return {
        bank: _hits([(handles[bank, other], forwarded[bank, other]) for other in sketches], bank in withheld)
        for bank in sketches
    }
