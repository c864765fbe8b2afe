"""What the bank of `baselines.leak` learns of the same hidden sets under ringtrace's protocol."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl
from polars import col

from ringtrace.ledger import account_key, read_ledger
from ringtrace.model.case import Case
from ringtrace.model.parameters import Parameters
from ringtrace.model.payments import PAYMENT_SCHEMA
from ringtrace.model.run import Exchange
from ringtrace_sim.baselines.leak import HiddenSets
from ringtrace_sim.holdings import period_of, split
from ringtrace_sim.simulation import simulate

_FORGED = "FORGED-"


@dataclass(frozen=True)
class Exposure:
    """Counts are of the experiment's targets."""

    received: dict[str, int]  # Bytes that the honest bank got, by kind of message.
    whole: int  # An honest run shows the target's whole hidden set, in a case.
    right_confirmed: int  # A source forged for the right guess gets a case that joins two of the guessed accounts.
    wrong_confirmed: int  # The same, for a random guess of the same size.
    unseen: int  # Of all the above, those whose case the peer does not hold.


def exposure(
    payments: pl.DataFrame, hidden: HiddenSets, parameters: Parameters | None = None, *, seed: int = 0
) -> Exposure:
    """Run the two banks once honestly, and once with guesses forged into the bank's own ledger."""
    bank, peer = hidden.bank, hidden.peer
    copies = {name: read_ledger(own, bank=name) for name, own in split(payments, [bank, peer]).items()}
    copies[bank] = copies[bank].cast(PAYMENT_SCHEMA)
    period = period_of([payments.lazy()])
    accounts = pl.select(account_key(pl.lit(hidden.accounts))).to_series().to_list()
    truths = [[{accounts[block] for block in group} for group in sets] for sets in hidden.of_targets()]
    received: Counter[str] = Counter()

    def observe(party: str, exchange: Exchange) -> None:
        if party == bank and exchange.direction == "received":
            received[exchange.kind] += exchange.size

    honest = simulate(copies, parameters=parameters, period=period, observer=observe).results
    shown = [(case, _paid_at(peer, case)) for case in honest[bank].cases]
    whole = [[case for case, paid in shown if any(group <= paid for group in sets)] for sets in truths]

    rng = np.random.default_rng(seed)
    guesses = [sets[0] for sets in truths]
    guesses += [
        {accounts[block] for block in rng.choice(len(accounts), len(right), replace=False)} for right in guesses
    ]
    copies[bank] = pl.concat([copies[bank], _forge(copies[bank], bank, peer, guesses)])
    forged = simulate(copies, parameters=parameters, period=period).results
    probed = [({item.account for item in case.accounts}, case) for case in forged[bank].cases]
    confirmed = [
        [case for own, case in probed if f"{_FORGED}{number}" in own and len(_paid_at(peer, case) & guess) > 1]
        for number, guess in enumerate(guesses)
    ]

    at_peer = {case.case_id for run in (honest, forged) for case in run[peer].cases}
    return Exposure(
        received=dict(received),
        whole=sum(map(bool, whole)),
        right_confirmed=sum(map(bool, confirmed[: len(truths)])),
        wrong_confirmed=sum(map(bool, confirmed[len(truths) :])),
        unseen=sum(any(case.case_id not in at_peer for case in cases) for cases in whole + confirmed),
    )


def _paid_at(peer: str, case: Case) -> set[str]:
    return {payment.payee_account for payment in case.payments if payment.payee_bank == peer}


def _forge(own: pl.DataFrame, bank: str, peer: str, guesses: Sequence[set[str]]) -> pl.DataFrame:
    """For each guess, an invented account funds every payment to the guessed accounts, an hour before it is made.

    These payments stay inside the bank, so the peer has no record to check them against.
    """
    wanted = pl.DataFrame(
        [(f"{_FORGED}{number}", account) for number, guess in enumerate(guesses) for account in guess],
        ["source", "payee_account"],
        orient="row",
    )
    real = own.filter(payer_bank=bank, payee_bank=peer).join(wanted, on="payee_account")
    return real.with_columns(
        transaction_id=pl.format("{}{}", pl.lit(_FORGED), pl.int_range(pl.len())),
        timestamp=col("timestamp") - timedelta(hours=1),
        payer_account="source",
        payee_bank="payer_bank",
        payee_account="payer_account",
    ).select(own.columns)
