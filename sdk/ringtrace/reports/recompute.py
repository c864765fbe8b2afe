"""Checks a claim by finding the payments that it speaks of and recomputing its figures from them."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from ringtrace.model.case import Payment, Role
from ringtrace.reports.claims import Claim, Side
from ringtrace.reports.evidence import Books, Party, payee, payer
from ringtrace.reports.mentions import JOINERS, Mention
from ringtrace.reports.values import (
    ACCOUNT,
    BANK,
    DATE,
    MONEY,
    NUMBER,
    REFERENCE,
    TIME,
    Kind,
    mean,
    one_line,
    show_amount,
)

NOT_THEN = "none of the payments described was made then"

_PARTY: dict[Side | None, Callable[[Payment], Party]] = {"payer": payer, "payee": payee}
_STATISTIC = re.compile(
    r"\b(?=[abchilmrstuw])(?:(?P<sum>total|sum|aggregat|altogether|combined|in all|worth\b"
    r"|(?:came|amount\w+|add\w* up) to)"
    r"|(?P<max>largest|highest|biggest|maximum|up to)|(?P<min>smallest|lowest|minimum|rang\w+)"
    r"|(?P<mean>averag|mean\b))"
)
_UNIT = re.compile(
    r" (?:[a-z]+ ){0,2}?(?:(?P<payments>payment|transfer|transaction|credit|debit|deposit|wire|receipt|withdrawal)"
    r"|(?P<parties>account|counterpart(?:y|ie)|sender|payer|recipient|payee|beneficiar(?:y|ie))"
    r"|(?P<banks>bank|institution)|(?P<days>day))s?\b"
)
_ROLE_SUBJECT = re.compile(r"\b(?:(source)|(intermediar|mule)|(destination))")
_OTHER_SIDE = re.compile(r"\b(?:from|to)\b(?! _)")
_ONE_SUBJECT = re.compile(r"\b(it|he|she|th(e|is) (same )?(account|customer|holder|subject|company))\b")
_ONE_PAYMENT = re.compile(r"\b(an?|another|the) (\w+ )?(payment|transfer|transaction|wire|deposit|credit|debit)\b")
_FIRST = re.compile(r"\b(first|earliest|began|beginning|started|starting)\b")
_LAST = re.compile(r"\b(last|latest|final|ended|ending)\b")
_HEDGES = {
    "about": ("about ", "approximately ", "roughly ", "around ", "some ", "nearly ", "almost "),
    "above": ("more than ", "in excess of ", "at least ", "over "),
    "below": ("less than ", "under ", "at most "),
}
_HEDGE_WORDS = tuple(word for words in _HEDGES.values() for word in words)
_ABOUT = Decimal("0.05")
# Amounts are shown to eight decimals.
_UNSHOWN = Decimal("1e-8")

# What a name, an account id or a bank's name in the text may stand for.
Resolve = Callable[[Mention], frozenset[Party]]


class Verdict(NamedTuple):
    rows: Sequence[Payment]
    faults: list[tuple[Mention, str]]


def agrees(mention: Mention, written: Decimal, actual: Decimal) -> bool:
    """Equal as shown, or near enough after a word such as "about" or "more than"."""
    if written == actual or abs(written - actual) < _UNSHOWN:
        return True
    hedge = hedge_of(mention)
    if hedge == "about":
        return abs(written - actual) <= abs(actual) * _ABOUT
    return (hedge == "above" and written <= actual) or (hedge == "below" and written >= actual)


def hedge_of(mention: Mention) -> str | None:
    if not mention.lead.endswith(_HEDGE_WORDS):
        return None
    # "Over 5 days" and "over 3 routes" are no comparisons.
    if mention.lead.endswith("over ") and mention.kind is NUMBER:
        return None
    return next(hedge for hedge, words in _HEDGES.items() if mention.lead.endswith(words))


def judge(claim: Claim, books: Books, resolve: Resolve, last_subject: frozenset[Party]) -> Verdict:
    """The best of the readings that the claim's words allow."""

    def at_home(mention: Mention) -> frozenset[Party]:
        """Another bank may have an account of the same number; with no bank named, it is the bank's own."""
        parties = resolve(mention)
        return (parties & books.accounts or parties) if mention.kind is ACCOUNT else parties

    verdicts = []
    for meaning in (resolve, at_home):
        for rows in _readings(claim, books, meaning, last_subject):
            verdicts.append(Verdict(rows, [*_faults(claim, rows, books, meaning)]))
            if rows and not verdicts[-1].faults:
                return verdicts[-1]
    return min(verdicts, key=lambda verdict: (not verdict.rows, len(verdict.faults)))


def _readings(claim: Claim, books: Books, resolve: Resolve, last_subject: frozenset[Party]) -> Iterator[list[Payment]]:
    rows = _at_the_time(claim, books.internal if claim.way == "internal" else books.payments)
    named = _named(claim, resolve)
    for side, parties in named.items():
        if side:
            end = _PARTY[side]
            rows = [row for row in rows if end(row) in parties]
        else:
            rows = [row for row in rows if payer(row) in parties or payee(row) in parties]
    readings = [rows]
    if claim.subject and claim.way != "internal":
        own, other = (payer, payee) if claim.subject == "payer" else (payee, payer)
        external = [row for row in rows if other(row) not in books.accounts]
        if claim.subject in named and not claim.own_subject:
            readings.append(external)
        else:
            subject = _implied_subject(claim, books, last_subject)
            # What the accounts together received or sent leaves out what they paid each other.
            scopes = (external, rows) if named or subject != books.accounts else (external,)
            readings = [[row for row in scope if own(row) in subject] for scope in scopes]
            if named and not claim.own_subject and not readings[1]:
                readings.append(rows)
    yield from readings
    # "USD 500 and USD 700, a total of USD 1,200" speaks of just the payments that it lists.
    singles = [mention for mention, statistic in _statistics(claim) if statistic is None]
    if len(singles) > 1 or (singles and (claim.of(NUMBER) or _ONE_PAYMENT.search(claim.words))):
        for scope in readings:
            picked: dict[int, Payment] = {}
            for mention in singles:
                row = next((row for row in scope if id(row) not in picked and _is(mention, row)), None)
                picked |= {id(row): row} if row else {}
            if len(picked) == len(singles):
                yield sorted(picked.values(), key=lambda row: row.timestamp)


def _is(mention: Mention, row: Payment) -> bool:
    return bool(one_line(row.currency) == mention.value[0]) and agrees(mention, mention.value[1], row.amount)


def _named(claim: Claim, resolve: Resolve) -> dict[Side | None, frozenset[Party]]:
    """The accounts that each side may be. A name, an id and a bank on one side narrow each other."""
    groups: dict[tuple[Side | None, Kind | None], frozenset[Party]] = {}
    for mention in claim.parties:
        side = claim.sides.get(mention.start)
        if mention.start not in claim.examples and (side or mention.kind is not BANK):
            groups[side, mention.kind] = groups.get((side, mention.kind), frozenset()) | resolve(mention)
    named: dict[Side | None, frozenset[Party]] = {}
    for (side, _), parties in groups.items():
        named[side] = named[side] & parties if side in named else parties
    return named


def _implied_subject(claim: Claim, books: Books, last_subject: frozenset[Party]) -> frozenset[Party]:
    opening = _OTHER_SIDE.split(claim.words, 1)[0]
    if found := _ROLE_SUBJECT.search(opening):
        return frozenset(books.with_role(list(Role)[(found.lastindex or 1) - 1]))
    return last_subject if last_subject & books.accounts and _ONE_SUBJECT.search(opening) else books.accounts


def _at_the_time(claim: Claim, rows: list[Payment]) -> list[Payment]:
    if references := {mention.value for mention in claim.of(REFERENCE)}:
        rows = [row for row in rows if one_line(row.transaction_id) in references]
    dates = [mention for mention in claim.of(DATE) if mention.value]
    if dates and not _is_boundary(claim):
        first, last = dates[0].value[0], dates[-1].value[1]
        if len(dates) == 1 and dates[0].lead.endswith(("since ", "from ", "after ")):
            last = date.max
        elif len(dates) == 1 and dates[0].lead.endswith(("by ", "until ", "before ", "through ")):
            first = date.min
        rows = [row for row in rows if first <= row.timestamp.date() <= last]
    if len(times := claim.of(TIME)) == 1:
        rows = [row for row in rows if (row.timestamp.hour, row.timestamp.minute) == times[0].value]
    return rows


def _is_boundary(claim: Claim) -> bool:
    """Whether the dates are said to be those on which the payments began or ended, and so pick none."""
    if claim.of(MONEY) or any(_UNIT.match(mention.trail) for mention in claim.of(NUMBER)):
        return False
    return len(claim.of(DATE)) == 2 or bool(_FIRST.search(claim.words) or _LAST.search(claim.words))


@lru_cache(maxsize=1024)
def _statistic(lead: str, trail: str) -> tuple[str | None, bool]:
    """What the words beside an amount call it, and whether it opens a range."""
    after = _STATISTIC.match(trail.lstrip(" ").removeprefix("in "))
    found = [after, *_STATISTIC.finditer(lead)][-1]
    return (found.lastgroup, found[0].startswith("rang")) if found else (None, False)


def _statistics(claim: Claim) -> Iterator[tuple[Mention, str | None]]:
    statistic, ranging, lead = None, False, ""
    for mention in claim.mentions if claim.of(MONEY) else ():
        # The word may stand before a party, as in "the largest payment to account 7 was".
        lead += mention.lead
        if mention.kind is not MONEY:
            continue
        if ranging and mention.lead in (" to ", " and "):
            statistic, ranging = "max", False
        elif not (statistic and mention.lead in (" and ", ", ", ", and ")):
            statistic, ranging = _statistic(lead, mention.trail)
        lead = ""
        yield mention, statistic


def _faults(claim: Claim, rows: Sequence[Payment], books: Books, resolve: Resolve) -> Iterator[tuple[Mention, str]]:
    if not rows:
        blamed = claim.of(MONEY) or [mention for mention in claim.mentions if mention not in claim.parties]
        yield (blamed or claim.parties)[0], "no payment in the case fits the parties, direction and time given"
        return
    for mention, statistic in _statistics(claim):
        if problem := _money_fault(mention, statistic, rows):
            yield mention, problem
    for mention in claim.of(NUMBER):
        counts = _counts(claim, mention, rows, books)
        if not any(agrees(mention, mention.value, Decimal(count)) for count in counts):
            yield mention, f"the payments described give {counts[0]:,}" if counts else ""
    yield from _date_faults(claim, rows)
    for mention in claim.parties:
        side, parties = claim.sides.get(mention.start), resolve(mention)
        if side and parties.isdisjoint(map(_PARTY[side], rows)):
            yield mention, f"it is not the {side} of any of the payments described"


def _money_fault(mention: Mention, statistic: str | None, rows: Sequence[Payment]) -> str | None:
    currency, written = mention.value
    values = [row.amount for row in rows if row.currency == currency or one_line(row.currency) == currency]
    if not values:
        return f"none of the payments described is in {currency}"
    # With no word for it, an amount is the total, or that of each payment, or one item of a list.
    in_list = mention.lead in JOINERS or mention.trail in JOINERS
    if statistic is None and (any if in_list else all)(agrees(mention, written, value) for value in values):
        return None
    measures: dict[str | None, Callable[[list[Decimal]], Decimal]] = {"max": max, "min": min, "mean": mean}
    actual = measures[statistic](values) if statistic in measures else sum(values, Decimal(0))
    return None if agrees(mention, written, actual) else f"the payments described give {currency} {show_amount(actual)}"


def _counts(claim: Claim, mention: Mention, rows: Sequence[Payment], books: Books) -> list[int]:
    unit = _UNIT.match(mention.trail)
    if not unit:
        return []
    if unit["payments"]:
        return [len(rows)]
    if unit["days"]:
        days = {row.timestamp.date() for row in rows}
        return [(max(days) - min(days)).days + 1, len(days)]
    side = claim.sides.get(mention.start)
    if unit["parties"] in ("sender", "payer", "recipient", "payee") or (unit["parties"] or "").startswith("benef"):
        side = "payer" if unit["parties"] in ("sender", "payer") else "payee"
    if side:
        parties = set(map(_PARTY[side], rows))
    else:
        parties = {party for row in rows for party in (payer(row), payee(row))}
        parties = parties & books.accounts if unit["parties"] == "account" else parties - books.accounts
    return [len(parties) if unit["parties"] else len({bank for bank, _ in parties})]


def _date_faults(claim: Claim, rows: Sequence[Payment]) -> Iterator[tuple[Mention, str]]:
    dates, boundary = claim.of(DATE), _is_boundary(claim)
    days = [row.timestamp.date() for row in rows]
    for index, mention in enumerate(dates):
        first, last = mention.value or (date.max, date.min)
        allowed, problem = days, NOT_THEN
        if boundary:
            opens = index == 0 and (len(dates) == 2 or _FIRST.search(claim.words))
            allowed = days[:1] if opens else days[-1:]
            problem = f"the {'first' if opens else 'last'} of the payments described was made on {allowed[0]}"
        if not any(first <= day <= last for day in allowed):
            yield mention, problem
    for mention in claim.of(TIME):
        if not any((row.timestamp.hour, row.timestamp.minute) == mention.value for row in rows):
            yield mention, NOT_THEN
