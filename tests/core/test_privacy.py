"""What each party can see, checked on the messages that it really received."""

import json
import struct
from collections import defaultdict
from dataclasses import fields
from functools import partial

import numpy as np
import polars as pl
import pytest

from consortium import PAYMENTS, Stepper, network_for
from ledgers import START, accounts, everyday, ledger, ring
from ringtrace.crypto.prf import Prf
from ringtrace.model.charter import COORDINATOR
from ringtrace.psi.listing import fingerprints
from ringtrace_sim import simulate

NAMED = everyday("a", "b", "c", "outside") + ring(
    "a/7301946258",
    ["c/5518200347", "c/5518200348", "b/6620911475", "outside/9047712630"],
    "b/8812003765",
    amount=4321.09,
)


def watched(payments, banks="abcd", **options):
    received = defaultdict(list)

    def record(party, exchange):
        if exchange.direction == "received" and exchange.message:
            received[party].append(exchange.message)

    observers = {party: partial(record, party) for party in [COORDINATOR, *banks]}
    return Stepper(*network_for(payments, banks, observers=observers, **options)), received


def to_coordinator(run):
    rounds = [*run.history, run.round]
    return [item.message for step in rounds for item in step.exchanges if item.direction == "received" and item.message]


def words(messages):
    arrays = (getattr(message, item.name) for message in messages for item in fields(message))
    return {int(word) for value in arrays if getattr(value, "dtype", None) == np.uint64 for word in value}


def test_the_coordinator_receives_no_account_amount_time_or_label():
    run, received = watched(NAMED, "abc")
    wire = []
    while run.round.requests:
        replies = run.replies()
        wire += replies.values()
        run.advance(replies)
    seen = b"".join([*wire, *(message.encode() for message in to_coordinator(run))])
    labels = {int(label) for bank in "abc" for item in received[bank] for label in getattr(item, "labels", ())}
    frame = ledger(NAMED).tail(8)
    named = frame.select(bank="payee_bank", account="payee_account")
    secrets = [
        *(text.encode() for text in [*frame["payer_account"], *frame["payee_account"], *map(str, frame["amount"])]),
        *(struct.pack("<d", amount) for amount in frame["amount"]),
        *(struct.pack("<q", time) for time in frame["timestamp"].dt.epoch("us")),
        *(struct.pack("<Q", word) for word in [*labels, *fingerprints(named).ravel().tolist()]),
    ]
    assert len(labels) >= 5
    assert len(words(to_coordinator(run))) > 40
    assert not [secret for secret in secrets if secret in seen]


def test_the_coordinator_cannot_test_a_guessed_account():
    """The guess is right and works with the members' group key, but with nothing that the coordinator has."""
    run, _ = watched(NAMED, "abc")
    run.until("confirm")
    group_key = run.network.participants["a"]._running[1].phase.pseudonyms.group_key
    run.finish()
    seen = words(to_coordinator(run))

    def guess(key, bank, account):
        prints = fingerprints(pl.DataFrame({"bank": [bank], "account": [account]}))
        label = Prf(key, "outside label")(prints[:, 0], prints[:, 1])
        windows = np.arange(2000)
        return bool(seen & set(Prf(key, "element")(np.repeat(label, len(windows)), windows).tolist()))

    held = [run.network.charter.digest(), bytes.fromhex(run.coordinator.run_id), b""]
    statements = [message.statement for message in to_coordinator(run) if hasattr(message, "statement")]
    held += [statement[start : start + 32] for statement in statements for start in (0, 32)]
    assert guess(group_key, "outside", "9047712630")
    assert not any(guess(key, "outside", "9047712630") for key in held)
    # Even with the group key, a member's account is out of reach without the label that its own bank drew.
    assert not guess(group_key, "c", "5518200347")


def test_two_runs_share_no_tag():
    first, second = (watched(NAMED, "abc")[0] for _ in range(2))
    assert first.finish() == second.finish()
    assert not words(to_coordinator(first)) & words(to_coordinator(second))


def view(messages):
    """A bank's messages with the keyed and random parts left out."""
    return [
        (
            type(message).__name__,
            [getattr(message, item.name).shape for item in fields(message) if item.type not in (bytes, int, bool)],
        )
        for message in messages
    ]


@pytest.mark.parametrize("route", [["b/m", "c/m", "d/m"], ["b/m", "c/m", "b/back"]], ids=["onward", "returning"])
def test_a_chain_that_is_no_case_tells_no_bank_anything(route):
    """Whether c's account passes the money on, and so joins the chain, changes nothing that another bank receives."""
    routes = [[f"{account}{number}" for account in route] for number in range(2)]
    joined = ring("a/s", routes, "a/d")
    broken = [(*item[:2], item[2] / 3, item[3]) if item[0].startswith("c/") else item for item in joined]
    views, links = [], []
    for payments in joined, broken:
        run, received = watched(everyday(*"abcd") + payments)
        assert not any(run.finish().values())
        views.append({bank: view(received[bank]) for bank in "abcd"})
        links.append(sum(len(getattr(message, "leg_in", ())) for message in to_coordinator(run)))
        others = words(to_coordinator(run))
        assert not any(words(received[bank]) & others for bank in "abcd")
    assert links[0] > links[1]
    assert views[0] == views[1]


def test_a_bank_outside_a_case_cannot_tell_that_there_is_one():
    views = []
    for payments in PAYMENTS, everyday(*"abcd"):
        run, received = watched(payments)
        run.finish()
        views.append((view(received["d"]), [len(step.requests["d"]) for step in run.history]))
    assert views[0] == views[1]


def test_no_bank_receives_a_filter_or_a_label_of_an_account_that_it_does_not_deal_with():
    run, received = watched(PAYMENTS)
    run.until("confirm")
    source = run.network.participants["a"]._running[1].phase.pseudonyms
    label = int(source.labels[source.discovery.graph.accounts["account"].index_of("s")])
    run.finish()
    assert not [item for bank in "abcd" for item in received[bank] if hasattr(item, "complete_filter")]
    assert {bank for bank in "bcd" if label in words(received[bank])} == {"c"}


class Excluding:
    max_sets = max_sets_per_peer = 1000

    def admit(self, invitation):
        pass

    def excluded(self, own):
        return own.is_in(["m0", "m1"])


def test_an_excluded_account_joins_no_case_and_peers_cannot_tell():
    network, period = network_for(everyday(*"abcd") + ring("a/s", accounts("c", 6), "b/d"), guards={"c": Excluding()})
    network.run(period)
    assert [item.account for item in network.results["c"].cases[0].accounts] == ["m2", "m3", "m4", "m5"]
    assert len(network.results["a"].cases[0].payments) == 4
    assert {match.rate for match in network.results["a"].matches} == {1}


def test_the_transcript_holds_each_message_and_the_coordinators_holds_no_ledger_data(tmp_path):
    simulate(ledger(NAMED), non_members=["outside"], out=tmp_path, transcript=True)
    folder = tmp_path / "transcript"
    assert sorted(item.name for item in folder.iterdir()) == ["a", "b", "c", "coordinator"]
    files = sorted((folder / "coordinator").glob("*.json"))
    kinds = {json.loads(file.read_text())["kind"] for file in files}
    assert kinds == {"Hello", "Status", "Sketch", "Confirm", "LegTags", "Done"}
    text = "".join(file.read_text() for file in (folder / "coordinator").iterdir())
    labels = [
        label
        for file in folder.glob("[abc]/*.json")
        for label in json.loads(file.read_text())["content"].get("labels", ())
    ]
    assert labels
    assert not [item for item in ["7301946258", "5518200347", "4321.09", str(START.date()), *labels] if item in text]
