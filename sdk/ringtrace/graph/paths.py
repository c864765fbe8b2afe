"""CSGM set discovery: where each own account's money scatters to, and where it gathers from."""

import numpy as np
import polars as pl
from polars import col

from ringtrace.graph.local import LocalGraph, Side


def discover_sets(graph: LocalGraph, links: pl.DataFrame, side: Side) -> pl.DataFrame:
    """One row per path, with its `legs` listed from the own account outward.

    The account at the far end of a path is an element of that own account's set. A path goes on through an own
    account only where `links` shows that the money did: plain reachability makes every set alike in dense traffic.
    """
    near_leg, far_leg = ("leg_in", "leg_out") if side is Side.SCATTER else ("leg_out", "leg_in")
    direct = np.flatnonzero(graph.own[graph.legs[side.near].to_numpy()]).astype(np.uint32)
    levels = [pl.DataFrame({"legs": pl.Series(direct[:, None]).arr.to_list()})]

    hops = links.select(tip=near_leg, next=far_leg)
    paths = hops.filter(graph.own[graph.of_legs(side.near, hops["tip"])]).select("tip", legs=pl.concat_list("tip"))
    paths = paths.unique("tip")
    for _ in range(graph.parameters.internal_hops):
        paths = (
            paths.join(hops, on="tip")
            .filter(~col("legs").list.contains(col("next")))
            .select(tip="next", legs=pl.concat_list("legs", "next"))
        )
        levels.append(paths.select("legs"))
    return pl.concat(levels)
