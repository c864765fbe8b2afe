"""Each stage of a run by itself, beside the libraries that do the same job."""

import os
from datetime import timedelta
from itertools import pairwise

import numpy as np
import polars as pl
from datasketch import MinHash
from timing import Rows, Size, Stopwatch

from ringtrace.crypto.identity import MemoryIdentity, card_for
from ringtrace.graph import Side, build_graph
from ringtrace.graph.hooks import discover
from ringtrace.graph.joins import chains
from ringtrace.graph.sets import build_sets
from ringtrace.model.parameters import Parameters
from ringtrace.model.period import Period
from ringtrace.protocol.blind_match import Matching, traces_of
from ringtrace.protocol.blind_screen import screen
from ringtrace.protocol.directory import Directory
from ringtrace.protocol.member_search import Screening, SetLimits, expected_queries
from ringtrace.protocol.messages import Done, Sketch
from ringtrace.protocol.pseudonyms import Pseudonyms
from ringtrace.psi.alignment import Answerer, Asker
from ringtrace.psi.engine import Engine, Keys
from ringtrace.psi.listing import Listing
from ringtrace.sketch.tokens import tokenize
from ringtrace.wire.envelope import Channel
from ringtrace_sim import simulate
from ringtrace_sim.baselines import Graph, sim_csgm
from ringtrace_sim.generator import Dirt, Economy, GeneratedLedger, bank_copies, generate

RULES = Parameters()
MINHASH_SETS = 20_000


def _stages(watch: Stopwatch, ledger: GeneratedLedger) -> None:
    """One holder of all the data does every bank's share."""
    with watch.timed("discovery: legs, links and sets"):
        graph = build_graph(ledger.payments.lazy(), ledger.members, ledger.economy.period, RULES)
        discovery = discover(graph)
        _, sets = (build_sets(discovery, side, ~discovery.busy) for side in Side)
    labels = np.frombuffer(os.urandom(8 * len(graph.own)), np.uint64)
    pseudonyms = Pseudonyms(discovery, labels, np.ones(len(labels), np.bool_), discovery.busy, os.urandom(32))

    offsets = sets.offsets[: MINHASH_SETS + 1]
    tags = labels[sets.element[: offsets[-1]]]
    with watch.timed("MinHash, 400 hashes", given=f"{len(offsets) - 1:,} sets"):
        tokenize(tags, offsets, Parameters(screen_rule="sim"), pseudonyms.group_key)
    items = [[tag.tobytes() for tag in tags[start:stop]] for start, stop in pairwise(offsets)]
    with watch.peer("datasketch"):
        MinHash.bulk(items, num_perm=2 * RULES.bands)

    queries = expected_queries(discovery)
    with watch.timed("sketching: sets, tokens and filters"):
        screening, sketch = Screening.begin(pseudonyms, queries, os.urandom(32), SetLimits())
    traces = traces_of({"bank": sketch})
    with watch.timed("matching: screen and confirm"):
        _, confirm = screening.confirm(screen({"bank": sketch}, queries, RULES)["bank"])
        Matching.begin({"bank": confirm}, traces._replace(links=traces.links.clear()), RULES)
    with watch.timed("tracing"):
        chains(*traces, RULES)

    identity = MemoryIdentity()
    cards, keys = {"bank": card_for("bank", identity)}, {"bank": identity.encryption_key}
    channel = Channel("bank", identity, identity, bytes(32), cards, keys)
    with watch.timed("envelope: seal and open", given=f"one of {len(sketch.encode()) / 2**20:.1f} MiB"):
        channel.open(channel.seal("bank", 1, sketch), "bank", 1, Sketch)
    with watch.timed("envelope: seal and open", given="1,000 of 1 KiB"):
        for _ in range(1000):
            channel.open(channel.seal("bank", 1, Done()), "bank", 1, Done)


def _listings(copies: dict[str, pl.DataFrame], period: Period, memories: list[bytes]) -> list[Listing]:
    """Of the first two banks."""
    listings, pair = [], list(copies)[:2]
    for bank, peer, memory in zip(pair, reversed(pair), memories, strict=True):
        directory = Directory.of(build_graph(copies[bank].lazy(), [bank], period, RULES), [peer])
        listings.append(Listing.of(directory.prints[directory.listed[peer]], memory))
    return listings


def _alignment(watch: Stopwatch, feature: str, listings: list[Listing]) -> list[bytes]:
    engines = [Engine(Keys(), b"pair") for _ in listings]
    with watch.timed(feature) as row:
        asker, answerer = Asker.begin(engines[0], listings[0], bytes(32)), Answerer(engines[1], listings[1], bytes(32))
        while True:
            answerer, answer = answerer.hear(asker.query())
            if not isinstance(agreement := asker.hear(answer), Asker):
                break
            asker = agreement
        theirs = answerer.conclude(*asker.findings(agreement))
        row["input"] = f"one pair's {len(listings[0]):,} accounts, {1 - agreement.shared.mean():.1%} unmatched"
    items = [listing.items(np.ones(len(listing), np.bool_)) for listing in listings]
    with watch.peer("plain openmined-psi"):
        question = engines[0].ask(items[0])
        plain = engines[0].shared(
            question, *engines[1].answer(items[1], question.request, len(items[0])), len(items[1])
        )
    if (plain != agreement.shared).any():
        raise RuntimeError("the two intersections differ")
    return [listings[0].memory(bytes(32), agreement.shared), listings[1].memory(bytes(32), theirs.shared)]


def measure(size: Size, seed: int) -> Rows:
    count = 200_000 if size == "small" else 5_000_000
    simulate(generate(Economy(accounts=2000, payments=20_000)).payments)  # loads the kernels
    ledger = generate(Economy(banks=8, accounts=count // 10, payments=count, seed=seed))
    watch, outside = Stopwatch(f"{count:,} payments, 8 banks"), ledger.non_members
    with watch.timed("simulate"):
        simulate(ledger.payments, non_members=outside)
    with watch.peer("Sim-CSGM as printed, no cryptography"):
        sim_csgm(Graph.of(ledger.payments, non_members=outside))
    _stages(watch, ledger)

    copies, last = (
        bank_copies(ledger.payments, Dirt(mistyped=0.01), non_members=outside),
        ledger.economy.period.last_day,
    )
    days = [Period(first_day=last - timedelta(60 + ago), last_day=last - timedelta(ago)) for ago in (1, 0)]
    memories = _alignment(watch, "PSI, 1% mistyped, first run", _listings(copies, days[0], [b"", b""]))
    _alignment(watch, "PSI, 1% mistyped, next day", _listings(copies, days[1], memories))
    return watch.rows
