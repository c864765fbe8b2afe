"""Finds accounts that pay someone new day in, day out, as an insurer does.

A few of their many payees reach the same account by chance, so a ring that starts at one must be wider. Days are
counted rather than legs, so that a ring's own burst of payments does not make its source look routine.
"""

import numpy as np
import polars as pl
from polars import col

from ringtrace.graph.legs import DAY
from ringtrace.graph.local import LocalGraph

MIN_DAYS = 16


def find_routine_payers(graph: LocalGraph) -> pl.DataFrame:
    """Each own account (`payer`) and `window` in which its legs out begin on over a third of the days."""
    least, payers = max(MIN_DAYS, graph.parameters.window_days // 3), graph.legs["payer"].to_numpy()
    candidates = graph.own & (np.bincount(payers, minlength=len(graph.own)) > least)
    days = graph.legs.select("payer", "slot", "first").filter(candidates[payers])
    days = days.group_by("payer", "slot").agg(days=(col("first") // DAY).n_unique())
    windows = pl.concat(days.with_columns(window=col("slot").cast(pl.Int64) - back) for back in (0, 1))
    return windows.group_by("payer", "window").agg(col("days").sum()).filter(col("days") > least).drop("days")
