"""A member's side of the screen, trace and confirm rounds."""

from dataclasses import dataclass
from math import comb
from typing import Self

import numpy as np
import polars as pl
from polars import col

from ringtrace.arrays import U32, U64, array, columns, offsets_of
from ringtrace.crypto.prf import Prf
from ringtrace.errors import PolicyError
from ringtrace.graph.hooks import Discovery
from ringtrace.graph.local import Side
from ringtrace.graph.sets import Sets, build_sets
from ringtrace.protocol.messages import Confirm, Findings, Hits, LegTags, Sketch
from ringtrace.protocol.pseudonyms import Pseudonyms
from ringtrace.sketch.bloom import BloomFilter, hashes_for
from ringtrace.sketch.tokens import Tokens, sets_of, tokenize
from ringtrace.wire.codec import require
from ringtrace.wire.limits import MAX_SETS


@dataclass(frozen=True)
class SetLimits:
    """The bank's own limits on the sets that it sends, and on those that any one bank's data may open."""

    in_all: int = MAX_SETS
    per_peer: int = MAX_SETS


def expected_queries(discovery: Discovery) -> int:
    """The tokens that the member would send if all its paths lay in the same two windows, as a power of two."""
    graph, rules = discovery.graph, discovery.graph.parameters
    sizes = np.bincount(graph.of_legs("payer", discovery.paths[Side.SCATTER].list.first()))
    return (
        1 << (2 * int(np.minimum(sizes * (sizes - 1) // 2, comb(rules.small_set, 2) + rules.bands).sum())).bit_length()
    )


def _tokens(pseudonyms: Pseudonyms, sets: Sets, order: U32, *, hide_order: bool) -> Tokens:
    sizes = sets.sizes[order]
    offsets = offsets_of(sizes)
    entries = np.repeat(sets.offsets[order] - offsets[:-1], sizes) + np.arange(offsets[-1])
    tags = pseudonyms.elements(sets.element[entries], np.repeat(sets.window[order], sizes))
    return tokenize(tags, offsets, pseudonyms.discovery.graph.parameters, pseudonyms.group_key, hide_order=hide_order)


@dataclass(frozen=True)
class Found:
    """The member's findings, in the coordinator's order: their `legs`, and whether the chain's ends lie in them."""

    pseudonyms: Pseudonyms
    findings: pl.DataFrame  # `legs`, `opens` (the first leg's payer is an end), `closes` (the last leg's payee is)


@dataclass(frozen=True)
class Confirming:
    pseudonyms: Pseudonyms
    paths: pl.DataFrame  # `legs` and `gathers` for each row of `Confirm`
    links: pl.Series
    warnings: tuple[str, ...]

    def tag(self, message: Findings) -> tuple[Found, LegTags]:
        require((message.paths < len(self.paths)).all(), "it names a path that was not sent")
        require((message.links < len(self.links)).all(), "it names a link that was not sent")
        in_flow_order = pl.when("gathers").then(col("legs").list.reverse()).otherwise("legs")
        paths = self.paths[message.paths].select(legs=in_flow_order, opens=~col("gathers"), closes="gathers")
        links = pl.DataFrame(
            {"legs": self.links.gather(message.links), "opens": message.opens, "closes": message.closes}
        )
        findings = pl.concat([paths, links])
        tags = self.pseudonyms.lasting_legs(array(findings["legs"].explode(empty_as_null=False)))
        return Found(self.pseudonyms, findings), LegTags(tags, array(findings["legs"].list.len()))


@dataclass(frozen=True)
class Screening:
    pseudonyms: Pseudonyms
    sets: dict[Side, Sets]
    handles: U32  # the scatter set behind each handle
    gather_tokens: U64
    gather_counts: U32
    links: pl.Series  # the legs of each link that was sent
    shuffle: Prf
    limits: SetLimits

    @classmethod
    def begin(cls, pseudonyms: Pseudonyms, queries: int, secret: bytes, limits: SetLimits) -> tuple[Self, Sketch]:
        discovery, rules = pseudonyms.discovery, pseudonyms.discovery.graph.parameters
        sets = {side: build_sets(discovery, side, pseudonyms.usable) for side in Side}
        if sum(map(len, sets.values())) > limits.in_all:
            raise PolicyError(f"the run would send more sets than the policy's limit of {limits.in_all:,}")
        shuffle = Prf(secret, "order")
        handles = np.argsort(shuffle(np.arange(len(sets[Side.SCATTER])))).astype(np.uint32)
        scatter = _tokens(pseudonyms, sets[Side.SCATTER], handles, hide_order=True)
        in_order = np.arange(len(sets[Side.GATHER]), dtype=np.uint32)
        gather = _tokens(pseudonyms, sets[Side.GATHER], in_order, hide_order=False)
        complete = np.repeat(gather.complete, gather.counts)
        hashes = hashes_for(queries, rules.false_hits)
        links = pseudonyms.tagged_links()
        sketch = Sketch(
            max_sets_per_peer=limits.per_peer,
            tokens=scatter.values,
            weights=scatter.weights if rules.screen_rule == "sim" else np.zeros(0, np.uint8),
            token_counts=scatter.counts,
            complete=scatter.complete,
            complete_filter=BloomFilter.of(gather.values[complete], hashes).bits.tobytes(),
            sampled_filter=BloomFilter.of(gather.values[~complete], hashes).bits.tobytes(),
            **columns(links, "leg_in", "leg_out", "payer", "payee"),
            routine_payers=pseudonyms.routine_payers(),
        )
        return cls(pseudonyms, sets, handles, gather.values, gather.counts, links["legs"], shuffle, limits), sketch

    def _opened(self, hits: Hits) -> pl.DataFrame:
        """The own sets that the hits point to: `bank` (as the coordinator groups them), `gathers` and `set`."""
        require((hits.handles < len(self.handles)).all(), "it names a set that was not sent")
        banks = np.arange(len(hits.handle_counts))
        scatter = pl.DataFrame({"bank": np.repeat(banks, hits.handle_counts), "set": self.handles[hits.handles]})
        tokens = pl.DataFrame({"bank": np.repeat(banks, hits.token_counts), "token": hits.tokens})
        held = np.flatnonzero(pl.Series(self.gather_tokens).is_in(tokens["token"].implode()).to_numpy())
        own = pl.DataFrame(
            {"token": self.gather_tokens[held], "set": sets_of(held, self.gather_counts).astype(np.uint32)}
        )
        gather = tokens.unique().join(own, on="token").select("bank", "set", gathers=True)
        return pl.concat([scatter.with_columns(gathers=False), gather]).unique()

    def confirm(self, hits: Hits) -> tuple[Confirming, Confirm]:
        opened = self._opened(hits)
        allowed = opened.filter(pl.len().over("bank") <= self.limits.per_peer)
        warnings: tuple[str, ...] = ()
        if hits.withheld or len(allowed) < len(opened):
            warnings = (
                "this bank's sets matched another's more often than max_sets_per_peer allows at one of the two, which "
                "may be probing. Those sets were not confirmed, so any rings among them were missed",
            )
        paths = pl.concat(
            self.pseudonyms.tagged_paths(
                self.sets[side], side, array(allowed.filter(col("gathers") == (side is Side.GATHER))["set"])
            )
            for side in Side
        )
        # Sets are numbered afresh and rows follow their tags, so that no order tells of accounts or times.
        secret_order = pl.Series(self.shuffle(paths["set"].to_numpy(), paths["gathers"].to_numpy() + 1))
        paths = paths.with_columns(set=secret_order.rank("dense")).sort("set", "element", "leg")
        message = Confirm(**columns(paths, "gathers", "set", "owner", "element", "leg", "hops"))
        return Confirming(self.pseudonyms, paths.select("legs", "gathers"), self.links, warnings), message
