"""The keyed tags that stand for accounts and legs at the coordinator, and a bank's findings in their terms."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ringtrace.arrays import I64, U32, U64, Flags, array
from ringtrace.crypto.prf import Prf
from ringtrace.graph.hooks import Discovery
from ringtrace.graph.local import Side
from ringtrace.graph.routine import find_routine_payers
from ringtrace.graph.sets import Sets, in_windows


@dataclass(frozen=True)
class Pseudonyms:
    """A tag needs both the account's label and the group key, and the coordinator has neither."""

    discovery: Discovery
    labels: U64  # per account
    known: Flags  # per account: whether it has a label; not so where its bank does not list it
    busy: Flags
    group_key: bytes

    @property
    def usable(self) -> Flags:
        """The accounts that may be elements of a set."""
        return self.known & ~self.busy & ~self.discovery.excluded

    def elements(self, accounts: U32, windows: I64) -> U64:
        return Prf(self.group_key, "element")(self.labels[accounts], windows)

    def ends(self, accounts: U32, windows: I64) -> U64:
        return Prf(self.group_key, "end")(self.labels[accounts], windows)

    def lasting_legs(self, legs: NDArray[Any]) -> U64:
        """The same in every window, so sent only for legs that are already known to lie in a ring."""
        payers, payees = (self.discovery.graph.of_legs(end, legs) for end in ("payer", "payee"))
        return Prf(self.group_key, "lasting leg")(self.labels[payers], self.labels[payees])

    def legs(self, legs: NDArray[Any], windows: I64) -> U64:
        return Prf(self.group_key, "leg")(self.lasting_legs(legs), windows)

    def tagged_paths(self, sets: Sets, side: Side, chosen: U32) -> pl.DataFrame:
        """The chosen sets as `joins.overlaps` reads them, and each path's `legs`, which stay in the bank."""
        routes = sets.routes(chosen)
        legs = self.discovery.paths[side].gather(routes["path"])
        windows = array(routes["window"])
        return pl.DataFrame(
            {
                "gathers": np.full(len(routes), side is Side.GATHER),
                "set": routes["set"],
                "owner": self.ends(array(routes["owner"]), windows),
                "element": self.elements(array(routes["element"]), windows),
                "leg": self.legs(array(legs.list.first()), windows),
                "hops": (legs.list.len() - 1).cast(pl.UInt8),
                "legs": legs,
            }
        )

    def routine_payers(self) -> U64:
        """Own routine payers as ends, in the order of their tags."""
        found = find_routine_payers(self.discovery.graph)
        found = found.filter(~self.discovery.excluded[array(found["payer"])])
        return np.sort(self.ends(array(found["payer"]), array(found["window"])))

    def tagged_links(self) -> pl.DataFrame:
        """Each link in each window that holds it, as `joins.chains` reads them, and its `legs`."""
        graph, links = self.discovery.graph, self.discovery.links
        into, out = array(links["leg_in"]), array(links["leg_out"])
        payers, payees = graph.of_legs("payer", into), graph.of_legs("payee", out)
        kept = np.flatnonzero(self.known[payers] & self.known[payees] & graph.parameters.trace)
        slots = graph.of_legs("slot", into[kept]), graph.of_legs("slot", out[kept])
        rows, windows = in_windows(np.minimum(*slots), np.maximum(*slots))
        rows = kept[rows]
        tagged = {
            "leg_in": self.legs(into[rows], windows),
            "leg_out": self.legs(out[rows], windows),
            "payer": self.ends(payers[rows], windows),
            "payee": self.ends(payees[rows], windows),
            "legs": pl.Series(np.stack([into[rows], out[rows]], axis=1)).arr.to_list(),
        }
        # In the order of the tags, a link's position says nothing of its account or time.
        return pl.DataFrame(tagged).sort("leg_in", "leg_out")
