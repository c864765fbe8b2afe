"""Rings planted among a user's own payments, to measure recall against real traffic."""

from collections.abc import Collection, Sequence
from datetime import timedelta

import numpy as np
import polars as pl

from ringtrace.errors import InputError
from ringtrace.model.payments import PAYMENT_SCHEMA
from ringtrace_sim.generator.economy import Rings, spread
from ringtrace_sim.generator.flows import DAY
from ringtrace_sim.generator.rings import Recruiter, draw_rings

_BUSY_QUANTILE = 0.97


def plant(
    payments: pl.DataFrame, rings: int | Sequence[Rings], *, non_members: Collection[str] = (), seed: int = 0
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the ledger with rings added among its own accounts, and their labels.

    The rings use the ledger's commonest currency, and whole days if the ledger has no times of day.
    """
    if payments.is_empty():
        raise InputError("the ledger has no payments to plant rings among")
    payments = payments.select(pl.col(name).cast(dtype) for name, dtype in PAYMENT_SCHEMA.items())
    sides = (payments.select(bank=f"{side}_bank", account=f"{side}_account") for side in ("payer", "payee"))
    accounts = pl.concat(sides).group_by("bank", "account").len().sort("bank", "account")
    banks = sorted(accounts["bank"].unique(), key=lambda bank: (bank in non_members, bank))
    if unknown := sorted(set(non_members) - set(banks)):
        raise InputError(f"the non-member {unknown[0]!r} is not a bank of the ledger")

    rng = np.random.default_rng([seed, 2])
    by_traffic = np.argsort(accounts["len"].to_numpy(), kind="stable")
    quiet, busy = np.split(by_traffic, [int(len(by_traffic) * _BUSY_QUANTILE)])
    bank = accounts["bank"].cast(pl.Enum(banks)).to_physical().to_numpy()
    recruiter = Recruiter(rng, banks, len(banks) - len(set(non_members)), bank, quiet, busy)

    time = pl.col("timestamp")
    first, last, whole_days, currency = payments.select(
        first=time.min(),
        last=time.max(),
        whole_days=(time == time.dt.truncate("1d")).all(),
        currency=pl.col("currency").mode().min(),
    ).row(0)
    days = (last - first) / timedelta(days=1) + whole_days
    if not 0.01 <= days <= 20_000:
        raise InputError(f"the ledger runs from {first} to {last}: rings need between 15 minutes and 50 years")
    flows, members = draw_rings(spread(rings) if isinstance(rings, int) else rings, recruiter, days, rng)

    # Ids continue from any rings planted before, so that they stay unique.
    earlier = payments["transaction_id"].str.extract(r"^planted-(\d{1,15})$").cast(pl.Int64).to_numpy()
    first_id = int(np.nanmax(earlier, initial=0)) + 1
    second = flows.second // DAY * DAY if whole_days else flows.second
    payer, payee = accounts[flows.payer], accounts[flows.payee]
    planted = pl.DataFrame(
        [
            [f"planted-{first_id + row}" for row in range(len(flows))],
            np.datetime64(first, "us") + second.astype("timedelta64[s]"),
            payer["bank"],
            payer["account"],
            payee["bank"],
            payee["account"],
            np.maximum(flows.amount, 0.01).round(2),
            [currency] * len(flows),
        ],
        PAYMENT_SCHEMA,
        orient="col",
    )
    labels = (
        accounts[members["index"]]
        .select("bank", "account")
        .with_columns(*members.drop("index"), scored=~pl.col("bank").is_in(list(non_members)))
    )
    return pl.concat([payments, planted]).sort("timestamp", maintain_order=True), labels
