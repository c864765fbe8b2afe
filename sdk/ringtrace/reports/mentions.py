"""Finds every number, date and name in a text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from operator import attrgetter
from typing import Any

from ringtrace.model.case import Role
from ringtrace.reports.facts import FactSheet
from ringtrace.reports.values import (
    ACCOUNT,
    BANK,
    DATE,
    MONEY,
    MONTHS,
    NAME,
    NUMBER,
    PERCENT,
    REFERENCE,
    ROLE,
    TEXT,
    TIME,
    WORDED,
    Kind,
    one_line,
)

_WORD_NUMBERS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELLED = {word: value for value, word in enumerate(_WORD_NUMBERS.split())}
_SPELLED |= {word: 20 + 10 * index for index, word in enumerate(_TENS.split())}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "k": 10**3, "m": 10**6}
_SYMBOLS = {"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP", "dollar": "USD", "euro": "EUR", "pound": "GBP"}
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]}|\\.)?" for name in MONTHS)
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(MONTHS, start=1)}
_DIGITS = r"(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?"

_VALUE = re.compile(
    rf"""(?<!\w)(?=[-\d$€£A-Zaefnostz])
    (?=[-\d$€£A-Z]|as\ |zer|one|tw|thr|thi|four|fort|fi[vf]|six|sev|eig|nin|ten|ele)(?:
      (?P<fixed>314\(b\)|(?<![^\n])\d\d?(?=[.)]\ )|two(?=\ ends)|(?<=out\ of\ )100\b|(?<=\d/)100\b)
    | (?P<iso>\d{{4}}-\d\d-\d\d)\b
    | (?P<slashed>\d\d?[/.]\d\d?[/.]\d{{4}})\b
    | (?:(?P<day_first>\d\d?)(?:st|nd|rd|th)?\ (?:of\ )?)?(?P<month>{_MONTH})(?!\w)
      (?(day_first)|(?:\ (?P<day>\d\d?)(?:st|nd|rd|th)?\b)?)(?:,?\ (?P<year>\d{{4}})\b)?
    | (?P<hour>\d\d?):(?P<minute>\d\d)(?::\d\d)?(?:\ ?(?P<half>[aApP])\.?[mM]\b)?
    | (?:(?P<currency>[A-Z]{{3}}|(?:US)?\$|[€£])\ ?)?(?P<sign>(?<![\w.])-)?
      (?:(?P<digits>{_DIGITS})
        |(?=[A-Za-z])(?P<spelled>(?ai:{"|".join(sorted(_SPELLED, key=len, reverse=True))}))
         (?:-(?P<ones>{"|".join(_WORD_NUMBERS.split()[1:10])}))?\b)
      (?:\ ?(?P<scale>{"|".join(_SCALES)}|K|M)\b)?
      (?:(?P<percent>\ ?%|\ per\ ?cent)|\ (?P<unit>[A-Z]{{3}}|dollar|euro|pound)s?\b|(?!\w))
    | as\ (?:an?\ |the\ )?(?P<role>source|intermediar(?:y|ie)|destination)s?\b(?!\ of\ (?!the\ ring))
    )""",
    re.VERBOSE,
)
_PREFIXES = {
    ACCOUNT: re.compile(r"(?i)\b(accounts?|a/c)( numbers?| nos?\.)?:? #?$"),
    REFERENCE: re.compile(r"(?i)\b(references?|ref\.?|case( is)?|transaction|id):? #?$"),
}
JOINERS = (", ", " and ", ", and ")
_NOT_CURRENCIES = frozenset({"UTC", "SAR", "AML", "KYC", "ACH", "ATM", "THE", "AND", "DOB"})


@dataclass(slots=True)
class Mention:
    """`kind` is None for a word that only looks like a name. `lead` and `trail` reach to the neighbouring mentions.

    A date's value is its first and last day, which differ for a whole month; an impossible date's is None.
    A time's is (hour, minute), money's is (currency, amount), and a worded kind's is the fact sheet's spelling.
    """

    start: int
    end: int
    kind: Kind | None
    value: Any
    lead: str = ""
    trail: str = ""


@dataclass(slots=True)
class Sentence:
    start: int
    end: int
    mentions: list[Mention] = field(default_factory=list)


class Scanner:
    def __init__(self, sheet: FactSheet) -> None:
        self._sheet = sheet
        self._literals: dict[str, list[Kind]] = {}
        self._currencies: set[str] = set()
        evidence = sheet.evidence
        for fact in sheet.everything():
            if fact.kind in WORDED:
                for text in fact.value:
                    self._learn(text, fact.kind)
            elif fact.kind is MONEY:
                self._currencies.update(fact.value)
        for books in evidence.books:
            for bank in {books.bank, *evidence.case.peers, *(bank for bank, _ in books.parties)}:
                self._learn(evidence.bank_name(bank), BANK)
            for _, account in books.parties:
                self._learn(one_line(account), ACCOUNT)
            for payment in books.payments:
                self._learn(one_line(payment.transaction_id), REFERENCE)
                self._currencies.add(payment.currency)
            for holders in books.holders.values():
                for holder in holders:
                    self._learn(one_line(holder.family_name or ""), NAME)
        for statement in sheet.statements:
            self._learn(statement.rstrip(".!?"), TEXT)

    def _learn(self, text: str, kind: Kind) -> None:
        if text and kind not in (kinds := self._literals.setdefault(text, [])):
            kinds.append(kind)

    def sentences(self, text: str) -> list[Sentence]:
        found = [*self._known(text)]
        # A long id always counts as one, so it need not be read as a number too.
        ids = {(mention.start, mention.end) for mention in found if mention.end - mention.start > 4}
        found += self._values(text, ids)
        found.sort(key=attrgetter("end"), reverse=True)
        found.sort(key=attrgetter("start"))
        mentions: list[Mention] = []
        for mention in found:
            if (not mentions or mention.start >= mentions[-1].end) and (
                mention.kind or self._fits(text, mention, mentions)
            ):
                mentions.append(mention)
        return _split(text, mentions)

    def _fits(self, text: str, mention: Mention, earlier: list[Mention]) -> bool:
        """Settle a literal's kind. An id such as `7` or `mule` counts only after a word such as "account"."""
        literal, kinds = mention.value
        plain = literal.isalpha() or (literal.isdigit() and len(literal) < 5) or len(literal) < 3
        if len(kinds) == 1 and not (plain and kinds[0] in _PREFIXES):
            mention.kind, mention.value = kinds[0], literal
            return True
        before = text[max(0, mention.start - 20) : mention.start]
        listing = earlier and text[earlier[-1].end : mention.start] in JOINERS and earlier[-1].kind
        if listing and re.match(r" (\w+ )?(payment|account|bank)s?\b", text[mention.end : mention.end + 30]):
            listing = None
        announced = [kind for kind in kinds if kind in _PREFIXES and _PREFIXES[kind].search(before)]
        usable = announced or [kind for kind in kinds if kind not in _PREFIXES or not plain or kind is listing]
        if BANK in usable and NAME in usable:
            # A bank may itself be a customer.
            usable = [
                NAME if text.startswith((" (account", " holds", " jointly", " on account"), mention.end) else BANK
            ]
        if usable:
            mention.kind, mention.value = usable[0], literal
        return bool(usable)

    def _known(self, text: str) -> Iterator[Mention]:
        lowered = lower(text)
        for literal, kinds in self._literals.items():
            # Only a phrase may change its case: the name Long is not the word "long".
            needle, haystack = (lower(literal), lowered) if " " in literal else (literal, text)
            start = haystack.find(needle)
            while start >= 0:
                end = start + len(literal)
                inside = start and text[start - 1].isalnum() and literal[0].isalnum()
                if not inside and not (literal[-1].isalnum() and _continues(text, end)):
                    yield Mention(start, end, None, (literal, kinds))
                start = haystack.find(needle, start + 1)

    def _values(self, text: str, ids: set[tuple[int, int]]) -> Iterator[Mention]:
        named = [one_line(currency) for currency in self._currencies if not re.fullmatch("[A-Z]{3}|", currency)]
        for currency in named:
            for found in re.finditer(rf"{re.escape(currency)} ({_DIGITS})", text):
                yield Mention(*found.span(), MONEY, (currency, Decimal(found[1].replace(",", ""))))
        days: dict[str, tuple[date, date] | None] = {}
        for found in _VALUE.finditer(text):
            start, end = found.span()
            written = found[0]
            if written in days:
                yield Mention(start, end, DATE, days[written])
            elif (start, end) in ids and written.isdigit():
                continue
            elif found["digits"] or found["spelled"]:
                if mention := self._number(found):
                    yield mention
            elif found["fixed"]:
                yield Mention(start, end, TEXT, None)
            elif found["role"]:
                yield Mention(start + 3, end, ROLE, Role(found["role"].replace("rie", "ry")))
            elif found["hour"]:
                yield Mention(start, end, TIME, _time(found))
            elif written != "May":
                days[written] = self._days(found)
                yield Mention(start, end, DATE, days[written])
            elif text[max(0, start - 3) : start] == "in ":
                yield Mention(start, end, DATE, self._days(found))

    def _number(self, found: re.Match[str]) -> Mention | None:
        start, end = found.span()
        if digits := found["digits"]:
            number = Decimal(digits.replace(",", ""))
        else:
            number = Decimal(_SPELLED[found["spelled"].lower()] + _SPELLED.get(found["ones"], 0))
            if number == 1 and not re.match(
                r" (\w+ )?(pay|trans|acc|bank|day|hour|route|layer)", found.string[end : end + 30]
            ):
                return None
        if found["scale"] or found["sign"]:
            number *= _SCALES.get((found["scale"] or "").lower(), 1) * (-1 if found["sign"] else 1)
        if found["percent"]:
            return Mention(start, end, PERCENT, number)
        for currency in found.group("currency", "unit"):
            if currency and (currency not in _NOT_CURRENCIES or currency in self._currencies):
                return Mention(start, end, MONEY, (_SYMBOLS.get(currency, currency), number))
        if "" in self._currencies and "." in (digits or "")[:-2]:
            return Mention(start, end, MONEY, ("", number))
        return Mention(found.start("digits") if digits else start, end, NUMBER, number)

    def _days(self, found: re.Match[str]) -> tuple[date, date] | None:
        try:
            if found["iso"]:
                day = date.fromisoformat(found["iso"])
            elif found["slashed"]:
                first, second, year = map(int, re.split("[/.]", found["slashed"]))
                day = date(year, second, first) if self._sheet.day_first else date(year, first, second)
            else:
                month = _MONTH_NUMBERS[found["month"][:3]]
                period = self._sheet.evidence.case.period
                year = int(found["year"] or (period.first_day.year + (month < period.first_day.month)))
                if not (number := found["day"] or found["day_first"]):
                    following = date(year + month // 12, month % 12 + 1, 1)
                    return date(year, month, 1), date.fromordinal(following.toordinal() - 1)
                day = date(year, month, int(number))
        except ValueError:
            return None
        return day, day


def lower(text: str) -> str:
    """Lower case of the same length: "İ" is the one letter that would grow."""
    return text.replace("İ", "I").lower()


def _continues(text: str, end: int) -> bool:
    """Whether a word or number goes on, as `12` does in `12A` and `12.50`."""
    following = text[end : end + 2]
    return following[:1].isalnum() or (following[:1] in ".,:" and following[1:].isdigit())


def _time(found: re.Match[str]) -> tuple[int, int]:
    hour, minute = int(found["hour"]), int(found["minute"])
    if found["half"]:
        hour = hour % 12 + (12 if found["half"] in "pP" else 0)
    return hour, minute


_SENTENCE_END = re.compile(r"[.!?\n](?:(?<=\n)\n+|(?<!\n)(?<!\b(?:Mr|Ms|Dr|No|no).)(?<!\b(?:Mrs|Ref).)(?:\s+|$))")


def _split(text: str, mentions: list[Mention]) -> list[Sentence]:
    """A full stop inside a mention, as in a company's name, ends no sentence."""
    sentences = [Sentence(0, len(text))]
    position = 0
    for mention in [*mentions, None]:
        stop = mention.start if mention else len(text)
        for end in _SENTENCE_END.finditer(text, position, stop):
            sentence = sentences[-1]
            sentence.end = end.start()
            if sentence.mentions:
                sentence.mentions[-1].trail = text[sentence.mentions[-1].end : end.start()].lower()
            sentences.append(Sentence(end.end(), len(text)))
            position = end.end()
        between = text[position:stop].lower().replace("\n", " ")
        if sentences[-1].mentions:
            sentences[-1].mentions[-1].trail = between
        if mention:
            mention.lead = between
            sentences[-1].mentions.append(mention)
            position = mention.end
    return sentences
