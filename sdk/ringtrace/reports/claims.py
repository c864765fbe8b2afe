"""Reads a sentence as claims about payments: who paid whom, when, and how much."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from ringtrace.reports.mentions import Mention, Sentence, lower
from ringtrace.reports.values import ACCOUNT, BANK, DATE, NAME, NUMBER, Kind

Way = Literal["in", "out", "internal"]
Side = Literal["payer", "payee"]

_WAY = re.compile(
    r"""\b(?=[a-gior-tpw][a-z]{2})(?:
      (?P<internal>internal(?:ly)?|among\ themselves|between\ (?:the|these|its|our)\ (?:own\ )?accounts)
    | (?P<paid_in>(?:was|were|been)\ (?:\w+ly\ |then\ )?(?:credited|paid|sent)(?!\ (?:to|on|out|by|from|in|between)\b))
    | (?P<in>receiv(?:e[sd]?|ing)|collected|gathered|took\ in|taken\ in|came\ in|arrived|credited|deposited
        |incoming|inbound|inflows?|credits?|deposits?|receipts?)
    | (?P<out>sent|sends?|sending|paid|pays|paying|transferred|forwarded|wired|remitted|dispersed|passed\ on
        |withdr[ae]wn?|debited|went\ out|outgoing|outbound|onward|outflows?|debits?|withdrawals?)
    )\b""",
    re.VERBOSE,
)
_STRONG_BREAK = re.compile(r";|, (?:and|but|while|then|of which|whereas)\b| (?:but|while|whereas) ")
_WEAK_BREAK = re.compile(r",| and | then | before | after | against ")
_PREPOSITION = re.compile(r"\b(from|to|into|by)\b(?! (?:date|up)\b)")
_PASSIVE = re.compile(r"\b(?:was|were|been|being) (?:\w+ )?$")
_BELONGING = re.compile(r"\b(of|on|for|in|at)\b")
_EXAMPLES = re.compile(r"including|such as|among them")
_PARTIES = frozenset({NAME, ACCOUNT, BANK})
_SIDED = frozenset({*_PARTIES, NUMBER})
_OPPOSITE: dict[Side, Side] = {"payer": "payee", "payee": "payer"}


@dataclass(slots=True)
class Claim:
    """One clause. `words` is its text in lower case with the mentions blanked; `subject` is the side that acts."""

    words: str
    way: Way | None
    subject: Side | None
    mentions: list[Mention] = field(default_factory=list)
    sides: dict[int, Side | None] = field(default_factory=dict)  # by each mention's start
    examples: set[int] = field(default_factory=set)  # parties named as some of many

    own_subject: bool = False  # as in "the account sent": only the bank's own accounts can be meant

    by_kind: dict[Kind | None, list[Mention]] = field(default_factory=dict)
    parties: list[Mention] = field(default_factory=list)

    def add(self, mention: Mention) -> None:
        self.mentions.append(mention)
        self.by_kind.setdefault(mention.kind, []).append(mention)
        if mention.kind in _PARTIES:
            self.parties.append(mention)

    def of(self, kind: Kind) -> Sequence[Mention]:
        return self.by_kind.get(kind, ())


def blanked(text: str, sentence: Sentence) -> str:
    """The sentence in lower case, with the same offsets, and with each mention's characters replaced by `_`."""
    pieces: list[str] = []
    position = sentence.start
    for mention in sentence.mentions:
        pieces += text[position : mention.start], "_" * (mention.end - mention.start)
        position = mention.end
    pieces.append(text[position : sentence.end])
    return lower("".join(pieces)).replace("\n", " ")


@lru_cache(maxsize=1024)
def _clauses(words: str) -> list[tuple[int, int, re.Match[str] | None]]:
    """Each clause's start, end and verb. With their values blanked, many sentences are the same."""
    clauses: list[tuple[int, re.Match[str] | None]] = []
    previous = None
    for marker in _WAY.finditer(words):
        if previous is None:
            clauses.append((0, marker))
        else:
            span = previous.end(), marker.start()
            if breaks := [*_STRONG_BREAK.finditer(words, *span)] or [*_WEAK_BREAK.finditer(words, *span)]:
                clauses.append((breaks[-1].start(), marker))
            elif marker["internal"]:
                clauses[-1] = clauses[-1][0], marker
        previous = marker
    ends = [*(start for start, _ in clauses[1:]), len(words)]
    return [(start, end, verb) for (start, verb), end in zip(clauses or [(0, None)], ends, strict=True)]


def speaks_of_paying(words: str) -> bool:
    return _clauses(words)[0][2] is not None


def read_claims(words: str, offset: int, mentions: list[Mention]) -> Iterator[Claim]:
    """Split at each new verb of payment. A later clause takes over the first one's subject and dates."""
    header: list[Mention] = []
    for start, end, verb in _clauses(words):
        whole = end - start == len(words)
        inside = mentions if whole else [mention for mention in mentions if start <= mention.start - offset < end]
        claim = _claim(words[start:end], verb, offset, inside)
        before = [mention for mention in inside if verb and mention.start - offset < verb.start()]
        if verb and _PARTIES.isdisjoint([mention.kind for mention in (*header, *before)]):
            passive = _PASSIVE.search(words, start, verb.start()) or words.startswith(" by ", verb.end())
            claim.own_subject = not passive
        if start == 0:
            header = before
        else:
            if not any(mention.kind in _PARTIES for mention in before):
                for mention in header:
                    if mention.kind in _PARTIES:
                        claim.add(mention)
                        claim.sides[mention.start] = claim.subject
            if not claim.of(DATE) and not re.search(r"\b(then|later|after|next)", claim.words):
                for mention in header:
                    if mention.kind is DATE:
                        claim.add(mention)
        yield claim


@lru_cache(maxsize=1024)
def _signs(lead: str) -> tuple[str | None, bool]:
    """The last preposition in the words before a party, and whether they bring in examples."""
    return [None, *_PREPOSITION.findall(lead)][-1], bool(_EXAMPLES.search(lead))


def _claim(words: str, verb: re.Match[str] | None, offset: int, mentions: list[Mention]) -> Claim:
    way: Way | None = None
    subject: Side | None = None
    if verb:
        way = "internal" if verb["internal"] else "out" if verb["out"] else "in"
        subject = "payee" if way == "in" else "payer"
    claim = Claim(words, way, subject)
    side: Side | None = None
    passed = giving_examples = False
    for mention in mentions:
        claim.add(mention)
        lead = mention.lead
        if verb and not passed and mention.start - offset > verb.start():
            passed, side = True, None
            lead = verb.string[verb.end() : mention.start - offset]
        if mention.kind not in _SIDED:
            side = None
            continue
        preposition, examples = _signs(lead)
        if preposition:
            side = "payer" if preposition == "from" else (subject or "payer") if preposition == "by" else "payee"
            giving_examples = False
        elif side is None and subject and mention.kind in _PARTIES:
            # "paid account 7" names the other side; "the receipts of account 7" does not.
            side = _OPPOSITE[subject] if passed and not _BELONGING.search(lead) else subject
        giving_examples = giving_examples or examples
        if giving_examples:
            claim.examples.add(mention.start)
        claim.sides[mention.start] = side
    return claim
