"""The records on which a report may rest, and nothing else."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, date
from functools import cached_property
from operator import attrgetter
from typing import Literal, NamedTuple

from ringtrace.errors import InputError
from ringtrace.model.case import Case, CaseAccount, Payment, Role
from ringtrace.model.customer import Customer
from ringtrace.model.disclosure import Disclosure
from ringtrace.reports.values import one_line

Party = tuple[str, str]  # (bank, account)


class Source(NamedTuple):
    """A row behind a fact. `key` is a transaction id, an account or the case id."""

    table: Literal["payment", "customer", "case", "sanctions", "disclosure"]
    bank: str
    key: str


payer: Callable[[Payment], Party] = attrgetter("payer_bank", "payer_account")
payee: Callable[[Payment], Party] = attrgetter("payee_bank", "payee_account")


class Books:
    """One bank's accounts, holders and payments in a case. `incoming` and `outgoing` leave out `internal`."""

    def __init__(
        self, bank: str, accounts: Iterable[CaseAccount], payments: Iterable[Payment], customers: Iterable[Customer]
    ) -> None:
        self.bank = bank
        self.roles: dict[Party, list[Role]] = {}
        for entry in accounts:
            self.roles.setdefault((bank, entry.account), []).append(entry.role)
        self.holders: dict[Party, list[Customer]] = {}
        for customer in dict.fromkeys(customers):
            self.holders.setdefault((bank, customer.account), []).append(customer)
        self.joint = frozenset(party for party, holders in self.holders.items() if len(holders) > 1)
        self.payments = sorted(map(_in_utc, payments), key=lambda payment: payment.timestamp)
        self._sources = {id(row): Source("payment", bank, row.transaction_id) for row in self.payments}
        sides = [party for row in self.payments for party in (payer(row), payee(row))]
        # A peer may disclose payments and withhold the list of its accounts.
        self.accounts = frozenset(self.roles or (party for party in [*sides, *self.holders] if party[0] == bank))
        self.incoming = [row for row in self.payments if payer(row) not in self.accounts]
        self.outgoing = [row for row in self.payments if payee(row) not in self.accounts]
        self.internal = [row for row in self.payments if payer(row) in self.accounts and payee(row) in self.accounts]
        self.parties = self.accounts.union(sides, self.holders)

    def sources(self, payments: Iterable[Payment]) -> tuple[Source, ...]:
        return tuple(map(self._sources.__getitem__, map(id, payments)))

    def opened(self, party: Party) -> date | None:
        """A joint holder may have been added later, so the earliest date is the account's."""
        return min((holder.opened_on for holder in self.holders.get(party, ()) if holder.opened_on), default=None)

    def with_role(self, role: Role) -> list[Party]:
        return [party for party, roles in self.roles.items() if role in roles]


class Evidence:
    """What an attribute is computed from: the case, the bank's own books, and those that peers disclosed."""

    def __init__(
        self,
        case: Case,
        customers: Iterable[Customer] = (),
        disclosures: Sequence[Disclosure] = (),
        bank_names: Mapping[str, str] | None = None,
    ) -> None:
        self.case = case
        self._bank_names = {bank: one_line(name) for bank, name in (bank_names or {}).items()}
        accounts = {entry.account for entry in case.accounts}
        holders = (customer for customer in customers if customer.account in accounts)
        self.own = Books(case.bank, case.accounts, case.payments, holders)
        for disclosure in disclosures:
            if disclosure.case_id != case.case_id or disclosure.bank == case.bank:
                raise InputError(f"the disclosure from {disclosure.bank} is not a peer's answer on case {case.case_id}")
        self.disclosures = sorted(disclosures, key=lambda disclosure: disclosure.disclosed_at.date())
        self.peers = {
            bank: _merged([disclosure for disclosure in self.disclosures if disclosure.bank == bank])
            for bank in dict.fromkeys(disclosure.bank for disclosure in self.disclosures)
        }

    @property
    def books(self) -> list[Books]:
        return [self.own, *self.peers.values()]

    @cached_property
    def sole_holder(self) -> Customer | None:
        """The holder, where the case has one account at this bank and it is not held jointly."""
        holders = [holder for holders in self.own.holders.values() for holder in holders]
        return holders[0] if len(holders) == len(self.own.accounts) == 1 else None

    def bank_name(self, bank: str) -> str:
        """The name from the filer's profile, or else the id, made to read as a bank: `12` becomes `bank 12`."""
        if bank not in self._bank_names:
            name = one_line(bank)
            self._bank_names[bank] = name if "bank" in name.lower() and len(name) > 4 else f"bank {name}"
        return self._bank_names[bank]


def _in_utc(payment: Payment) -> Payment:
    if payment.timestamp.tzinfo is None:
        return payment
    return payment.model_copy(update={"timestamp": payment.timestamp.astimezone(UTC).replace(tzinfo=None)})


def _merged(answers: Sequence[Disclosure]) -> Books:
    """A later answer from the same bank replaces each part that it gives again."""
    return Books(
        answers[0].bank,
        next((answer.accounts for answer in reversed(answers) if answer.accounts), ()),
        next((answer.payments for answer in reversed(answers) if answer.payments), ()),
        next((answer.customers for answer in reversed(answers) if answer.customers), ()),
    )
