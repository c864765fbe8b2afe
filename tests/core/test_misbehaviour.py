"""Each test alters one thing, asserts the exact refusal, and then lets the run finish to show that nothing changed."""

from dataclasses import dataclass, replace

import numpy as np
import private_set_intersection.python as psi
import pytest

from consortium import PAYMENTS, Stepper, network_for
from ledgers import accounts, ring
from ringtrace.crypto.identity import MemoryIdentity
from ringtrace.crypto.prf import digest
from ringtrace.errors import PeerError, PolicyError, TransportError
from ringtrace.model.charter import COORDINATOR
from ringtrace.protocol.messages import HELLO_BYTES, Done, Proceed, Roster, Screen
from ringtrace.runtime.conductor import conduct
from ringtrace.wire import envelope as wire
from ringtrace.wire.envelope import pack, unpack

WHOLE = {"a": 1, "b": 1, "c": 5, "d": 0}
STAGES = ["align", "screen", "confirm", "merge", "notify", "close"]


def refused(run, bank, request, problem, party=COORDINATOR):
    with pytest.raises(PeerError, match=problem) as error:
        run.network.participants[bank].handle(request)
    assert error.value.party == party


def changed(bundle, position, **changes):
    envelopes = unpack(bundle, "test")
    envelopes[position] = replace(envelopes[position], **changes)
    return pack(envelopes)


def flipped(data, position=40):
    return b"".join([data[:position], bytes([data[position] ^ 1]), data[position + 1 :]])


def listening():
    """A run whose `sent[bank]` is what each bank last sent, by recipient."""
    sent = {bank: {} for bank in "abcd"}

    def observer(bank):
        return lambda item: sent[bank].update({item.peer: item.message}) if item.direction == "sent" else None

    return Stepper(*network_for(observers={bank: observer(bank) for bank in sent})), sent


def test_a_member_refuses_every_damaged_request_in_every_round():
    run, other = Stepper(), Stepper()
    run.advance()
    other.advance()
    while run.round.requests:
        request = run.round.requests["b"]
        first = unpack(request, "test")[0]
        forged = MemoryIdentity().sign(digest("envelope", first.header, first.ciphertext))
        refused(run, "b", changed(request, 0, signature=forged), "signature is not valid")
        refused(run, "b", changed(request, 0, ciphertext=flipped(first.ciphertext)), "signature is not valid")
        refused(run, "b", changed(request, 0, kind="Done"), "signature is not valid")
        refused(run, "b", run.round.requests["c"], "addressed to another party")
        refused(run, "b", run.history[-1].requests["b"], "not round|another run")
        refused(run, "b", other.round.requests["b"], "another run, roster or charter")
        refused(run, "b", request[:-1], "cut short")
        refused(run, "b", b"", "1 to 64 envelopes")
        refused(run, "b", request * 65, "1 to 64 envelopes")
        refused(run, "b", request.replace(b"ringtrace/1", b"ringtrace/2", 1), "another version")
        refused(run, "b", run.as_coordinator("b", Done()), "was due, and something else came")
        run.advance()
        other.advance()
    assert run.finish() == WHOLE
    refused(run, "b", run.history[-1].requests["b"], "the run is over")


def test_an_oversized_bundle_is_refused_before_it_is_read(monkeypatch):
    run = Stepper().until("confirm")
    with monkeypatch.context() as patch:
        patch.setattr(wire, "MAX_BUNDLE_BYTES", 100)
        refused(run, "a", run.round.requests["a"], "over 100 bytes")
    assert run.finish() == WHOLE


def test_the_coordinator_cannot_drop_repeat_alter_or_hold_back_a_peers_envelope():
    run = Stepper().until("close")
    own, *notices = unpack(run.round.requests["c"], "test")
    stale = unpack(run.history[2].requests["c"], "test")[1]
    misdirected = unpack(run.round.requests["d"], "test")[1]
    refused(run, "c", pack([own, *notices[1:]]), "one envelope from each peer")
    refused(run, "c", pack([own, *notices, notices[0]]), "one envelope from each peer")
    refused(run, "c", pack([*notices, own]), "names another sender")
    refused(run, "c", pack([own, stale, *notices[1:]]), "not round", party="a")
    refused(run, "c", pack([own, misdirected, *notices[1:]]), "addressed to another party", party="a")
    altered = replace(notices[0], ciphertext=flipped(notices[0].ciphertext))
    refused(run, "c", pack([own, altered, *notices[1:]]), "signature is not valid", party="a")
    assert run.finish() == WHOLE


@pytest.mark.parametrize("stage", ["hello", *STAGES])
def test_the_coordinator_refuses_damaged_replies_and_unknown_members(stage):
    run = Stepper().until(stage)
    replies = run.replies()
    forged = changed(replies["a"], 0, signature=bytes(64))
    for bad, party, problem in [
        ({"a": forged}, "a", "signature is not valid"),
        ({"a": replies["b"]}, "a", "names another sender"),
        ({"a": replies["a"][:50]}, "a", "cut short"),
        ({"a": replies["a"] * 2}, "a", "no member is due"),
        ({"stranger": replies["a"]}, "stranger", "not in this run"),
    ]:
        with pytest.raises(PeerError, match=problem) as error:
            run.coordinator.receive(replies | bad)
        assert error.value.party == party
    run.advance(replies)
    assert run.finish() == WHOLE


def test_an_invitation_under_another_charter_is_refused():
    ours, theirs = Stepper(), Stepper()
    with pytest.raises(PeerError, match="another run, roster or charter"):
        ours.network.deliver("a", theirs.round.requests["a"])
    assert ours.finish() == WHOLE


def test_a_roster_with_a_planted_key_or_without_the_bank_is_refused():
    run = Stepper().until("align")
    roster = run.message_for("a")
    planted = replace(roster, statements=flipped(roster.statements, HELLO_BYTES + 3))
    refused(run, "a", run.as_coordinator("a", planted), "a hello that b did not sign")
    without = Roster(np.array([False, True, True, True]), roster.statements[HELLO_BYTES:])
    refused(run, "a", run.as_coordinator("a", without), "lacks this bank's own hello")
    assert run.finish() == WHOLE


def test_members_shown_different_rosters_cannot_read_each_other():
    run = Stepper().until("align")
    smaller = Roster(np.array([True, True, True, False]), run.message_for("a").statements[:-HELLO_BYTES])
    from_a = unpack(run.network.deliver("a", run.as_coordinator("a", smaller)), "a")
    run.network.deliver("b", run.round.requests["b"])
    proceed = run.coordinator._state.channel.seal("b", 2, Proceed())
    refused(run, "b", pack([proceed, from_a[1]]), "another run, roster or charter", party="a")


@pytest.mark.parametrize("change", [lambda cases: {"ids": cases.ids + 1}, lambda cases: {"width": cases.width + 1}])
def test_members_shown_different_results_raise_no_case(change):
    run = Stepper().until("notify")
    cases = run.message_for("a")
    run.round.requests["a"] = run.as_coordinator("a", replace(cases, **change(cases)))
    run.advance()
    refused(run, "c", run.round.requests["c"], "different results")
    assert run.network.participants["c"].result is None


def test_requests_that_point_outside_what_the_bank_sent_are_refused():
    run = Stepper().until("screen")
    refused(run, "a", run.as_coordinator("a", Screen(1)), "understates")
    hits = run.until("confirm").message_for("a")
    refused(run, "a", run.as_coordinator("a", replace(hits, handles=hits.handles + 999)), "set that was not sent")
    refused(run, "a", run.as_coordinator("a", replace(hits, handles=hits.handles[1:])), "counts do not add up")
    findings = run.until("merge").message_for("a")
    refused(run, "a", run.as_coordinator("a", replace(findings, paths=findings.paths + 999)), "path that was not sent")
    assert run.finish() == WHOLE


def empty_bloom_setup():
    setup = psi.ServerSetup()
    setup.bloom_filter.num_hash_functions = 1
    return setup.SerializeToString()


def points(kind, *elements, **fields):
    return kind(encrypted_elements=elements, **fields).SerializeToString()


@pytest.mark.parametrize(
    ("rounds", "sender", "recipient", "changes", "problem"),
    [
        (0, "a", "b", {"request": b"\xff\xff"}, "does not parse"),
        (0, "a", "b", {"request": points(psi.Request, b"x" * 33, reveal_intersection=True)}, "not on the curve"),
        (0, "a", "b", {"request": points(psi.Request, b"x", b"y", reveal_intersection=True)}, "too many items"),
        (0, "a", "b", {"level": 2}, "wrong level"),
        (0, "a", "b", {"size": 10**12}, "too many accounts"),
        (0, "a", "b", {"key_share": bytes(32)}, "not the one that it committed to"),
        (1, "b", "a", {"setup": empty_bloom_setup()}, "not a plain list"),
        (1, "b", "a", {"response": b""}, "wrong number of items"),
        (1, "b", "a", {"response": points(psi.Response, b"")}, "not on the curve"),
        (2, "a", "b", {"proof": bytes(32)}, "not the true one"),
        (2, "a", "b", {"labels": np.zeros(9, np.uint64), "busy": np.zeros(9, bool)}, "wrong number of labels"),
    ],
)
def test_malformed_alignment_messages_are_refused(rounds, sender, recipient, changes, problem):
    run, sent = listening()
    run.until("align")
    for _ in range(rounds):
        run.advance()
    replies = run.replies()
    bad = run.as_member(sender, replies[sender], recipient, replace(sent[sender][recipient], **changes))
    planted = next(item for item in unpack(bad, sender) if item.recipient == recipient)
    run.advance(replies)
    envelopes = [planted if item.sender == sender else item for item in unpack(run.round.requests[recipient], "test")]
    refused(run, recipient, pack(envelopes), problem, party=sender)
    assert run.finish() == WHOLE


def test_a_full_filter_that_would_match_every_set_is_refused():
    run, sent = listening()
    replies = run.until("screen").replies()
    full = replace(sent["d"][COORDINATOR], sampled_filter=b"\xff" * 4096)
    with pytest.raises(PeerError, match="d: its Bloom filter is too small or too full"):
        run.coordinator.receive(replies | {"d": run.as_member("d", replies["d"], COORDINATOR, full)})
    run.advance(replies)
    assert run.finish() == WHOLE


@dataclass
class Limits:
    max_sets: int = 1000
    max_sets_per_peer: int = 10

    def admit(self, invitation):
        pass

    def excluded(self, own):
        return own.is_null()


def test_a_bank_that_probes_with_chosen_sets_opens_none_and_is_reported():
    targets = [accounts("outside", 4, f"t{number}-") for number in range(20)]
    innocent = [(f"a/p{number}", payee, 500.0, 2) for number, group in enumerate(targets) for payee in group]
    invented = [(payer, f"d/q{number}", 500.0, 2) for number, group in enumerate(targets) for payer in group]
    network, period = network_for(PAYMENTS + innocent + invented, guards={"a": Limits()})
    run = Stepper(network, period).until("confirm")
    assert len(run.message_for("d").tokens) == 0
    run.finish()
    assert not network.results["d"].cases
    assert len(network.results["a"].cases) == 1
    assert "may be probing" in network.results["a"].warnings[0]


def test_the_policy_bounds_the_sets_that_leave_the_bank():
    network, period = network_for(guards={"a": Limits(max_sets=1)})
    with pytest.raises(PolicyError, match="limit of 1"):
        network.run(period)


class Failing:
    def __init__(self, network, banks, after, reply=None):
        self.network, self.banks, self.after, self.reply = network, banks, after, reply

    def exchange(self, requests):
        self.after -= 1
        replies = self.network.exchange(requests)
        if self.after < 0:
            replies = {bank: self.reply if bank in self.banks else reply for bank, reply in replies.items()}
        return {bank: reply for bank, reply in replies.items() if reply}


@pytest.mark.parametrize("reply", [None, b"nonsense"])
@pytest.mark.parametrize("after", [0, 1, 5, 9])
def test_the_rest_finish_without_a_bank_that_fails(after, reply):
    network, period = network_for(PAYMENTS + ring("a/s2", accounts("d", 4), "b/d2"))
    summary = conduct(network.charter, network.identities[COORDINATOR], period, Failing(network, "d", after, reply))
    assert (list(summary.absent), summary.members, summary.cases) == (["d"], ("a", "b", "c"), 2)
    assert network.results["a"].absent == ("d",)


def test_a_run_needs_two_banks():
    network, period = network_for()
    with pytest.raises(TransportError, match="fewer than two members"):
        conduct(network.charter, network.identities[COORDINATOR], period, Failing(network, "bcd", 2))
