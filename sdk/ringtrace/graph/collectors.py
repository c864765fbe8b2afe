"""Finds accounts that pool many small payments and hand the pool on, as a class's treasurer does.

Whoever pays into several such pools seems to scatter to them, and whoever they go to seems to gather, so collectors
are no elements of sets. They still pass money on in links, where the amounts must fit.
"""

import numpy as np

from ringtrace.arrays import F64, I64, U32, Flags, array, kernel
from ringtrace.graph.legs import DAY
from ringtrace.graph.local import LocalGraph, legs_by_account

MIN_CONTRIBUTORS = 10
MAX_CONTRIBUTION = 0.2  # of the pool


@kernel
def _mark(
    incoming: U32, in_offsets: I64, outgoing: U32, out_offsets: I64, first: I64, value: F64, span: int, marks: Flags
) -> None:
    for account in range(len(marks)):
        earliest, stop = in_offsets[account], in_offsets[account + 1]
        for out in outgoing[out_offsets[account] : out_offsets[account + 1]]:
            while earliest < stop and first[incoming[earliest]] < first[out] - span:
                earliest += 1
            count, total = 0, 0.0
            for into in incoming[earliest:stop]:
                if first[into] > first[out]:
                    break
                if value[into] <= MAX_CONTRIBUTION * value[out]:
                    count += 1
                    total += value[into]
            if count >= MIN_CONTRIBUTORS and total >= value[out] / 2:
                marks[account] = True


def find_collectors(graph: LocalGraph) -> Flags:
    """Own accounts with a leg out of which at least half had just come in from many small legs."""
    rules, marks = graph.parameters, np.zeros(len(graph.own), np.bool_)
    much_paid = np.bincount(graph.legs["payee"].to_numpy(), minlength=len(marks)) >= MIN_CONTRIBUTORS
    candidates = graph.own & ~graph.hub & much_paid
    legs = (*legs_by_account(graph, "payee", candidates), *legs_by_account(graph, "payer", candidates))
    span = (rules.leg_days + rules.max_wait_days) * DAY
    _mark(*legs, array(graph.legs["first"]), array(graph.legs["value"]), span, marks)
    return marks
