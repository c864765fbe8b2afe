"""The building blocks, each against an answer that is plainly right."""

from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from consortium import Stepper
from ringtrace.arrays import number_pairs, offsets_of, runs
from ringtrace.crypto.prf import Prf, digest
from ringtrace.errors import PeerError
from ringtrace.graph.rings import components
from ringtrace.model.parameters import Parameters
from ringtrace.protocol import messages
from ringtrace.psi import alignment
from ringtrace.psi.alignment import Answerer, Asker
from ringtrace.psi.engine import Engine, Keys
from ringtrace.psi.listing import Listing
from ringtrace.sketch.bloom import BloomFilter, hashes_for
from ringtrace.sketch.tokens import tokenize
from ringtrace.wire.codec import MalformedError, Message, join_parts, padded_size
from ringtrace.wire.envelope import pack, unpack

KINDS = [
    kind
    for module in (messages, alignment)
    for kind in vars(module).values()
    if isinstance(kind, type) and issubclass(kind, Message)
]


def random_words(count, seed):
    return np.random.default_rng(seed).integers(0, 2**64, count, dtype=np.uint64)


def test_keys_and_digests_are_pinned():
    vector = [9880850270715072628, 10696292476942011149]
    assert digest("run", b"a", b"bc").hex() == "1b303d97e4ee551d11923eb1f006a2bf2f4ee05e457f83a4f9e7905809911b50"
    assert digest("run", b"ab", b"c") != digest("run", b"a", b"bc")
    assert Prf(bytes(32), "element")(np.array([1, 2]), 3).tolist() == vector
    assert Prf(bytes(32), "end")(np.array([1, 2]), 3).tolist() != vector


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3))))
def test_pairs_are_numbered_in_order_of_appearance(pairs):
    numbers, firsts = number_pairs(*np.array(pairs, np.uint64).reshape(-1, 2).T.copy())
    distinct = list(dict.fromkeys(pairs))
    assert numbers.tolist() == [distinct.index(pair) for pair in pairs]
    assert firsts.tolist() == [pairs.index(pair) for pair in distinct]


@given(st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), max_size=40))
def test_components_match_a_flood_fill(rows):
    expected = list(range(20))
    for _ in range(20):
        for node, key in rows:
            expected[node] = min(expected[other] for other, same in rows if same == key)
    nodes, keys = np.array(rows, np.uint64).reshape(-1, 2).T.copy()
    assert components(nodes.astype(np.uint32), keys, 20).tolist() == expected


@pytest.mark.parametrize("count", [0, 10, 50_000])
def test_a_filter_holds_its_tokens_and_errs_no_more_than_it_was_sized_for(count):
    held, absent = random_words(count, 1), random_words(1_000_000, 2)
    bloom = BloomFilter.of(held, hashes_for(10_000, false_hits=1))
    assert bloom.is_sound
    assert len(bloom.positions_in(held)) == count
    assert len(bloom.positions_in(absent)) <= 100


@pytest.mark.parametrize("shared", [1, 20, 40, 80])
def test_bands_agree_as_often_as_the_square_of_the_similarity(shared):
    rules, estimates = Parameters(screen_rule="sim"), []
    for seed in range(100):
        tags = random_words(200 - shared, seed)
        tokens = tokenize(np.concatenate([tags[:100], tags[-100:]]), offsets_of([100, 100]), rules, bytes([seed]))
        first, second = np.split(tokens.values, [tokens.counts[0]])
        estimates.append(tokens.weights[: len(first)][np.isin(first, second)].sum() / rules.bands)
    expected = (shared / (200 - shared)) ** 2 * (1 - 1 / shared)
    assert np.mean(estimates) == pytest.approx(expected, rel=0.25, abs=0)


def test_tokens_do_not_depend_on_batches_and_leave_in_sorted_order(monkeypatch):
    sizes = [3, 40, 24, 5, 100, 4, 30]
    arguments = random_words(sum(sizes), 4), offsets_of(sizes), Parameters(), b"key"
    plain = tokenize(*arguments)
    monkeypatch.setattr("ringtrace.sketch.tokens._SETS_PER_BATCH", 2)
    hidden = tokenize(*arguments, hide_order=True)
    assert hidden.counts[[0, 2, 3, 5]].tolist() == [3, 276, 10, 6]
    assert hidden.values.tolist() == [
        value for run in runs(plain.values, plain.counts) for value in sorted(run.tolist())
    ]


def align(ours, theirs, memories=(b"", b"")):
    """Returns what each side finds shared, the next memories, and the number of items that went through PSI."""
    universe = random_words(8000, 3).reshape(-1, 2)
    universe = universe[np.argsort(universe[:, 0])]
    sides = sorted(ours), sorted(theirs)
    asker = Asker.begin(Engine(Keys(), b"pair"), Listing.of(universe[sides[0]], memories[0]), bytes(32))
    answerer, cost = Answerer(Engine(Keys(), b"pair"), Listing.of(universe[sides[1]], memories[1]), bytes(32)), 0
    while True:
        cost += len(asker.query().request) // 35
        answerer, answer = answerer.hear(asker.query())
        if not isinstance(outcome := asker.hear(answer), Asker):
            break
        asker = outcome
    results = outcome, answerer.conclude(*asker.findings(outcome))
    shared = [set(np.array(side, int)[result.shared].tolist()) for side, result in zip(sides, results, strict=True)]
    kept = [
        state.listing.memory(b"r" * 32, item.shared) for state, item in zip((asker, answerer), results, strict=True)
    ]
    return shared, kept, cost


few = st.sets(st.integers(0, 199), max_size=6)


@settings(max_examples=25)
@given(st.sampled_from([0, 20, 200]), few, few, few, few)
def test_alignment_is_exact_on_two_days_running(common, ours, theirs, ours_next, theirs_next):
    base, memories = set(range(common)), (b"", b"")
    for one, other in (base ^ ours, base ^ theirs), (base ^ ours ^ ours_next, base ^ theirs ^ theirs_next):
        shared, memories, _ = align(one, other, memories)
        assert shared == [one & other] * 2


def test_alignment_is_cheap_where_ledgers_agree_and_cheaper_the_next_day():
    everyone = set(range(4000))
    assert align(everyone, everyone)[2] == 1
    ours, theirs = everyone - set(range(0, 4000, 200)), everyone - set(range(100, 4000, 200))
    _, memories, first = align(ours, theirs)
    shared, _, second = align(ours | {0}, theirs, memories)
    assert first < 4000 / 4
    assert second < 4000 / 25
    assert shared[0] == (ours | {0}) & theirs
    assert align(ours, theirs, (memories[0], b"damaged"))[0] == [ours & theirs] * 2


@given(st.integers(0, 2**31))
def test_padding_is_small_and_coarse(size):
    assert size <= padded_size(size) <= max(1024, size * 1.125)
    assert padded_size(size).bit_count() <= 4


@settings(max_examples=600)
@given(st.sampled_from(KINDS), st.data())
def test_the_decoder_gives_a_message_that_encodes_the_same_or_refuses(kind, data):
    part = st.sampled_from([b"", b"\0", bytes(8), bytes(32), b"\7\1"]) | st.binary(max_size=16)
    body = join_parts(data.draw(part) for _ in fields(kind)) + data.draw(st.sampled_from([b"", b"", b"", b"\1"]))
    try:
        message = kind.decode(body.ljust(padded_size(len(body)), b"\0"))
    except MalformedError:
        return
    assert kind.decode(message.encode()).encode() == message.encode()


@pytest.fixture(scope="module")
def waiting():
    return Stepper().until("close")


@settings(max_examples=400)
@given(st.data())
def test_no_mutation_of_a_bundle_is_accepted_or_crashes(waiting, data):
    request = waiting.round.requests["c"]
    start = data.draw(st.integers(0, 140) | st.integers(0, len(request)))
    mutant = request[:start] + data.draw(st.binary(max_size=6)) + request[start + data.draw(st.integers(0, 6)) :]
    if mutant == request:
        assert pack(unpack(mutant, "test")) == request
        return
    with pytest.raises(PeerError):
        waiting.network.participants["c"].handle(mutant)
