"""Where each account of a bank's graph is at home, and which accounts the bank lists for each peer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from ringtrace.arrays import I64, U64, runs
from ringtrace.graph.local import LocalGraph
from ringtrace.psi.listing import fingerprints


@dataclass(frozen=True)
class Directory:
    """`listed[peer]` holds the accounts in legs between the bank and that peer, in order of fingerprint.

    Nothing else may be aligned: a wider list would answer "is this person your customer?".
    """

    prints: U64  # per account; zero for own accounts that no peer needs to know
    listed: Mapping[str, I64]

    @classmethod
    def of(cls, graph: LocalGraph, peers: Sequence[str]) -> Self:
        homes = graph.accounts["bank"].cast(pl.Enum(peers), strict=False).to_physical().cast(pl.Int8).fill_null(-1)
        payers, payees = graph.legs["payer"].to_numpy(), graph.legs["payee"].to_numpy()
        peer_of_leg = np.maximum(homes.to_numpy()[payers], homes.to_numpy()[payees])
        crossing = peer_of_leg >= 0
        accounts = np.concatenate([payers[crossing], payees[crossing]])

        needed = ~graph.own
        needed[accounts] = True
        prints = np.zeros((len(needed), 2), np.uint64)
        prints[needed] = fingerprints(graph.accounts.select("bank", "account").filter(needed))

        entries = pl.DataFrame(
            {"peer": np.tile(peer_of_leg[crossing], 2), "print": prints[accounts, 0], "account": accounts}
        )
        entries = entries.unique().sort("peer", "print")
        counts = np.bincount(entries["peer"].to_numpy(), minlength=len(peers))
        return cls(prints, dict(zip(peers, runs(entries["account"].to_numpy(), counts), strict=True)))
