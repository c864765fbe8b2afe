"""Reads a sentence as claims about payments: who paid whom, when, and how much."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ringtrace.reports.mentions import Mention, Sentence, lower
from ringtrace.reports.values import Kind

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
_EXAMPLES = re.compile(r"including|such as|among them")
_PARTIES = (Kind.NAME, Kind.ACCOUNT, Kind.BANK)
_SIDED = frozenset({*_PARTIES, Kind.NUMBER})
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


def read_claims(words: str, offset: int, mentions: list[Mention]) -> Iterator[Claim]:
    """Split at each new verb of payment. A later clause takes over the first one's subject and dates."""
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
    clauses = clauses or [(0, None)]
    header: list[Mention] = []
    for (start, verb), (end, _) in zip(clauses, [*clauses[1:], (len(words), None)], strict=True):
        inside = [mention for mention in mentions if start <= mention.start - offset < end]
        claim = _claim(words[start:end], verb, offset, inside)
        before = [mention for mention in inside if verb and mention.start - offset < verb.start()]
        if verb and not any(mention.kind in _PARTIES for mention in (*header, *before)):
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
            if not claim.of(Kind.DATE) and not re.search(r"\b(then|later|after|next)", claim.words):
                for mention in header:
                    if mention.kind is Kind.DATE:
                        claim.add(mention)
        yield claim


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
        if prepositions := _PREPOSITION.findall(lead):
            side = (
                "payer" if prepositions[-1] == "from" else (subject or "payer") if prepositions[-1] == "by" else "payee"
            )
            giving_examples = False
        elif side is None and subject and mention.kind in _PARTIES:
            # "paid account 7" names the other side; "the receipts of account 7" does not.
            side = _OPPOSITE[subject] if passed and not re.search(r"\b(of|on|for|in|at)\b", lead) else subject
        giving_examples = giving_examples or bool(_EXAMPLES.search(lead))
        if giving_examples:
            claim.examples.add(mention.start)
        claim.sides[mention.start] = side
    return claim
