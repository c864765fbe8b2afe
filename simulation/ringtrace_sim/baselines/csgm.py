"""Prob-CSGM and Sim-CSGM (the paper's Algorithms 1 and 2). Among more than two members, each pair runs on its own."""

from collections.abc import Iterator, Sequence

import polars as pl
from polars import col

from ringtrace.errors import InputError
from ringtrace_sim.baselines.graph import Graph
from ringtrace_sim.baselines.sets import discover
from ringtrace_sim.baselines.sketches import Filters, band


def prob_csgm(
    graph: Graph, *, rows: int = 7, hashes: int = 100, depth: int = 2, min_size: int = 5, seed: int = 0
) -> pl.DataFrame:
    """Alert on each set with any band in the peer's filters. The method gives no score; Sim-CSGM's ranks the alerts."""
    return estimates(graph, [rows], hashes=hashes, depth=depth, min_size=min_size, seed=seed)[rows]


def sim_csgm(
    graph: Graph,
    *,
    threshold: float = 0.4,
    rows: int = 2,
    hashes: int = 100,
    depth: int = 2,
    min_size: int = 5,
    seed: int = 0,
) -> pl.DataFrame:
    """Alert on each set whose estimated Jaccard similarity to one of the peer's, the score, reaches `threshold`."""
    scored = estimates(graph, [rows], hashes=hashes, depth=depth, min_size=min_size, seed=seed)[rows]
    return scored.filter(col("score") >= threshold)


def estimates(
    graph: Graph, rows: Sequence[int], *, hashes: int = 100, depth: int = 2, min_size: int = 5, seed: int = 0
) -> dict[int, pl.DataFrame]:
    """For each number of rows in a band, (bank, account, score): the highest threshold that alerts on the account."""
    if not all(1 <= count <= hashes for count in rows):
        raise InputError(f"a band must have between 1 and {hashes} rows, the number of hash functions")
    nothing = pl.DataFrame(schema={"node": graph.accounts["node"].dtype, "score": pl.Float64()})
    found = {count: [nothing] for count in rows}
    for count, scored in _exchanges(graph, rows, hashes, depth, min_size, seed):
        found[count].append(scored.filter(col("score") > 0))
    return {count: graph.alerts(pl.concat(parts)) for count, parts in found.items()}


def _exchanges(
    graph: Graph, rows: Sequence[int], hashes: int, depth: int, min_size: int, seed: int
) -> Iterator[tuple[int, pl.DataFrame]]:
    scattered, gathered = discover(graph, "scatter", depth, min_size), discover(graph, "gather", depth, min_size)
    for banks in scattered.keys() & gathered.keys():
        sides = scattered[banks], gathered[banks]
        signatures = [sets.signatures(hashes, seed) for sets in sides]
        for count in rows:
            values = [band(matrix, count) for matrix in signatures]
            per_edge = []
            for sets, own, theirs in zip(sides, values, reversed(values), strict=True):
                similarity = (Filters(theirs).contain(own).mean(axis=0) ** (1 / count)).round(9)
                per_edge.append(sets.best_per_edge(similarity))
                yield count, pl.DataFrame({"node": sets.owners, "score": similarity})
            # The accounts in between are the ends of each edge that is in an alerted set on both sides.
            shared = pl.concat(per_edge).group_by("edge").agg(col("score").min())
            for end in ("payer", "payee"):
                yield count, shared.select(node=graph.edges[end].gather(shared["edge"]), score="score")
