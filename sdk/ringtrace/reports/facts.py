"""The fact sheet: typed values, each with the rows that it came from."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, Literal, NamedTuple

from ringtrace.errors import InputError
from ringtrace.model.case import Payment
from ringtrace.model.customer import Customer
from ringtrace.reports.evidence import Books, Evidence, Party, Source
from ringtrace.reports.values import WORDED, Kind, coerce, one_line, show

Origin = Literal["own", "consortium", "peer", "analyst"]
Section = Literal["summary", "who", "what", "how", "why"]
Computed = tuple[Any, Sequence[Payment | Source]]


@dataclass(frozen=True)
class Attribute:
    """A line of the fact sheet. A bank adds its own by passing them to `Reporter`.

    `compute` returns the value with the rows behind it, or None where the case has no such fact.
    `cue` is a pattern that must match the words beside the value for the fidelity check to accept it there; for a
    number, the words after it. It defaults to any long word of `label`. A `flow` attribute needs none: the check
    recomputes those from the payments. `sentence` is added to the default narrative, and may hold `[placeholders]`.
    """

    name: str
    kind: Kind
    label: str
    compute: Callable[[Evidence], Computed | None]
    section: Section = "how"
    cue: str | None = None
    sentence: str | None = None
    origin: Origin = "own"
    flow: bool = False

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]*", self.name):
            raise InputError(f"the attribute name '{self.name}' must be lower-case letters, digits and underscores")
        if self.cue is None and not self.flow:
            object.__setattr__(self, "cue", "|".join(re.findall(r"\w{4,}", self.label.lower())))


class Fact(NamedTuple):
    name: str
    kind: Kind
    value: Any
    text: str
    sources: tuple[Source, ...]
    origin: Origin = "own"
    cue: str | None = None
    about: Party | None = None
    only_of: frozenset[str] | None = None  # on a joint account, the names of the holders of whom it is true


Facts = dict[str, Fact]

# With more holders than this, a narrative leaves them to the list of subjects.
MAX_JOINT = 4

_HOLDER_FIELDS = {
    "name": (Kind.NAME, None),
    "birth_date": (Kind.DATE, r"born|birth|dob|incorporat|founded"),
    "occupation": (Kind.TEXT, None),
    "tax_id": (Kind.TEXT, None),
}


# How a report names each detail of a holder that is missing.
GAP_LABELS = {
    "name": "the holder's name",
    "birth_date": "date of birth",
    "occupation": "line of work",
    "address": "address",
    "tax_id": "tax number",
    "opened_on": "opening date",
}


def address(customer: Customer) -> str:
    region = " ".join(filter(None, [customer.region, customer.postal_code]))
    return one_line(", ".join(filter(None, [customer.street, customer.city, region, customer.country])))


def _told_apart(customers: Sequence[Customer], holders: Sequence[Facts]) -> list[Facts]:
    """Tie each detail that joint holders do not all share to the names of those who have it."""
    families = [one_line(customer.family_name or "") for customer in customers]
    sharing: dict[tuple[str, Any], list[int]] = {}
    for index, holder in enumerate(holders):
        for name, fact in holder.items():
            sharing.setdefault((name, fact.value), []).append(index)
    everyone, names = Counter(families), {}
    for key, indexes in sharing.items():
        if len(indexes) < len(holders):
            # A family name will do only if all who bear it have the detail.
            bearers = Counter(families[index] for index in indexes)
            whole = [family for family, count in bearers.items() if count == everyone[family]]
            names[key] = frozenset([*whole, *(one_line(customers[index].name) for index in indexes)])
    return [
        {name: fact._replace(only_of=names.get((name, fact.value))) for name, fact in holder.items()}
        for holder in holders
    ]


class FactSheet:
    """`facts` describe the whole case. `accounts`, `holders`, `hits`, `reasons` and `answers` describe its parts.

    `holders` has an entry for each holder of an account, or one with the account's facts where none is known.
    """

    def __init__(
        self,
        evidence: Evidence,
        attributes: Sequence[Attribute],
        *,
        statements: Iterable[str] = (),
        day_first: bool = False,
        given: Mapping[str, Any] | None = None,
    ) -> None:
        """`given` replaces the computed values, for past reports of which only the facts were kept."""
        self.evidence = evidence
        self.attributes = attributes
        self.day_first = day_first
        lines = filter(None, map(one_line, statements))
        self.statements = tuple(line if line.endswith((".", "!", "?")) else f"{line}." for line in lines)
        own = evidence.own
        # Many attributes rest on the same rows.
        self._sources = {id(rows): own.sources(rows) for rows in (own.payments, own.incoming, own.outgoing)}
        self.facts: Facts = {}
        for attribute in attributes:
            computed = attribute.compute(evidence) if given is None else (given.get(attribute.name), ())
            if computed is not None and computed[0] is not None:
                self._add(attribute, *computed)
        self.accounts: dict[Party, Facts] = {}
        self.holders: dict[Party, list[Facts]] = {}
        for books in evidence.books:
            for party in {*books.accounts, *books.holders}:
                self._add_account(books, party)
        self.hits = self._hits()
        self.reasons = [
            self.group([self.case_source], "consortium", reason=(Kind.TEXT, one_line(reason.text).rstrip(".")))
            for reason in evidence.case.reasons
            if reason.points > 0 and reason.text.strip(". ")
        ]
        self.answers = [
            self.group(
                [Source("disclosure", answer.bank, answer.case_id)],
                "own",
                peer=(Kind.BANK, evidence.bank_name(answer.bank)),
                disclosed_on=(Kind.DATE, answer.disclosed_at.date(), r"disclos|answer|respon|shar"),
                legal_basis=(Kind.TEXT, one_line(answer.legal_basis).rstrip(".")),
            )
            for answer in evidence.disclosures
        ]

    @property
    def case_source(self) -> Source:
        return Source("case", self.evidence.case.bank, self.evidence.case.case_id)

    def everything(self) -> list[Fact]:
        holders = chain(*self.holders.values())
        return [*chain(*map(dict.values, [self.facts, *holders, *self.hits, *self.reasons, *self.answers]))]

    def group(
        self, sources: Iterable[Source], origin: Origin, about: Party | None = None, /, **values: tuple[Any, ...]
    ) -> Facts:
        """Facts from the same rows. Each value is (kind, value) or (kind, value, cue); empty ones are left out."""
        rows, facts = tuple(sources), {}
        for name, entry in values.items():
            kind, value = entry[0], entry[1]
            if isinstance(value, str):
                value = (text,) if (text := one_line(value)) else None
            elif value is not None:
                text = show(kind, value, day_first=self.day_first)
            if value is not None:
                facts[name] = Fact(name, kind, value, text, rows, origin, entry[2] if len(entry) > 2 else None, about)
        return facts

    def _add(self, attribute: Attribute, value: Any, rows: Sequence[Payment | Source]) -> None:
        try:
            value = coerce(attribute.kind, value)
        except ValueError as error:
            raise InputError(f"attribute {attribute.name}: {error}") from None
        if value in ((), {}) or (attribute.kind in WORDED and not all(value)):
            return
        bank = self.evidence.case.bank
        sources = self._sources.get(id(rows)) or tuple(
            row if isinstance(row, Source) else Source("payment", bank, row.transaction_id) for row in rows
        )
        text = show(attribute.kind, value, day_first=self.day_first)
        self.facts[attribute.name] = Fact(
            attribute.name,
            attribute.kind,
            value,
            text,
            sources or (self.case_source,),
            attribute.origin,
            attribute.cue,
        )

    def _add_account(self, books: Books, party: Party) -> None:
        origin: Origin = "own" if books is self.evidence.own else "peer"
        group = partial(self.group, [Source("customer", *party)], origin, party)
        account = self.accounts[party] = group(
            account=(Kind.ACCOUNT, party[1]),
            role=(Kind.ROLE, (books.roles[party][0], False) if party in books.roles else None),
            opened_on=(Kind.DATE, books.opened(party), r"open|since"),
        )
        customers = books.holders.get(party, [])
        holders = [
            group(
                **{name: (kind, getattr(customer, name), cue) for name, (kind, cue) in _HOLDER_FIELDS.items()},
                address=(Kind.TEXT, address(customer)),
            )
            for customer in customers
        ]
        if party in books.joint:
            holders = _told_apart(customers, holders)
            if len(holders) <= MAX_JOINT and all("name" in holder for holder in holders):
                account |= group(names=(Kind.NAME, tuple(holder["name"].text for holder in holders)))
        self.holders[party] = [account | holder for holder in holders or [{}]]

    def _hits(self) -> list[Facts]:
        bank = self.evidence.case.bank
        return [
            self.group(
                [Source("sanctions", bank, hit.account)],
                "own",
                (bank, hit.account),
                account=(Kind.ACCOUNT, hit.account),
                screened_name=(Kind.NAME, hit.screened_name),
                listed_name=(Kind.TEXT, hit.matched_name),
                list_entry=(Kind.TEXT, f"entry {hit.entity_id}"),
                list_name=(Kind.TEXT, hit.list_name + ("" if hit.list_name.lower().endswith("list") else " list")),
            )
            for hit in self.evidence.case.sanctions_hits
        ]
