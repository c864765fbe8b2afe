"""Centralised scatter-gather mining (the paper's section 2.1): follow each account's money through the pooled graph."""

import numpy as np
import polars as pl
from polars import col

from ringtrace_sim.baselines.graph import Graph, TooDenseError, bounded_join
from ringtrace_sim.baselines.sketches import Array

MAX_PATHS = 500_000_000
_PATHS_PER_BATCH = 4_000_000


def sgm(graph: Graph, *, threshold: float = 0.4, depth: int = 2, min_size: int = 5) -> pl.DataFrame:
    """Alert on each source and destination between which `threshold` of the source's money flows, and those between.

    The paper names no `depth` (most payments in a row), and without `min_size` (fewest accounts in between) every
    account with one payee would be a ring. The score is the share of the source's money that arrived.
    """
    edges = _with_shares(graph)
    found = [pl.DataFrame(schema={"node": edges["payer"].dtype, "score": pl.Float64()})]
    for first_hops in _batches(edges, len(graph.accounts), depth):
        hops = _follow(first_hops, edges, depth)
        arrivals = pl.concat(hops).group_by("source", "node").agg(score=col("marked").sum().round(9))
        groups = _between(arrivals.filter(col("score") >= threshold), hops)
        groups = groups.filter(pl.len().over("source", "destination") >= min_size)
        found += [groups.select(node=role, score="score").unique() for role in ("source", "node", "destination")]
    return graph.alerts(pl.concat(found))


def _with_shares(graph: Graph) -> pl.DataFrame:
    """Add the part of its payer's outflow that each edge is, and the part of its payer's marked money it carries.

    An account that pays out less than it receives passes on marked money in proportion; any other passes on all.
    """
    inflow = graph.edges.group_by(payer="payee").agg(inflow=col("amount").sum())
    outflow = col("amount").sum().over("payer")
    return graph.edges.join(inflow, on="payer", how="left").select(
        "payer", "payee", sent=col("amount") / outflow, carried=col("amount") / pl.max_horizontal(outflow, "inflow")
    )


def _batches(edges: pl.DataFrame, nodes: int, depth: int) -> list[pl.DataFrame]:
    """The edges, grouped by payer so that the paths which start with each group fit in memory."""
    payer, payee = edges["payer"].to_numpy(), edges["payee"].to_numpy()
    paths: Array = np.zeros(nodes)
    for _ in range(depth):
        paths = np.bincount(payer, 1 + paths[payee], nodes)
    if paths.sum() > MAX_PATHS:
        raise TooDenseError(f"the ledger has over {MAX_PATHS:,} paths of up to {depth} payments")
    batch = np.cumsum(paths)[payer] // _PATHS_PER_BATCH
    return edges.with_columns(batch=batch).partition_by("batch") if len(edges) else []


def _follow(first_hops: pl.DataFrame, edges: pl.DataFrame, depth: int) -> list[pl.DataFrame]:
    """For each hop, the share of each source's money that moves from `payer` to `node`."""
    hops = [first_hops.select(source="payer", payer="payer", node="payee", marked="sent")]
    for _ in range(depth - 1):
        held = hops[-1].group_by("source", payer="node").agg(col("marked").sum())
        hops.append(
            bounded_join(held, edges, "payer")
            .filter(col("payee") != col("source"))
            .select("source", "payer", node="payee", marked=col("marked") * col("carried"))
        )
    return hops


def _between(arrivals: pl.DataFrame, hops: list[pl.DataFrame]) -> pl.DataFrame:
    """Walk back from each destination: (source, destination, score, node), for every node on the way."""
    ends = arrivals.select("source", destination="node", score="score", node="node")
    steps = [ends.clear()]
    for hop in reversed(hops[1:]):
        back = pl.concat([ends, steps[-1]]).join(hop, on=["source", "node"])
        steps.append(back.select("source", "destination", "score", node="payer").unique())
    return pl.concat(steps).unique().filter(col("node") != col("destination"))
