"""How a bank rebuilds its peer's hidden sets from the filters that the paper has the peer send.

The bank knows every payment that it made to the peer, so it can sign any guess and test it, offline and unseen. A
gather set that spans several of the peer's accounts tells it that they all pay one and the same account inside the
peer: the very payments that were to stay private.
"""

from dataclasses import dataclass

import numpy as np

from ringtrace.errors import InputError
from ringtrace_sim.baselines.graph import Graph
from ringtrace_sim.baselines.sets import discover
from ringtrace_sim.baselines.sketches import Array, Filters, band

Group = frozenset[int]

_MOST_STEPS = 32


@dataclass(frozen=True)
class Rebuilt:
    """Of `targets` accounts in a hidden set: for how many the bank named the whole set, and how often it was wrong."""

    rows: int
    targets: int
    whole: int
    wrong: int


class HiddenSets:
    """The `peer`'s gather sets over payments from `bank`, each as a group of the peer's accounts."""

    def __init__(self, graph: Graph, bank: str, peer: str, *, targets: int = 100, seed: int = 0) -> None:
        sets = discover(graph, "gather", depth=2, min_size=5).get((bank, peer))
        groups = np.split(sets.blocks, sets.set_starts[1:]) if sets else []
        self.groups = {frozenset(group.tolist()) for group in groups if len(group) > 1}
        if sets is None or not self.groups:
            raise InputError(f"{peer} has no gather set over payments from {bank} that spans two of its accounts")
        self.bank, self.peer, self._sets, self._seed = bank, peer, sets, seed
        nodes = graph.edges["payee"].gather(sets.edges[sets.block_starts])
        self.accounts = graph.accounts["account"].gather(nodes)
        hidden = sorted(set().union(*self.groups))
        self.targets: list[int] = np.random.default_rng(seed).permutation(hidden)[:targets].tolist()

    def of_targets(self) -> list[list[Group]]:
        """The hidden sets that hold each target."""
        return [sorted((group for group in self.groups if target in group), key=sorted) for target in self.targets]

    def rebuild(self, rows: int, hashes: int = 100) -> Rebuilt:
        """Play the bank against filters with `rows` rows in a band."""
        if not 1 <= rows <= hashes:
            raise InputError(f"a band must have between 1 and {hashes} rows, the number of hash functions")
        filters = Filters(band(self._sets.signatures(hashes, self._seed), rows))
        known = self._sets.block_signatures(hashes, self._seed)
        claims = [claim for target in self.targets if (claim := grow(target, known, filters, rows))]
        whole = sum(claim in self.groups for claim in claims)
        return Rebuilt(rows, len(self.targets), whole, len(claims) - whole)


def grow(target: int, known: Array, filters: Filters, rows: int) -> Group | None:
    """Add to `target` the account that brings most bands into the filters, until every band is in them.

    It uses only what the bank has: the filters, and the signature of its own payments to each of the peer's accounts.
    """
    alone = band(known, rows)
    group, signature = [target], known[:, [target]]
    best = 0
    for _ in range(_MOST_STEPS):
        values = band(np.minimum(signature, known), rows)
        hits = filters.contain(values)
        # Only a band to which both the group and the newcomer contribute shows that one set holds them both.
        linked = (hits & (values != alone) & (values != band(signature, rows))).any(axis=0)
        counts = hits.sum(axis=0)
        if len(group) > 1:
            linked |= counts == len(values)
        counts *= linked
        if counts.max() <= best:
            return None
        best = counts.max()
        group.append(int(counts.argmax()))
        signature = known[:, group].min(axis=1, keepdims=True)
        if best == len(values):
            return frozenset(group)
    return None
