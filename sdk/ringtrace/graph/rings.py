"""Groups joined ends that share a leg into rings, and decides which rings become cases."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from polars import col

from ringtrace.arrays import U32, U64, array, number_pairs
from ringtrace.graph.joins import ENDS, chains, overlap_width, overlaps
from ringtrace.model.parameters import Parameters


def components(nodes: U32, keys: U64, count: int) -> U32:
    """For each of `count` nodes, the lowest node that it is joined to by shared keys."""
    numbers, firsts = number_pairs(keys, keys)
    left, right = nodes, nodes[firsts][numbers]
    roots = np.arange(count, dtype=np.uint32)
    while (apart := roots[left] != roots[right]).any():
        left, right = roots[left[apart]], roots[right[apart]]
        np.minimum.at(roots, np.maximum(left, right), np.minimum(left, right))
        while ((higher := roots[roots]) != roots).any():
            roots = higher
    return roots


@dataclass(frozen=True)
class Rings:
    """The rings of single windows. The same ring may stand here once for each window that holds it."""

    overlaps: pl.DataFrame  # as `joins.overlaps` gives them, with `ring`
    chains: pl.DataFrame  # as `joins.chains` gives them, with `ring`
    shapes: pl.DataFrame  # `ring`, and the fields of `RingShape`


def _count_ends(end: str, routes: pl.DataFrame, mule_legs: pl.Series) -> pl.DataFrame:
    """An end whose leg is also a mule's is an inner part of a larger ring, and is not counted."""
    inner = col("leg").is_in(mule_legs.implode()).any()
    ends = routes.group_by("ring", end).agg(inner=inner)
    return ends.group_by("ring").agg((~col("inner")).sum().clip(1).alias(f"{end}s"))


def _shapes(shared: pl.DataFrame, traced: pl.DataFrame) -> pl.DataFrame:
    measures = pl.concat(
        [
            shared.select("ring", "width", "layers", "similarity", traced=False),
            traced.select("ring", "width", layers="layer", similarity=None, traced=True),
        ],
        how="vertical_relaxed",
    )
    starts = [
        shared.select("ring", "source", leg="first_leg"),
        traced.filter(col("layer") == 1).select("ring", "source", leg="leg_in"),
    ]
    finishes = [
        shared.select("ring", "destination", leg="last_leg"),
        traced.filter("closes").select("ring", "destination", leg="leg_out"),
    ]
    return (
        measures.group_by("ring")
        .max()
        .join(_count_ends("source", pl.concat(starts), traced["leg_out"]), on="ring")
        .join(_count_ends("destination", pl.concat(finishes), traced["leg_in"]), on="ring")
    )


def find_rings(
    scatter: pl.DataFrame, gather: pl.DataFrame, links: pl.DataFrame, routine: pl.Series, rules: Parameters
) -> Rings:
    """A ring is a case if chains join two of its ends, or if its overlaps are `min_width` routes wide together."""
    shared, traced = overlaps(scatter, gather, routine, rules), chains(links, routine, rules)
    ends = pl.concat([shared.select(ENDS), traced.select(ENDS)])
    pairs, firsts = number_pairs(array(ends["source"]), array(ends["destination"]))
    legs = pl.concat([shared["first_leg"], traced["leg_in"], shared["last_leg"], traced["leg_out"]])
    ring = components(np.tile(pairs, 2), array(legs), len(firsts))[pairs]
    shared, traced = shared.with_columns(ring=ring[: len(shared)]), traced.with_columns(ring=ring[len(shared) :])
    wide = overlap_width().over("ring") >= rules.min_width
    shared = shared.filter(wide | col("ring").is_in(traced["ring"].implode()))
    return Rings(shared, traced, _shapes(shared, traced))
