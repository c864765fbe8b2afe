"""The coordinator's side of the confirm, trace and case rounds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from polars import col

from ringtrace.arrays import array, columns, offsets_of
from ringtrace.errors import PeerError
from ringtrace.graph.rings import components, find_rings
from ringtrace.model.parameters import Parameters
from ringtrace.protocol.messages import CASE_COLUMNS, Cases, Confirm, Findings, LegTags, Sketch
from ringtrace.wire.codec import Message


def stack(messages: Mapping[str, Message], *names: str) -> pl.DataFrame:
    """All banks' rows in one frame, with `row` overall, the `bank`'s position, and the `place` in its own message."""
    counts = np.array([len(getattr(message, names[0])) for message in messages.values()])
    frame = pl.DataFrame({name: np.concatenate([getattr(item, name) for item in messages.values()]) for name in names})
    return frame.with_row_index("row").with_columns(
        bank=np.repeat(np.arange(len(counts), dtype=np.uint8), counts),
        place=(np.arange(len(frame)) - np.repeat(offsets_of(counts)[:-1], counts)).astype(np.uint32),
    )


class Traces(NamedTuple):
    """What the coordinator keeps of the sketches until the sets are confirmed."""

    links: pl.DataFrame
    routine_payers: pl.Series


def traces_of(sketches: Mapping[str, Sketch]) -> Traces:
    routine_payers = np.concatenate([sketch.routine_payers for sketch in sketches.values()])
    return Traces(stack(sketches, "leg_in", "leg_out", "payer", "payee"), pl.Series(routine_payers))


def _by_bank(frame: pl.DataFrame, count: int) -> list[dict[str, np.ndarray]]:
    """`frame` is sorted by bank."""
    bounds, values = np.searchsorted(frame["bank"].to_numpy(), np.arange(count + 1)), columns(frame, *frame.columns)
    return [{name: column[start:stop] for name, column in values.items()} for start, stop in pairwise(bounds)]


@dataclass(frozen=True)
class Matching:
    findings: pl.DataFrame  # `bank` and `ring`, in the order in which the banks were told of them
    partners: pl.DataFrame  # `bank`, `ring`, and the `partner` bank at the other end of an overlap
    shapes: pl.DataFrame

    @classmethod
    def begin(
        cls, confirms: Mapping[str, Confirm], traces: Traces, rules: Parameters
    ) -> tuple[Self, dict[str, Findings]]:
        links, routine_payers = traces
        paths = stack(confirms, "gathers", "set", "owner", "element", "leg", "hops")
        paths = paths.with_columns(set=col("set").cast(pl.UInt64) * 256 + col("bank"))
        rings = find_rings(paths.filter(~col("gathers")), paths.filter("gathers"), links, routine_payers, rules)

        sides = [("scatter_row", "gather_row"), ("gather_row", "scatter_row")]
        routes = pl.concat(rings.overlaps.select("ring", row=own, other=other) for own, other in sides)
        routes = routes.select(
            "ring",
            is_link=False,
            bank=paths["bank"].gather(routes["row"]),
            place=paths["place"].gather(routes["row"]),
            partner=paths["bank"].gather(routes["other"]),
        )
        steps = rings.chains.select(
            "ring",
            is_link=True,
            bank=links["bank"].gather(rings.chains["row"]),
            place=links["place"].gather(rings.chains["row"]),
            opens=col("layer") == 1,
            closes="closes",
        )
        findings = (
            pl.concat([routes.drop("partner").with_columns(opens=False, closes=False), steps])
            .group_by("bank", "is_link", "place")
            .agg(col("ring").first(), col("opens", "closes").any())
            .sort("bank", "is_link", "place")
        )
        messages = {}
        for bank, own in zip(confirms, _by_bank(findings, len(confirms)), strict=True):
            linked = own["is_link"]
            messages[bank] = Findings(
                own["place"][~linked], own["place"][linked], own["opens"][linked], own["closes"][linked]
            )
        partners = routes.filter(col("bank") != col("partner")).select("bank", "ring", "partner").unique()
        return cls(findings.select("bank", "ring"), partners, rings.shapes), messages

    def merge(self, tags: Mapping[str, LegTags], random: Callable[[int], bytes]) -> tuple[int, dict[str, Cases]]:
        """Rings that share a leg, in whichever windows, are one case. Returns the count and each bank's cases."""
        counts = np.bincount(self.findings["bank"].to_numpy(), minlength=len(tags))
        for (bank, message), count in zip(tags.items(), counts, strict=True):
            if len(message.tag_counts) != count:
                raise PeerError(bank, "its LegTags do not fit its findings")
        rings = np.repeat(
            array(self.findings["ring"]), np.concatenate([message.tag_counts for message in tags.values()])
        )
        keys = np.concatenate([message.tags for message in tags.values()])
        roots = components(rings, keys, int(rings.max(initial=0)) + 1)
        ids = np.frombuffer(random(8 * len(roots)), np.uint64)[roots]

        def with_ids(frame: pl.DataFrame) -> pl.DataFrame:
            return frame.with_columns(ids=ids[array(frame["ring"])]).drop("ring")

        table = columns(with_ids(self.shapes).group_by("ids").max().fill_null(0).sort("ids"), *CASE_COLUMNS)
        findings = _by_bank(with_ids(self.findings), len(tags))
        partners = _by_bank(with_ids(self.partners).unique().sort("bank", "ids", "partner"), len(tags))
        messages = {}
        for bank, own, others in zip(tags, findings, partners, strict=True):
            held, case_of_finding = np.unique(own["ids"], return_inverse=True)
            rows = np.searchsorted(table["ids"], held)
            messages[bank] = Cases(
                **{name: column[rows] for name, column in table.items()},
                case_of_finding=case_of_finding.astype(np.uint32),
                partner_case=np.searchsorted(held, others["ids"]).astype(np.uint32),
                partner=others["partner"],
            )
        return len(table["ids"]), messages
