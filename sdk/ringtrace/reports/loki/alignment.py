"""Turns past reports into templates by finding each fact's value in the text.

Two facts often share a value: three payments in, three out. The one that is meant fits the same wording in the other
reports too, while the other fits only now and then. So the choice follows the bank's own way of writing.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ringtrace.reports.claims import blanked
from ringtrace.reports.facts import Fact, FactSheet
from ringtrace.reports.fidelity import has_value
from ringtrace.reports.mentions import JOINERS, Mention, Scanner, Sentence
from ringtrace.reports.names import stray_names
from ringtrace.reports.values import WORDED, Kind, agree

_ENOUGH_USES = 5
_CUE_BONUS = 0.5


@dataclass
class _Slot:
    start: int
    end: int
    kind: Kind | None
    cues: list[tuple[str | None, ...]]  # the words around it, the most particular first
    candidates: dict[str, bool]  # with whether the attribute's own cue stands beside the value
    name: str = ""


@dataclass(frozen=True)
class Aligned:
    """`sentences` are templates that hold no real value. `attributes` are all those that the report states."""

    sentences: tuple[str, ...]
    attributes: frozenset[str]
    dropped: int


def align(reports: Sequence[tuple[str, FactSheet]]) -> list[Aligned]:
    parsed = [[*_parse(text, sheet)] for text, sheet in reports]
    _settle([slot for report in parsed for _, slots, _ in report for slot in slots])
    aligned = []
    for (text, _), report in zip(reports, parsed, strict=True):
        # A sentence with a value that no attribute explains would show the model that value. One with no placeholder
        # would teach it to say of every case what was true of one.
        kept = [
            (sentence, slots)
            for sentence, slots, clean in report
            if clean and slots and all(slot.name for slot in slots)
        ]
        sentences = tuple(_template(text, sentence, slots) for sentence, slots in kept)
        attributes = frozenset(slot.name for _, slots in kept for slot in slots)
        aligned.append(Aligned(sentences, attributes, len(report) - len(kept)))
    return aligned


def _parse(text: str, sheet: FactSheet) -> Iterator[tuple[Sentence, list[_Slot], bool]]:
    for sentence in Scanner(sheet).sentences(text):
        if not text[sentence.start : sentence.end].strip():
            continue
        words = [*dict.fromkeys(re.findall(r"[a-z]+", blanked(text, sentence)))]
        clean = not any(stray_names(text, sentence))
        slots: list[_Slot] = []
        mentions = sentence.mentions
        while mentions:
            length, names = _candidates(mentions, sheet)
            first, last = mentions[0], mentions[length - 1]
            if first.value is not None or first.kind is not Kind.TEXT:
                before, after = first.lead.split()[-3:], last.trail.split()[:3]
                wording = (f"{len(slots)}", *words)
                near = [(*before, "|", *after), (*before, "<"), (*before[-1:], "<"), (">", *after), (">", *after[:1])]
                cues = [(first.kind, *cue) for cue in dict.fromkeys([wording, *near, *((word,) for word in words)])]
                cued = {name: _is_cued(sheet.facts[name], first) for name in names}
                slots.append(_Slot(first.start, last.end, first.kind, cues, cued))
            mentions = mentions[length:]
        yield sentence, slots, clean


def _candidates(mentions: list[Mention], sheet: FactSheet) -> tuple[int, list[str]]:
    """The facts that the longest run of mentions spells out. A list of banks, say, takes one mention for each."""
    found: dict[int, list[str]] = {}
    for fact in sheet.facts.values():
        if fact.kind is mentions[0].kind:
            length = len(fact.value) if fact.kind in WORDED or fact.kind is Kind.MONEY else 1
            run = mentions[:length]
            joined = len(run) == length and all(mention.lead in JOINERS for mention in run[1:])
            if joined and all(has_value(fact, mention) for mention in run):
                found.setdefault(length, []).append(fact.name)
    return max(found.items(), default=(1, []))


def _is_cued(fact: Fact, mention: Mention) -> bool:
    context = mention.trail if mention.kind is Kind.NUMBER else f"{mention.lead}\x00{mention.trail}"
    return bool(fact.cue and re.search(fact.cue, context))


def _settle(slots: list[_Slot]) -> None:
    uses = Counter(cue for slot in slots for cue in slot.cues)
    fits = Counter((cue, name) for slot in slots for cue in slot.cues for name in slot.candidates)
    for slot in slots:
        support = {
            name: sum(sorted(fits[cue, name] / (uses[cue] + 1) for cue in slot.cues)[-3:]) + _CUE_BONUS * cued
            for name, cued in slot.candidates.items()
        }
        best, wording = max(support, key=support.__getitem__, default=None), slot.cues[0]
        # A fact that seldom fits this very wording fits here by chance.
        if best and (uses[wording] < _ENOUGH_USES or 2 * fits[wording, best] > uses[wording]):
            slot.name = best


def _template(text: str, sentence: Sentence, slots: list[_Slot]) -> str:
    pieces = [text[sentence.start : slots[0].start]]
    for slot, end in zip(slots, [*(slot.start for slot in slots[1:]), sentence.end], strict=True):
        following = text[slot.end : end]
        pieces += f"[{slot.name}]", agree(2, following) if slot.kind is Kind.NUMBER else following
    return " ".join("".join(pieces).split()) + "."
