"""The fidelity check: every number, date and name in a text must have the right fact behind it.

It reads the finished text, so it treats a model's draft, a template's and a person's alike.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from ringtrace.errors import InputError
from ringtrace.model.case import Payment
from ringtrace.reports.claims import Claim, blanked, read_claims, speaks_of_paying
from ringtrace.reports.evidence import Books, Party
from ringtrace.reports.facts import GAP_LABELS, Fact, FactSheet
from ringtrace.reports.joint import credited_to_one, name_lists, spoken_of, wrong_holders
from ringtrace.reports.mentions import JOINERS, Mention, Scanner, Sentence
from ringtrace.reports.names import stray_names
from ringtrace.reports.recompute import NOT_THEN, agrees, hedge_of, judge
from ringtrace.reports.templates import PLACEHOLDER, Link
from ringtrace.reports.values import (
    ACCOUNT,
    BANK,
    DATE,
    MONEY,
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

MAX_CHARACTERS = 100_000
MAX_SENTENCE = 4_000
MAX_VALUES_IN_SENTENCE = 200

Rule = Literal["unsupported", "misplaced", "recompute", "peer", "placeholder", "unreadable"]

_REACH = 200
_NOBODY: frozenset[Party] = frozenset()
_FIGURES = (MONEY, NUMBER, PERCENT, DATE, TIME)
# A count of days or of accounts may also be that of just the payments that a sentence describes.
_ALSO_OF_PAYMENTS = ("duration_days", "account_count")
_PARTIES = (NAME, ACCOUNT)
_NAMED = (*_PARTIES, BANK)
_TOLD = re.compile(r"^,? (has |also )?(disclos|report(ed|s) that|state[sd]|said|says|told|confirm|advis|answer|respon)")
_HOLDS = re.compile(
    r"^(['’]s|,)? ?\(?((which |who )?(holds|owns|is held by|belongs to)|held by|in the name of|on)? ?(account)? ?$"
)
_COUNTED = re.compile(r" (payments|transactions|transfers|credits|debits|accounts|days|hours)\b")
_AT = re.compile(r"^\)?,? (is |was )?(held )?(at|with) $")
_BESIDE: dict[Kind | None, re.Pattern[str]] = {NAME: _HOLDS, ACCOUNT: _HOLDS, BANK: _AT}


class Finding(NamedTuple):
    """A fault in the characters from `start` to `end`."""

    start: int
    end: int
    rule: Rule
    message: str


def check(text: str, sheet: FactSheet) -> tuple[tuple[Finding, ...], Iterable[Link]]:
    """The faults in `text`, and the rows behind each value that passed, which are looked up only if asked for."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the narrative has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}")
    if not text.strip():
        return (Finding(0, 0, "unreadable", "the narrative is empty"),), ()
    return _Check(text, sheet).run()


def has_value(fact: Fact, mention: Mention) -> bool:
    """Whether the mention gives the fact's value, or one of its values, wherever it stands."""
    if fact.kind is not mention.kind or mention.value is None:
        return False
    if fact.kind in WORDED:
        return mention.value in fact.value
    if fact.kind is MONEY:
        currency, amount = mention.value
        return currency in fact.value and agrees(mention, amount, fact.value[currency])
    if fact.kind is DATE:
        return bool(mention.value[0] <= fact.value <= mention.value[1])
    if fact.kind in (ROLE, TIME):
        return bool(mention.value == (fact.value[0] if fact.kind is ROLE else (fact.value.hour, fact.value.minute)))
    return agrees(mention, mention.value, fact.value)


class _Check:
    def __init__(self, text: str, sheet: FactSheet) -> None:
        self._text = text
        self._sheet = sheet
        self._evidence = sheet.evidence
        self._findings: dict[int, Finding] = {}
        self._links: dict[int, tuple[int, Fact | tuple[Kind | None, Books, Sequence[Payment]]]] = {}
        self._subject: frozenset[Party] = frozenset()
        self._names: list[list[Mention]] = []  # in this sentence, or else the last ones before it
        self._facts: dict[Kind | None, list[Fact]] = {}
        self._parties: dict[tuple[Kind | None, str], set[Party]] = {}
        self._exact: dict[tuple[Kind | None, object], list[Fact]] = {}
        for fact in sheet.everything():
            self._facts.setdefault(fact.kind, []).append(fact)
            for value in fact.value if fact.kind in WORDED or fact.kind is MONEY else [fact.value]:
                self._exact.setdefault((fact.kind, value), []).append(fact)
                if fact.kind is NAME and fact.about:
                    self._parties.setdefault((NAME, value), set()).add(fact.about)
        cues: dict[Kind | None, set[str]] = {}
        for entry in (*sheet.attributes, *self._facts.get(DATE, ())):
            if entry.cue and entry.name not in _ALSO_OF_PAYMENTS:
                cues.setdefault(entry.kind, set()).add(entry.cue)
        self._cues = {kind: "|".join(sorted(patterns)) for kind, patterns in cues.items()}
        for books in self._evidence.books:
            names = {bank: self._evidence.bank_name(bank) for bank in {bank for bank, _ in books.parties}}
            for party in books.parties:
                self._parties.setdefault((ACCOUNT, one_line(party[1])), set()).add(party)
                self._parties.setdefault((BANK, names[party[0]]), set()).add(party)
            for party, holders in books.holders.items():
                for holder in holders:
                    self._parties.setdefault((NAME, one_line(holder.family_name or "")), set()).add(party)
        self._meanings = {key: frozenset(parties) for key, parties in self._parties.items()}

    def run(self) -> tuple[tuple[Finding, ...], Iterable[Link]]:
        for sentence in Scanner(self._sheet).sentences(self._text):
            if len(sentence.mentions) > MAX_VALUES_IN_SENTENCE or sentence.end - sentence.start > MAX_SENTENCE:
                self._fault(sentence.start, sentence.start + 30, "unreadable", "starts a sentence too long to check")
                continue
            words = blanked(self._text, sentence)
            for found in PLACEHOLDER.finditer(words):
                self._fault(
                    sentence.start + found.start(), sentence.start + found.end(), "placeholder", "is not filled"
                )
            for start, end in stray_names(self._text, sentence):
                self._fault(start, end, "unsupported", "has no fact behind it in the bank's records or a disclosure")
            if sentence.mentions:
                self._sentence(sentence, words)
        return tuple(sorted(self._findings.values())), self._passed()

    def _passed(self) -> Iterator[Link]:
        for start, (end, basis) in sorted(self._links.items()):
            if start in self._findings:
                continue
            if isinstance(basis, Fact):
                yield Link(start, end, basis.name, basis.origin, basis.sources)
            else:
                kind, books, rows = basis
                yield Link(start, end, f"{kind}", "own" if books is self._evidence.own else "peer", books.sources(rows))

    def _fault(self, start: int, end: int, rule: Rule, problem: str) -> None:
        self._findings.setdefault(start, Finding(start, end, rule, f'"{self._text[start:end]}" {problem}'))

    def _link(self, mention: Mention, fact: Fact) -> None:
        self._links[mention.start] = mention.end, fact

    def _resolve(self, mention: Mention) -> frozenset[Party]:
        return self._meanings.get((mention.kind, mention.value), _NOBODY)

    def _sentence(self, sentence: Sentence, words: str) -> None:
        books, teller = self._teller(sentence)
        mentions = [mention for mention in sentence.mentions if mention is not teller]
        parties = [self._resolve(mention) for mention in mentions if mention.kind in _PARTIES]
        named = parties[0] if parties else _NOBODY
        if len(parties) > 1:
            # Two holders may share a name, so an account number beside it is the better guide.
            numbered = [self._resolve(mention) for mention in mentions if mention.kind is ACCOUNT]
            named = _NOBODY.union(
                *(party for party in parties if party in numbered or all(map(party.isdisjoint, numbered)))
            )
        if len(mentions) > 1:
            self._neighbours(mentions)
        if parties:
            self._names = name_lists(mentions)
            for mention, problem in wrong_holders(mentions, self._names, self._resolve, self._evidence.books):
                self._fault(mention.start, mention.end, "misplaced", problem)
        if mentions and mentions[0].lead.startswith("not on record"):
            self._said_to_be_missing(mentions[0])
        open_mentions = [
            mention for mention in mentions if not self._settle(mention, sentence, words, books, named or self._subject)
        ]
        if open_mentions and (speaks_of_paying(words) or any(entry.kind not in _NAMED for entry in open_mentions)):
            self._claims(read_claims(words, sentence.start, open_mentions), books)
        if parties:
            self._subject = parties[0]
        elif "accounts" in words:
            self._subject = frozenset()

    def _teller(self, sentence: Sentence) -> tuple[Books, Mention | None]:
        """Whose records the sentence rests on: the bank's own, unless it credits another."""
        for mention in sentence.mentions:
            if mention.kind is BANK and (mention.lead.endswith("according to ") or _TOLD.match(mention.trail)):
                answers = mention.trail.startswith((" answered", " responded"))
                for books in self._evidence.peers.values() if answers else self._evidence.books:
                    if self._evidence.bank_name(books.bank) == mention.value:
                        return books, mention
                self._fault(mention.start, mention.end, "peer", "has made no disclosure on this case")
        return self._evidence.own, None

    def _neighbours(self, mentions: Sequence[Mention]) -> None:
        """A name beside an account must be its holder's, and a bank after it must be its bank."""
        listed: list[str] = []
        for first, second in pairwise(mentions):
            if first.kind in _PARTIES and second.kind in _BESIDE and first.kind is not second.kind:
                beside = _BESIDE[second.kind].match(second.lead)
                if beside and not self._resolve(first) & self._resolve(second):
                    self._fault(second.start, second.end, "misplaced", f"does not go with {first.value}")
            listed = [*listed, first.value] if second.lead in JOINERS and first.kind is BANK else []
            if second.value in listed:
                self._fault(second.start, second.end, "misplaced", "is listed twice")

    def _said_to_be_missing(self, mention: Mention) -> None:
        parties = self._resolve(mention) & self._evidence.own.accounts
        if mention.kind is ACCOUNT and not parties:
            self._fault(mention.start, mention.end, "misplaced", "is not one of the bank's accounts in the case")
        on_record = all if "one holder" in mention.lead else any
        for party in parties:
            holders = self._sheet.holders[party]
            if mention.kind is NAME:
                holders = [facts for facts in holders if "name" in facts and mention.value in facts["name"].text]
            for name, label in GAP_LABELS.items():
                if label in mention.trail and on_record(name in facts for facts in holders):
                    self._fault(mention.start, mention.end, "misplaced", f"does have this on record: {label}")

    def _is_of(self, fact: Fact, mention: Mention, named: frozenset[Party]) -> bool:
        """Whether the fact is about the account named and, on a joint account, about the holders named."""
        if fact.about and named and fact.about not in named:
            return False
        if fact.only_of is None:
            return True
        names = spoken_of(mention, self._names)
        return bool(names) and all(name.value in fact.only_of for name in names)

    def _settle(self, mention: Mention, sentence: Sentence, words: str, books: Books, named: frozenset[Party]) -> bool:
        """Match a value to a fact. False leaves it to be judged as part of a claim about payments."""
        kind = mention.kind
        if kind in _FIGURES:
            return self._settle_figure(mention, sentence, words, books, named)
        if kind is ROLE:
            parties = named or books.accounts
            facts = [fact for fact in self._facts.get(kind, ()) if fact.about in parties]
            witnesses = self._evidence.books if books is self._evidence.own else [books]
            holds = [mention.value in entry.roles.get(party, ()) for entry in witnesses for party in parties]
            if sum(holds) >= (1 if named else len(parties)) and facts:
                self._accept(mention, facts, books)
            else:
                self._fault(mention.start, mention.end, "misplaced", "is not the role of the accounts named")
            return True
        if kind is ACCOUNT and _COUNTED.match(mention.trail) and "account" not in mention.lead[-10:]:
            self._fault(mention.start, mention.end, "misplaced", "is an account, not a count")
        facts = self._exact.get((kind, mention.value), [])
        if kind is TEXT:
            fitting = [fact for fact in facts if self._is_of(fact, mention, named)]
            if fitting:
                self._accept(mention, fitting, books)
            elif facts:
                self._fault(mention.start, mention.end, "misplaced", "belongs to another account or holder")
            elif mention.value and (mention.lead.strip() or mention.trail.strip()):
                self._fault(mention.start, mention.end, "misplaced", "is a statement, and must stand as a sentence")
            elif mention.value:
                self._link(mention, Fact("statement", kind, (mention.value,), mention.value, (), "analyst"))
            return True
        if kind is BANK:
            return self._settle_bank(mention, sentence, words)
        if kind is REFERENCE and facts:
            self._link(mention, facts[0])
            return True
        parties = self._resolve(mention)
        if kind is NAME or not parties & self._evidence.own.parties:
            facts = facts or [fact for party in parties for fact in self._facts_of(party) if fact.kind is kind]
            if parties and not facts and not parties & books.parties:
                self._fault(mention.start, mention.end, "peer", "comes from a disclosure: say which bank made it")
        elif books is self._evidence.own:
            facts = [fact for fact in facts if fact.origin != "peer"]
        if facts:
            self._accept(mention, facts, books)
        return False

    def _facts_of(self, party: Party) -> list[Fact]:
        return [fact for holder in self._sheet.holders.get(party, ()) for fact in holder.values()]

    def _settle_bank(self, mention: Mention, sentence: Sentence, words: str) -> bool:
        context = _context(mention, sentence, words)
        cued = [fact for fact in self._facts.get(BANK, ()) if fact.cue and _says(fact.cue, context)]
        if fact := next((fact for fact in cued if has_value(fact, mention)), None):
            self._link(mention, fact)
        elif cued:
            self._fault(
                mention.start, mention.end, "misplaced", f"is not right here: [{cued[0].name}] is {cued[0].text}"
            )
        # The bank may name itself as the one who saw the payments: "Bank A received".
        return bool(cued) or (mention.value == self._evidence.bank_name(self._evidence.case.bank) and not mention.lead)

    def _settle_figure(
        self, mention: Mention, sentence: Sentence, words: str, books: Books, named: frozenset[Party]
    ) -> bool:
        if mention.kind is NUMBER:
            own = mention.trail.endswith((" at ", " with ")) and self._text.startswith(
                self._evidence.bank_name(self._evidence.case.bank), mention.end + len(mention.trail)
            )
            if own and mention.lead.endswith(("from ", "to ")):
                return False
            context = mention.trail + ("\x00own" if own else "")
        else:
            context = _context(mention, sentence, words)
        fitting = [
            fact
            for fact in self._with_value(mention)
            if fact.cue is not None
            and _says(fact.cue, context)
            and self._is_of(fact, mention, named)
            and (fact.name != "disclosed_on" or books is self._evidence.own or fact.sources[0].bank == books.bank)
        ]
        if fitting:
            self._accept(mention, fitting, books)
            # The busiest day is also the day of the payments that the sentence goes on to count.
            return fitting[0].name != "peak_date"
        # Where a date opens a sentence with other figures, the later words may be about those.
        if mention.kind is DATE and len([other for other in sentence.mentions if other.kind in _FIGURES]) > 1:
            context = f"{mention.lead}\x00"
        if mention.kind is PERCENT or self._is_cued(mention, context):
            self._reject(mention, "")
            return True
        return False

    def _with_value(self, mention: Mention) -> list[Fact]:
        facts = self._facts.get(mention.kind, [])
        if mention.kind is DATE and mention.value and mention.value[0] == mention.value[1]:
            return self._exact.get((mention.kind, mention.value[0]), [])
        if mention.kind is NUMBER and not hedge_of(mention):
            return self._exact.get((mention.kind, mention.value), [])
        return [fact for fact in facts if fact.cue is not None and has_value(fact, mention)]

    def _is_cued(self, mention: Mention, context: str) -> bool:
        """Whether the words beside a figure call it something that the payments alone do not give."""
        return mention.kind in self._cues and _says(self._cues[mention.kind], context)

    def _accept(self, mention: Mention, facts: Iterable[Fact], books: Books) -> None:
        for fact in facts:
            if fact.origin != "peer" or fact.sources[0].bank == books.bank:
                self._link(mention, fact)
                return
        self._fault(mention.start, mention.end, "peer", "comes from a disclosure: say which bank made it")

    def _claims(self, claims: Iterable[Claim], books: Books) -> None:
        faults = []
        for claim in claims:
            sided = claim.way and any(claim.sides.get(mention.start) for mention in claim.parties)
            if len(claim.mentions) == len(claim.parties) and not sided:
                continue
            verdict = judge(claim, books, self._resolve, self._subject)
            faults += verdict.faults
            if books.joint:
                for mention, problem in credited_to_one(claim, verdict.rows, books, self._resolve, self._subject):
                    self._fault(mention.start, mention.end, "misplaced", problem)
            wrong = {mention.start for mention, _ in verdict.faults}
            for mention in claim.mentions if verdict.rows else ():
                if mention.start not in wrong and mention.start not in self._links:
                    self._links[mention.start] = mention.end, (mention.kind, books, verdict.rows)
        for mention, problem in faults:
            # Dates that open a sentence span all its clauses, so each need fit only one.
            if not (mention.kind is DATE and mention.start in self._links and problem == NOT_THEN):
                self._reject(mention, problem)

    def _reject(self, mention: Mention, problem: str) -> None:
        same = next((fact for fact in self._facts.get(mention.kind, ()) if has_value(fact, mention)), None)
        # Small numbers and dates equal some fact by chance, so only the recomputation is of help there.
        if same and mention.kind in _FIGURES and (mention.kind is MONEY or not problem):
            reason = f"is the fact [{same.name}], which does not belong here"
            self._fault(mention.start, mention.end, "misplaced", f"{reason}: {problem}" if problem else reason)
        elif problem:
            self._fault(mention.start, mention.end, "recompute", f"does not hold: {problem}")
        else:
            self._fault(mention.start, mention.end, "unsupported", "has no fact behind it")


@lru_cache(maxsize=4096)
def _says(cue: str, context: str) -> bool:
    return bool(re.search(cue, context))


def _context(mention: Mention, sentence: Sentence, words: str) -> str:
    """The words about a value, which is itself marked by a NUL. They stop at another value of its kind after it."""
    start = mention.start - sentence.start
    before = words[max(0, start - _REACH) : start]
    if mention.kind is DATE and "period" not in before and "review" not in before:
        before = mention.lead if mention.lead != " on " else before[-40:]
    after = words[mention.end - sentence.start :] if mention.lead in ("", "on ") else mention.trail
    return f"{before[-_REACH:]}\x00{after[:_REACH]}"
