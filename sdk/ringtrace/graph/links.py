"""The pass-through rule: which money that came into an own account went straight out again."""

import numpy as np
import polars as pl

from ringtrace.arrays import F64, I64, U32, array, kernel
from ringtrace.graph.legs import DAY
from ringtrace.graph.local import LocalGraph, legs_by_account

# A mule passes on no more than it got, give or take rounding and the rate table.
MAX_PASSED_ON = 1.01
# A smaller leg may lie among the parts of a split or a merge, but is not taken for one of them.
MIN_PART = 0.1


@kernel
def _pass_through(
    incoming: U32, in_offsets: I64, outgoing: U32, out_offsets: I64,
    first: I64, last: I64, value: F64, wait: int, least: float, parts: int, found: U32,
) -> int:  # fmt: skip
    """Count the links, and write as many as `found` has room for."""
    count = 0
    for account in range(len(in_offsets) - 1):
        in_stop, out_stop = in_offsets[account + 1], out_offsets[account + 1]
        earliest = out_offsets[account]
        for into in range(in_offsets[account], in_stop):
            deadline = last[incoming[into]] + wait
            while earliest < out_stop and first[outgoing[earliest]] < first[incoming[into]]:
                earliest += 1
            for out in range(earliest, out_stop):
                if first[outgoing[out]] > deadline:
                    break
                # One leg in against a run of legs out (a split), then a run of legs in against one leg out (a merge).
                for merging in range(2):
                    whole = value[outgoing[out]] if merging else value[incoming[into]]
                    run, start, stop = (incoming, into, in_stop) if merging else (outgoing, out, out_stop)
                    limit = first[outgoing[out]] if merging else deadline
                    total = 0.0
                    for end in range(start, min(start + parts, stop)):
                        if first[run[end]] > limit:
                            break
                        total += value[run[end]]
                        share = whole / total if merging else total / whole
                        if share < least or share > MAX_PASSED_ON:
                            continue
                        for part in range(start, end + 1):
                            if value[run[part]] >= MIN_PART * whole:
                                if count < len(found):
                                    found[count, 0] = run[part] if merging else incoming[into]
                                    found[count, 1] = outgoing[out] if merging else run[part]
                                count += 1
    return count


def find_links(graph: LocalGraph) -> pl.DataFrame:
    """Pairs (`leg_in`, `leg_out`) at own accounts that passed most of the money on within the charter's wait.

    The money may leave in a few consecutive legs, or a few consecutive legs may leave as one.
    """
    rules = graph.parameters
    mules = graph.own & ~graph.hub
    incoming, in_offsets = legs_by_account(graph, "payee", mules)
    outgoing, out_offsets = legs_by_account(graph, "payer", mules)
    first, last, value = (array(graph.legs[name]) for name in ("first", "last", "value"))
    count = len(incoming)
    while True:
        found = np.empty((count, 2), np.uint32)
        count = _pass_through(
            incoming, in_offsets, outgoing, out_offsets,
            first, last, value, rules.max_wait_days * DAY, float(rules.min_passed_on), rules.max_parts, found,
        )  # fmt: skip
        if count <= len(found):
            return pl.DataFrame({"leg_in": found[:count, 0], "leg_out": found[:count, 1]}).unique()
