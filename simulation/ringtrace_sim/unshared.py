"""The same rule with no consortium: on one bank's data, or on all the data in one place."""

import os
from collections.abc import Collection

import numpy as np
import polars as pl

from ringtrace.cases.build import case_id, named_accounts, scored
from ringtrace.graph import build_graph
from ringtrace.graph.hooks import discover
from ringtrace.model.parameters import Parameters
from ringtrace.protocol.blind_match import Matching, traces_of
from ringtrace.protocol.blind_screen import screen
from ringtrace.protocol.member_cases import Notifying
from ringtrace.protocol.member_search import Screening, SetLimits, expected_queries
from ringtrace.protocol.pseudonyms import Pseudonyms
from ringtrace_sim.holdings import members_of, period_of

_HOLDER = "holder"


def _alerts(payments: pl.LazyFrame, banks: Collection[str], rules: Parameters) -> pl.DataFrame:
    """One holder plays a member and the coordinator, with no alignment and no envelopes."""
    graph = build_graph(payments, banks, period_of([payments]), rules)
    discovery, count = discover(graph), len(graph.own)
    labels, known = np.arange(count, dtype=np.uint64), np.ones(count, np.bool_)
    pseudonyms, queries = (
        Pseudonyms(discovery, labels, known, discovery.busy, os.urandom(32)),
        expected_queries(discovery),
    )

    screening, sketch = Screening.begin(pseudonyms, queries, os.urandom(32), SetLimits())
    confirming, confirm = screening.confirm(screen({_HOLDER: sketch}, queries, rules)[_HOLDER])
    matching, findings = Matching.begin({_HOLDER: confirm}, traces_of({_HOLDER: sketch}), rules)
    found, tags = confirming.tag(findings[_HOLDER])
    _, cases = matching.merge({_HOLDER: tags}, os.urandom)
    parts = Notifying.begin(found, cases[_HOLDER], _HOLDER, [_HOLDER])[0].close({})

    rows = [(ids, case_id(ids), points) for ids, _, points, _ in scored(parts, graph)]
    scores = pl.DataFrame(rows, schema={"ids": pl.UInt64, "case_id": pl.String, "score": pl.Float64}, orient="row")
    return named_accounts(parts, graph).join(scores, on="ids").select("bank", "case_id", "account", "role", "score")


def alone(payments: pl.DataFrame, bank: str, parameters: Parameters | None = None) -> pl.DataFrame:
    """The alerts that `bank` gets from its own payments. `payments` is in the standard layout."""
    own = payments.lazy().filter((pl.col("payer_bank") == bank) | (pl.col("payee_bank") == bank))
    return _alerts(own.collect().lazy(), [bank], parameters or Parameters())


def pooled(
    payments: pl.DataFrame, non_members: Collection[str] = (), parameters: Parameters | None = None
) -> pl.DataFrame:
    """The alerts that the members would get by putting their ledgers together, with no privacy."""
    return _alerts(payments.lazy(), members_of(payments, non_members), parameters or Parameters())
