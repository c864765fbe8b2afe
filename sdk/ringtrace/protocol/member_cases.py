"""A member's side of the last two rounds: tell the bank at the other end of each leg, and check what it says."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from polars import col

from ringtrace.arrays import array, columns
from ringtrace.errors import PeerError
from ringtrace.graph.legs import DAY
from ringtrace.model.case import Role
from ringtrace.model.charter import COORDINATOR
from ringtrace.model.ring import RingParts
from ringtrace.protocol.member_search import Found
from ringtrace.protocol.messages import CASE_COLUMNS, Cases, Notice
from ringtrace.protocol.pseudonyms import Pseudonyms
from ringtrace.wire.codec import require

_NOTICE_COLUMNS = ("sender_label", "recipient_label", "recipient_pays", "recipient_is_end", "day")


def _leg_ends(found: Found, cases: Cases) -> pl.DataFrame:
    """Both ends of each leg in a finding: `ids`, `leg`, `account`, `other`, whether it `pays`, and if it `is_end`."""
    graph, position = found.pseudonyms.discovery.graph, col("position")
    legs = (
        found.findings.with_columns(ids=cases.ids[cases.case_of_finding], length=col("legs").list.len())
        .with_columns(position=pl.int_ranges("length"))
        .explode("legs", "position")
        .select(
            "ids",
            leg="legs",
            opens=col("opens") & (position == 0),
            closes=col("closes") & (position == col("length") - 1),
        )
        .unique()
    )
    payers, payees = (pl.Series(graph.of_legs(end, legs["leg"])) for end in ("payer", "payee"))
    return pl.concat(
        [
            legs.select("ids", "leg", account=payers, other=payees, pays=True, is_end="opens"),
            legs.select("ids", "leg", account=payees, other=payers, pays=False, is_end="closes"),
        ]
    )


def _notices(pseudonyms: Pseudonyms, claims: pl.DataFrame, cases: Cases, peers: Sequence[str]) -> dict[str, Notice]:
    graph, accounts = pseudonyms.discovery.graph, array(claims["account"])
    rows = claims.select(
        "case",
        bank=graph.names(accounts)["bank"],
        sender_label=pseudonyms.labels[array(claims["other"])],
        recipient_label=pseudonyms.labels[accounts],
        recipient_pays="pays",
        recipient_is_end="is_end",
        day=graph.of_legs("first", claims["leg"]) // DAY,
    ).sort("recipient_label", "sender_label")
    banks, values = rows["bank"].to_numpy(), columns(rows, "case", *_NOTICE_COLUMNS)
    notices = {}
    for peer in peers:
        own = banks == peer
        named, case = np.unique(values["case"][own], return_inverse=True)
        table = {name: getattr(cases, name)[named] for name in CASE_COLUMNS}
        notices[peer] = Notice(
            **table, case=case.astype(np.uint32), **{name: values[name][own] for name in _NOTICE_COLUMNS}
        )
    return notices


def _joined(notices: Mapping[str, Notice], *names: str) -> dict[str, np.ndarray]:
    return {name: np.concatenate([getattr(notice, name) for notice in notices.values()]) for name in names}


@dataclass(frozen=True)
class Notifying:
    pseudonyms: Pseudonyms
    shapes: pl.DataFrame
    claims: pl.DataFrame  # about own accounts: `ids`, `leg`, `account`, `pays`, `is_end`
    partners: pl.DataFrame

    @classmethod
    def begin(cls, found: Found, cases: Cases, bank: str, roster: Sequence[str]) -> tuple[Self, dict[str, Notice]]:
        require(len(cases.case_of_finding) == len(found.findings), "it does not fit the findings")
        require((cases.partner < len(roster)).all(), "it names a bank that is not in the run")
        shapes = cases.table()
        require(shapes["ids"].is_unique().all(), "it repeats a case")
        claims = _leg_ends(found, cases)
        own = pl.Series(found.pseudonyms.discovery.graph.own[array(claims["account"])])
        told = claims.filter(~own).join(shapes.select("ids").with_row_index("case"), on="ids")
        partners = pl.DataFrame(
            {"ids": cases.ids[cases.partner_case], "bank": pl.Series(roster, dtype=pl.String).gather(cases.partner)}
        )
        notices = _notices(found.pseudonyms, told, cases, [name for name in roster if name != bank])
        return cls(found.pseudonyms, shapes, claims.filter(own).drop("other"), partners), notices

    def _resolve(self, notices: Mapping[str, Notice]) -> pl.DataFrame:
        """Peers' claims in terms of the graph. A claim gets a `leg` only if this bank's own ledger has that leg."""
        graph, labels = self.pseudonyms.discovery.graph, self.pseudonyms.labels
        told = pl.DataFrame(
            {
                "ids": np.concatenate([notice.ids[notice.case] for notice in notices.values()]),
                "sender": pl.Series(list(notices)).gather(
                    np.repeat(np.arange(len(notices)), [len(notice.case) for notice in notices.values()])
                ),
                **_joined(notices, *_NOTICE_COLUMNS),
            }
        ).rename({"recipient_pays": "pays", "recipient_is_end": "is_end"})
        mentioned = pl.Series(labels).is_in(told["recipient_label"].implode()).to_numpy() & graph.own
        own = np.flatnonzero(mentioned).astype(np.uint32)
        told = told.join(pl.DataFrame({"account": own, "recipient_label": labels[own]}), on="recipient_label")

        candidates = []
        for near, far in (("payer", "payee"), ("payee", "payer")):
            legs = np.flatnonzero(mentioned[graph.legs[near].to_numpy()]).astype(np.uint32)
            others = graph.of_legs(far, legs)
            found = {
                "leg": legs,
                "account": graph.of_legs(near, legs),
                "pays": np.full(len(legs), near == "payer"),
                "sender": graph.names(others)["bank"],
                "sender_label": labels[others],
                "own_day": graph.of_legs("first", legs) // DAY,
            }
            candidates.append(pl.DataFrame(found))
        # The two banks' clocks and ledgers may differ a little, so the leg need not start on the very same day.
        near_enough = (col("day") - col("own_day")).abs() <= graph.parameters.leg_days
        return told.join(pl.concat(candidates), on=["account", "pays", "sender", "sender_label"], how="left").select(
            "ids", pl.when(near_enough).then("leg").alias("leg"), "account", "pays", "is_end"
        )

    def close(self, notices: Mapping[str, Notice]) -> RingParts:
        shapes, claims = self.shapes, self.claims
        if any(len(notice.case) for notice in notices.values()):
            shapes = pl.concat([shapes, pl.DataFrame(_joined(notices, *CASE_COLUMNS))]).unique()
            claims = pl.concat([claims, self._resolve(notices)])
        accounts = claims.group_by("ids", "account").agg(
            mule=(~col("is_end")).any(), pays=col("pays").any(), paid=(~col("pays")).any(), seen=col("leg").count() > 0
        )
        legs = claims.select("ids", "leg").drop_nulls().unique()
        one_sided = accounts.filter("mule", ~(col("pays") & col("paid")))
        if len(one_sided) or shapes["ids"].is_duplicated().any() or legs["leg"].is_duplicated().any():
            raise PeerError(COORDINATOR, "members were shown different results, or one of them reports a false case")
        role = (
            pl.when("mule")
            .then(pl.lit(Role.INTERMEDIARY.value))
            .when("pays")
            .then(pl.lit(Role.SOURCE.value))
            .otherwise(pl.lit(Role.DESTINATION.value))
        )
        accounts = accounts.filter("seen").select("ids", "account", role=role)
        return RingParts(shapes.join(accounts, on="ids", how="semi"), accounts, legs, self.partners)
