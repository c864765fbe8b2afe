"""Discovery of cross-institution transaction sets (the paper's Algorithm 3), for every account at once."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from polars import col

from ringtrace_sim.baselines.graph import Graph, bounded_join
from ringtrace_sim.baselines.sketches import Array, minhash

Direction = Literal["scatter", "gather"]


@dataclass(frozen=True)
class Sets:
    """One bank's sets of edges to or from one peer.

    A block is all such edges of one of the bank's accounts. A set is the union of the blocks that its owner reaches
    within the bank, so its signature is the least of theirs, and no set is ever written out.
    """

    edges: Array  # Edge ids, block after block.
    block_starts: Array
    owners: Array  # One node for each set.
    blocks: Array  # Block numbers, set after set.
    set_starts: Array

    def block_signatures(self, hashes: int, seed: int) -> Array:
        return minhash(self.edges, self.block_starts, hashes, seed)

    def signatures(self, hashes: int, seed: int) -> Array:
        rows = self.block_signatures(hashes, seed)
        return np.array([np.minimum.reduceat(row[self.blocks], self.set_starts) for row in rows])

    def best_per_edge(self, scores: Array) -> pl.DataFrame:
        """(edge, score): the highest of `scores` among the sets that hold each edge."""
        best = np.zeros(len(self.block_starts))
        np.maximum.at(best, self.blocks, np.repeat(scores, np.diff(self.set_starts, append=len(self.blocks))))
        sizes = np.diff(self.block_starts, append=len(self.edges))
        return pl.DataFrame({"edge": self.edges, "score": np.repeat(best, sizes)})


def discover(graph: Graph, direction: Direction, depth: int, min_size: int) -> dict[tuple[str, str], Sets]:
    """The sets of at least `min_size` edges, for each (paying bank, paid bank) of members that has any."""
    near, far = ("payer", "payee") if direction == "scatter" else ("payee", "payer")
    members = graph.accounts.filter("member")["bank"].unique().implode()
    edges = graph.edges.filter(col("payer_bank").is_in(members), col("payee_bank").is_in(members))
    pair = ["payer_bank", "payee_bank"]
    inside = edges.filter(col("payer_bank") == col("payee_bank")).select(via=near, onward=far)
    crossing = edges.filter(col("payer_bank") != col("payee_bank")).select(*pair, "edge", via=near).sort("via", "edge")

    reached = edges.select(owner=near).unique().with_columns(via="owner")
    for _ in range(depth - 1):
        # As printed, the search has no record of what it has visited; `unique` is that record.
        reached = pl.concat([reached, bounded_join(reached, inside, "via").select("owner", via="onward")]).unique()
    blocks = crossing.group_by(*pair, "via", maintain_order=True).len("size")
    blocks = blocks.with_columns(block=pl.int_range(pl.len()).over(pair))
    unions = bounded_join(reached, blocks, "via").filter(col("size").sum().over(*pair, "owner") >= min_size)

    crossing_by_pair = crossing.partition_by(pair, as_dict=True)
    found = {}
    for banks, part in unions.sort("owner", "block").partition_by(pair, as_dict=True).items():
        between = crossing_by_pair[banks]
        owners, set_starts = np.unique(part["owner"].to_numpy(), return_index=True)
        block_starts = np.unique(between["via"].to_numpy(), return_index=True)[1]
        found[banks] = Sets(between["edge"].to_numpy(), block_starts, owners, part["block"].to_numpy(), set_starts)
    return found
