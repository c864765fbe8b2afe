"""Builds a bank's cases from its parts of rings and the payments in its own ledger."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import Any

import polars as pl
from polars import col

from ringtrace.cases.score import Evidence, score
from ringtrace.errors import InputError
from ringtrace.graph.legs import DAY
from ringtrace.graph.local import LocalGraph
from ringtrace.model.case import Case, Reason, RingShape, Role
from ringtrace.model.payments import NAME_COLUMNS, PAYMENT_SCHEMA
from ringtrace.model.period import Period
from ringtrace.model.ring import RingParts

_ACCOUNTS = ["payer_bank", "payer_account", "payee_bank", "payee_account"]


def case_id(ids: int) -> str:
    return f"{ids:016x}"


def _legs(parts: RingParts, graph: LocalGraph) -> pl.DataFrame:
    return graph.legs[parts.legs["leg"]].with_columns(parts.legs["ids"], parts.legs["leg"])


def named_accounts(parts: RingParts, graph: LocalGraph) -> pl.DataFrame:
    """`ids`, `bank`, `account` and `role`, in the order in which money flows."""
    named = graph.names(parts.accounts["account"])
    return named.with_columns(parts.accounts.select("ids", "role")).sort(col("role").cast(pl.Enum(Role)), "account")


def scored(parts: RingParts, graph: LocalGraph) -> Iterator[tuple[int, RingShape, float, tuple[Reason, ...]]]:
    """Each case's id, shape, score and reasons."""
    legs = _legs(parts, graph).lazy()
    received = legs.group_by("ids", account="payee").agg(received=col("value").sum(), paid_at=col("first").min())
    sent = legs.group_by("ids", account="payer").agg(sent=col("value").sum(), paying_at=col("first").min())
    mules = (
        parts.accounts.lazy()
        .filter(col("role") == Role.INTERMEDIARY.value)
        .join(received, on=["ids", "account"])
        .join(sent, on=["ids", "account"])
        .group_by("ids")
        .agg(
            mules=pl.len(),
            passed_on=(col("sent") / col("received")).median(),
            paid_first=(col("paid_at") <= col("paying_at")).sum(),
        )
    )
    measures = legs.group_by("ids").agg(
        legs=pl.len(),
        new_legs=col("new").sum(),
        typical_value=col("value").median(),
        days=(col("last").max() - col("first").min()) / DAY,
    )
    rows = parts.shapes.lazy().join(measures, on="ids").join(mules, on="ids", how="left").fill_null(0)
    for row in rows.collect(engine="in-memory").iter_rows(named=True):
        ids, row["similarity"] = row.pop("ids"), row["similarity"] or None
        shape = RingShape(**{name: row.pop(name) for name in RingShape.model_fields})
        yield ids, shape, *score(shape, Evidence(**row), graph.parameters)


def _payments(parts: RingParts, graph: LocalGraph, payments: pl.LazyFrame) -> pl.DataFrame:
    legs = _legs(parts, graph)
    sides = (graph.names(legs[side]).select(pl.all().name.prefix(f"{side}_")) for side in ("payer", "payee"))
    names = [column for frame in sides for column in frame]
    legs = legs.select("ids", "leg", "first", "last", *names)
    near = payments.filter(col(name).is_in(legs[name].implode()) for name in ("payer_account", "payee_account"))
    found = (
        near.select(PAYMENT_SCHEMA.names())
        .cast(dict.fromkeys(NAME_COLUMNS, pl.String))
        .collect(engine="streaming")
        .join(legs, on=_ACCOUNTS)
        .filter(col("timestamp").dt.epoch("us").is_between("first", "last"))
    )
    if found["leg"].n_unique() < len(legs):
        raise InputError("the ledger changed during the run: a case's payments are no longer in it")
    return found.sort("timestamp", "transaction_id").select(
        "ids", col(PAYMENT_SCHEMA.names()).exclude("transaction_id"), col("transaction_id").cast(pl.String)
    )


def _by_case(frame: pl.DataFrame) -> dict[int, list[dict[str, Any]]]:
    grouped = defaultdict(list)
    for row in frame.iter_rows(named=True):
        grouped[row.pop("ids")].append(row)
    return grouped


def build_cases(
    parts: RingParts, graph: LocalGraph, payments: pl.LazyFrame, *,
    bank: str, members: Collection[str], run_id: str, period: Period,
) -> tuple[Case, ...]:  # fmt: skip
    """The bank's cases, the highest score first."""
    if parts.shapes.is_empty():
        return ()
    accounts = _by_case(named_accounts(parts, graph).drop("bank"))
    rows, partners = _by_case(_payments(parts, graph, payments)), _by_case(parts.partners)
    others = set(members) - {bank}
    cases = []
    for ids, shape, points, reasons in scored(parts, graph):
        banks = {partner["bank"] for partner in partners.get(ids, ())}
        for row in rows[ids]:
            # The shortest decimal that gives this float is the amount as the ledger wrote it.
            row["amount"] = Decimal(repr(row["amount"]))
            banks.update((row["payer_bank"], row["payee_bank"]))
        fields = {"accounts": accounts[ids], "payments": rows[ids], "peers": sorted(banks & others)}
        known = {"case_id": case_id(ids), "bank": bank, "run_id": run_id, "period": period}
        cases.append(Case.model_validate({**known, **fields, "score": points, "reasons": reasons, "shape": shape}))
    return tuple(sorted(cases, key=lambda case: (-case.score, case.payments[0].timestamp)))
