"""The fact sheet: typed values, each with the rows that it came from."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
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


Facts = dict[str, Fact]

_HOLDER_FIELDS = {
    "name": (Kind.NAME, None),
    "birth_date": (Kind.DATE, r"born|birth|dob|incorporat|founded"),
    "occupation": (Kind.TEXT, None),
    "tax_id": (Kind.TEXT, None),
    "opened_on": (Kind.DATE, r"open|since"),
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


class FactSheet:
    """`facts` describe the whole case. `holders`, `hits`, `reasons` and `answers` hold the facts of each part."""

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
        self.holders = {
            party: self._holder(books, party) for books in evidence.books for party in {*books.accounts, *books.holders}
        }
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
        groups = [self.facts, *self.holders.values(), *self.hits, *self.reasons, *self.answers]
        return [fact for group in groups for fact in group.values()]

    def group(
        self, sources: Iterable[Source], origin: Origin, about: Party | None = None, /, **values: tuple[Any, ...]
    ) -> Facts:
        """Facts from the same rows. Each value is (kind, value) or (kind, value, cue); empty ones are left out."""
        rows, facts = tuple(sources), {}
        for name, (kind, value, *cue) in values.items():
            if isinstance(value, str):
                value = (text,) if (text := one_line(value)) else None
            if value is not None:
                text = show(kind, value, day_first=self.day_first)
                facts[name] = Fact(name, kind, value, text, rows, origin, cue[0] if cue else None, about)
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

    def _holder(self, books: Books, party: Party) -> Facts:
        values: dict[str, tuple[Any, ...]] = {"account": (Kind.ACCOUNT, party[1])}
        if party in books.roles:
            values["role"] = Kind.ROLE, (books.roles[party][0], False)
        if customer := books.holders.get(party):
            values |= {name: (kind, getattr(customer, name), cue) for name, (kind, cue) in _HOLDER_FIELDS.items()}
            values["address"] = Kind.TEXT, address(customer)
        origin: Origin = "own" if books is self.evidence.own else "peer"
        return self.group([Source("customer", *party)], origin, party, **values)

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
                list_name=(Kind.TEXT, f"{hit.list_name} list"),
            )
            for hit in self.evidence.case.sanctions_hits
        ]
