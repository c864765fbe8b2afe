"""Generated cases: one bank's part of a random ring, with its holders and perhaps its peers' disclosures."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import pairwise
from random import Random
from typing import NamedTuple

from ringtrace.model.case import Case, CaseAccount, Payment, Reason, RingShape, Role, SanctionsHit
from ringtrace.model.customer import Customer
from ringtrace.model.disclosure import Disclosure
from ringtrace.model.period import Period
from ringtrace.reports.evidence import Party, payee, payer
from ringtrace_sim.report_corpus.fiction import fictional_customer

BANK = "Alder Bank"
_OTHERS = ("Birch Bank", "Cedar Bank", "bank_d", "17", "outside", "Fir Bank", "Gum Bank", "Hazel Bank", "Ivy Bank")
_OPTIONAL = ("birth_date", "occupation", "tax_id", "opened_on", "street", "postal_code")
_PERSONAL = ("birth_date", "occupation", "tax_id")
_HOME = ("street", "city", "region", "postal_code")


class Sample(NamedTuple):
    case: Case
    customers: tuple[Customer, ...]
    disclosures: tuple[Disclosure, ...]


def generate_cases(count: int, seed: int, joint: float = 0.1) -> Iterator[Sample]:
    """Cases of the bank `BANK`, which may hold any part of each ring. `joint` is the share of joint accounts."""
    random, partners = Random(seed), Random(f"joint {seed}")  # noqa: S311
    for _ in range(count):
        case, customers, disclosures = _Ring(random).sample()
        day = case.period.first_day
        yield Sample(
            case,
            tuple(_with_partners(customers, joint, day, partners)),
            tuple(
                answer.model_copy(update={"customers": tuple(_with_partners(answer.customers, joint, day, partners))})
                for answer in disclosures
            ),
        )


def _with_partners(customers: Iterable[Customer], share: float, day: date, random: Random) -> Iterator[Customer]:
    for customer in customers:
        yield customer
        names = {customer.name}
        for _ in range(random.choice([1, 1, 1, 2, 5]) if random.random() < share else 0):
            partner = fictional_customer(customer.account, day, random)
            shared = ("opened_on", *(_HOME if random.random() < 0.5 else ()))
            changes = {name: getattr(customer, name) for name in shared}
            if partner.name not in names:
                names.add(partner.name)
                yield partner.model_copy(update=changes | {name: None for name in _PERSONAL if random.random() < 0.1})


class _Ring:
    def __init__(self, random: Random) -> None:
        self._random = random
        self.width = random.choice([2, 3, 3, 4, 5, 6, 8, 12, 25])
        self.layers = random.choice([1, 1, 1, 2, 3])
        self.start = datetime(2024, 1, 1) + timedelta(days=random.randrange(600))
        self.roles: dict[Party, Role] = {}
        self.payments: list[Payment] = []
        self._banks = random.sample(_OTHERS, random.choice([1, 2, 3, 9]))
        self._numbering = random.choice([("", 1, 400), ("", 10**7, 10**8), ("AC-", 10**4, 10**5)])
        ours = random.choice(["source", "destination", "mule", "mules", "mules", "mix"])
        share = {"mules": 0.6, "mix": 0.4}.get(ours, 0)
        ends = {
            role: [
                self._account(role, ours=(ours == role and not index) or (ours == "mix" and random.random() < 0.5))
                for index in range(random.choice([1, 1, 1, 2]))
            ]
            for role in (Role.SOURCE, Role.DESTINATION)
        }
        self.sources, self.destinations = ends.values()
        currencies = random.choice([["USD"]] * 8 + [["EUR"], ["USD", "EUR"]])
        style = 10 ** random.uniform(3, 5), 10 ** random.uniform(0.3, 2), random.random() < 0.25, random.random() < 0.15
        for route in range(self.width):
            first = ours not in ends and route == 0
            mules = [
                self._account(Role.INTERMEDIARY, ours=(first and not layer) or random.random() < share)
                for layer in range(self.layers)
            ]
            source, destination = (end[route % len(end)] for end in ends.values())
            self._route([source, *mules, destination], random.choice(currencies), *style)
        self.payments.sort(key=lambda payment: payment.timestamp)

    def _account(self, role: Role, *, ours: bool) -> Party:
        prefix, low, high = self._numbering
        bank = BANK if ours else self._random.choice(self._banks)
        while (party := (bank, f"{prefix}{self._random.randrange(low, high)}")) in self.roles:
            pass
        self.roles[party] = role
        return party

    def _route(self, stops: list[Party], currency: str, size: float, hours: float, whole: bool, daily: bool) -> None:
        random = self._random
        when, amount = self.start + timedelta(hours=random.uniform(0, 4 * hours)), size * random.uniform(0.6, 1.4)
        for sender, recipient in pairwise(stops):
            parts = random.choice([1, 1, 1, 1, 2, 3])
            for _ in range(parts):
                when += timedelta(hours=random.uniform(0.1, hours))
                part = amount / parts * random.uniform(0.97, 1)
                self.payments.append(
                    Payment(
                        transaction_id=f"{self._numbering[0] and 'TX'}{7 * len(self.payments) + self._numbering[1]}",
                        timestamp=datetime.combine(when, time.min) if daily else when.replace(microsecond=0),
                        payer_bank=sender[0],
                        payer_account=sender[1],
                        payee_bank=recipient[0],
                        payee_account=recipient[1],
                        amount=Decimal(f"{round(part, -2 if whole else 2):.2f}"),
                        currency=currency,
                    )
                )
            amount *= random.uniform(0.92, 1)

    def _part(self, bank: str) -> tuple[tuple[CaseAccount, ...], tuple[Payment, ...], tuple[Customer, ...]]:
        random = self._random
        accounts = tuple(CaseAccount(account=key[1], role=role) for key, role in self.roles.items() if key[0] == bank)
        payments = tuple(row for row in self.payments if bank in (payer(row)[0], payee(row)[0]))
        known, blank = random.choice([(1, 0), (1, 0), (1, 0.2), (0.7, 0.2), (1, 0.1), (1, 0), (1, 0), (0, 0)])
        customers = tuple(
            fictional_customer(entry.account, self.start.date(), random).model_copy(
                update={name: None for name in _OPTIONAL if random.random() < blank}
            )
            for entry in accounts
            if random.random() < known
        )
        return accounts, payments, customers

    def sample(self) -> Sample:
        random = self._random
        accounts, payments, customers = self._part(BANK)
        peers = tuple(sorted({bank for bank, _ in self.roles} - {BANK, "outside"}))
        reasons = (
            Reason(factor="width", points=min(50, 20 + 3 * self.width), text=f"{self.width} routes join the two ends."),
            Reason(factor="pace", points=round(random.uniform(5, 50), 1), text="Mules passed the money on quickly."),
        )
        hits = tuple(
            SanctionsHit(
                account=customer.account,
                screened_name=customer.name,
                list_name="Example Watch",
                list_version="1",
                entity_id=f"{random.randrange(10**4)}",
                matched_name=customer.name.upper()[:-1],
                score=0.9,
                explanation="one letter differs",
            )
            for customer in customers[:1]
            if random.random() < 0.08
        )
        case = Case(
            case_id=f"{random.getrandbits(64):016x}",
            bank=BANK,
            run_id="generated",
            period=Period(
                first_day=self.start.date() - timedelta(days=random.randint(1, 20)),
                last_day=self.payments[-1].timestamp.date() + timedelta(days=random.randint(1, 20)),
            ),
            score=sum(reason.points for reason in reasons),
            reasons=reasons,
            shape=RingShape(
                width=self.width,
                layers=self.layers,
                sources=len(self.sources),
                destinations=len(self.destinations),
                similarity=round(random.uniform(0.2, 1), 3) if self.layers == 1 else None,
                traced=True,
            ),
            accounts=accounts,
            payments=payments,
            peers=peers,
            sanctions_hits=hits,
        )
        answering = [bank for bank in peers[:3] if random.random() < 0.5] if random.random() < 0.25 else []
        return Sample(case, customers, tuple(self._disclosure(case, bank) for bank in answering))

    def _disclosure(self, case: Case, bank: str) -> Disclosure:
        accounts, payments, customers = self._part(bank)
        return Disclosure(
            case_id=case.case_id,
            bank=bank,
            legal_basis="USA PATRIOT Act section 314(b)",
            disclosed_at=case.period.end + timedelta(days=self._random.randint(1, 9)),
            accounts=accounts if self._random.random() < 0.8 else (),
            payments=payments if self._random.random() < 0.8 else (),
            customers=customers,
        )
