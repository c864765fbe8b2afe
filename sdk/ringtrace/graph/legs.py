"""Turns payments into legs: bursts of money from one account to another that are no standing relationship."""

import numpy as np
import polars as pl
from polars import col

from ringtrace.arrays import F64, GOLDEN, I64, U32, Flags, array, group_rows, kernel, number_pairs
from ringtrace.errors import InputError
from ringtrace.model.parameters import Parameters

DAY = 86_400_000_000  # in microseconds, as all times in the graph are

# A relationship is a leg if one burst holds this share of its money. Counting money, not payments, means that a few
# token payments beforehand cannot pass a leg off as rent.
BURST_SHARE = 0.9

# A worker who leaves after one payday, or a seller who has just joined, is no standing relationship yet. Such a leg
# goes out with at least this many standing payments on one day, and is at most this multiple of their mean.
PAY_RUN = 5
PAY_RUN_EXCESS = 4

# A larger ledger is read in several passes, each over a share of the payers.
ROWS_PER_PASS = 6_000_000
# Each pass reads the whole ledger, so without a bound the time would grow with the square of its size.
MAX_PASSES = 8


def account_key(side: str) -> pl.Expr:
    """A 64-bit stand-in for the payer's or payee's (bank, account), valid inside this process."""
    return col(f"{side}_account").hash(1) ^ col(f"{side}_bank").hash(2) * pl.lit(GOLDEN)


def worth(parameters: Parameters) -> pl.Expr:
    """The amount in the unit of the rate table, or as it stands if there is one currency and no table."""
    if not parameters.rates:
        return col("amount")
    return col("amount") * col("currency").cast(pl.String).replace_strict(parameters.rates, return_dtype=pl.Float64)


def check_currencies(payments: pl.LazyFrame, parameters: Parameters) -> None:
    bounds = payments.select(low=col("currency").min(), high=col("currency").max())
    if not parameters.rates and len(set(bounds.collect(engine="streaming").row(0))) == 1:
        return
    currencies = payments.select(col("currency").unique()).collect(engine="streaming").to_series()
    if missing := sorted(set(currencies) - set(parameters.rates)):
        raise InputError(
            f"amounts in different currencies cannot be compared without a rate for each; there is none for "
            f"{', '.join(missing[:20])}. Set `rates` in the parameters (with simulate: --rate {missing[0]}=1 ...)"
        )


@kernel
def _bursts(
    offsets: I64, order: U32, times: I64, values: F64, gap: int, span: int, floor: float,
    bounds: U32, totals: F64, ages: U32, standing: Flags,
) -> int:  # fmt: skip
    """Cut each relationship where it pauses for over `gap`, and keep each piece's richest `span` if it dominates."""
    count = 0
    for relationship in range(len(offsets) - 1):
        start, stop = offsets[relationship], offsets[relationship + 1]
        while start < stop:
            low = best_low = best_high = high = start
            running = total = best = 0.0
            while high < stop and (high == start or times[high] - times[high - 1] <= gap):
                running += values[high]
                total += values[high]
                while times[high] - times[low] > span:
                    running -= values[low]
                    low += 1
                if running > best:
                    best, best_low, best_high = running, low, high
                high += 1
            # The margin forgives the rounding of sums such as 33.3 + 33.3 + 33.4.
            if best * (1 + 1e-9) < BURST_SHARE * total:
                for row in range(start, high):
                    standing[order[row]] = values[row] >= floor
            elif best > 0 and best * (1 + 1e-9) >= floor:
                bounds[count, 0], bounds[count, 1] = best_low, best_high
                totals[count] = best
                ages[count] = best_low - offsets[relationship]
                count += 1
            start = high
    return count


def _pay_day(time: str) -> pl.Expr:
    return (col("payer") ^ (col(time) // DAY).hash()).alias("pay_day")


def _mark_pay_runs(legs: pl.DataFrame, standing: pl.LazyFrame) -> pl.DataFrame:
    """Whether each leg starts on a day when its payer makes many standing payments, and is of their size."""
    legs = legs.with_columns(_pay_day("first"))
    runs = (
        standing.select(_pay_day("time"), "value")
        .filter(col("pay_day").is_in(legs["pay_day"].implode()))
        .group_by("pay_day")
        .agg(most=PAY_RUN_EXCESS * col("value").mean(), count=pl.len())
        .filter(col("count") >= PAY_RUN)
        .collect(engine="streaming")
    )
    most = col("pay_day").replace_strict(runs["pay_day"], runs["most"], default=0.0, return_dtype=pl.Float64)
    return legs.with_columns(pay_run=col("value") <= most).drop("pay_day")


def _by_relationship(batch: pl.DataFrame) -> tuple[U32, I64]:
    """The rows by payer and payee and then by time, and where each relationship starts."""
    relationships, firsts = number_pairs(array(batch["payer"]), array(batch["payee"]))
    if batch["time"].is_sorted():
        return group_rows(relationships, len(firsts))
    by_time = array(batch["time"].arg_sort())
    order, offsets = group_rows(relationships[by_time], len(firsts))
    return by_time[order], offsets


def _legs_of(batch: pl.DataFrame, parameters: Parameters) -> pl.DataFrame:
    order, offsets = _by_relationship(batch)
    size, standing = len(order), np.zeros(len(order), np.bool_)
    bounds, totals, ages = np.empty((size, 2), np.uint32), np.empty(size), np.empty(size, np.uint32)
    times, values = (batch[name].to_numpy()[order] for name in ("time", "value"))
    limits = parameters.standing_days * DAY, parameters.leg_days * DAY, float(parameters.amount_floor)
    count = _bursts(offsets, order, times, values, *limits, bounds, totals, ages, standing)
    low, high = bounds[:count, 0], bounds[:count, 1]
    legs = (
        batch.drop("time", "value")[order[low]]
        .with_columns(first=times[low], last=times[high], value=totals[:count].copy(), new=ages[:count] == 0)
        .filter(col("payer") != col("payee"))
    )
    return _mark_pay_runs(legs, batch.with_columns(standing=standing).lazy().filter("standing"))


def find_legs(payments: pl.LazyFrame, rows: int, parameters: Parameters) -> pl.DataFrame:
    """One row per leg: its accounts by name and key, `first` and `last` payment times, `value`, `new` and `pay_run`.

    Both banks of a leg hold all the payments between its two accounts, so both find the same legs. Only the
    payer's bank can tell a pay run.
    """
    keyed = payments.select(
        "payer_bank",
        "payer_account",
        "payee_bank",
        "payee_account",
        payer=account_key("payer"),
        payee=account_key("payee"),
        time=col("timestamp").dt.epoch("us"),
        value=worth(parameters),
    )
    passes = min(MAX_PASSES, -(-rows // ROWS_PER_PASS))
    if passes <= 1:
        return _legs_of(keyed.collect(), parameters)
    share = col("payer") % passes
    return pl.concat(
        _legs_of(keyed.filter(share == index).collect(engine="streaming"), parameters) for index in range(passes)
    )
