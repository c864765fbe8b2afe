"""Turns payments into legs: bursts of money from one account to another that are no standing relationship."""

import numpy as np
import polars as pl
from polars import col

from ringtrace.arrays import F64, GOLDEN, I64, U32, array, group_rows, kernel, number_pairs
from ringtrace.errors import InputError
from ringtrace.model.parameters import Parameters

DAY = 86_400_000_000  # in microseconds, as all times in the graph are

# A relationship is a leg if one burst holds this share of its money. Counting money, not payments, means that a few
# token payments beforehand cannot pass a leg off as rent.
BURST_SHARE = 0.75

# A larger ledger is read in several passes, each over a share of the relationships.
ROWS_PER_PASS = 6_000_000


def account_key(side: str) -> pl.Expr:
    """A 64-bit stand-in for the payer's or payee's (bank, account), valid inside this process."""
    return col(f"{side}_account").hash(1) ^ col(f"{side}_bank").hash(2) * pl.lit(GOLDEN)


def worth(parameters: Parameters) -> pl.Expr:
    """The amount in the unit of the rate table, or as it stands if there is one currency and no table."""
    if not parameters.rates:
        return col("amount")
    return col("amount") * col("currency").replace_strict(parameters.rates, return_dtype=pl.Float64)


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
    offsets: I64, times: I64, values: F64, gap: int, span: int, floor: float, bounds: U32, totals: F64, ages: U32
) -> int:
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
            if best > 0 and best * (1 + 1e-9) >= max(floor, BURST_SHARE * total):
                bounds[count, 0], bounds[count, 1] = best_low, best_high
                totals[count] = best
                ages[count] = best_low - offsets[relationship]
                count += 1
            start = high
    return count


def _legs_of(batch: pl.DataFrame, parameters: Parameters) -> pl.DataFrame:
    times = array(batch["time"])
    by_time = None if batch["time"].is_sorted() else array(batch["time"].arg_sort())
    payers, payees = array(batch["payer"]), array(batch["payee"])
    relationships, firsts = number_pairs(payers, payees)
    order, offsets = group_rows(relationships if by_time is None else relationships[by_time], len(firsts))
    if by_time is not None:
        order = by_time[order]
    times = times[order]
    bounds, totals, ages = np.empty((len(order), 2), np.uint32), np.empty(len(order)), np.empty(len(order), np.uint32)
    gap, span = parameters.standing_days * DAY, parameters.leg_days * DAY
    values = batch["value"].to_numpy()[order]
    count = _bursts(offsets, times, values, gap, span, float(parameters.amount_floor), bounds, totals, ages)
    low, high = bounds[:count, 0], bounds[:count, 1]
    return (
        batch.drop("time", "value")[order[low]]
        .with_columns(first=times[low], last=times[high], value=totals[:count].copy(), new=ages[:count] == 0)
        .filter(col("payer") != col("payee"))
    )


def find_legs(payments: pl.LazyFrame, rows: int, parameters: Parameters) -> pl.DataFrame:
    """One row per leg: its accounts by name and key, `first` and `last` payment times, `value`, and `new`.

    Both banks of a leg hold all the payments between its two accounts, so both find the same legs.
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
    passes = -(-rows // ROWS_PER_PASS)
    if passes <= 1:
        return _legs_of(keyed.collect(), parameters)
    share = (col("payer") ^ col("payee") // 3) % passes
    return pl.concat(
        _legs_of(keyed.filter(share == index).collect(engine="streaming"), parameters) for index in range(passes)
    )
