"""The parts of the fidelity check that tell the holders of a joint account apart."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ringtrace.model.case import Payment
from ringtrace.reports.claims import Claim
from ringtrace.reports.evidence import Books, Party, payee, payer
from ringtrace.reports.mentions import JOINERS, Mention
from ringtrace.reports.recompute import Resolve
from ringtrace.reports.values import ACCOUNT, NAME, one_line

_ALONE = "puts a joint account's payments down to one holder: name the account, or all its holders"
_SHARES = ("'s joint account", "’s joint account")
_ONE_PERSON = re.compile(r"\b(he|she)\b")
_NAMES_FIRST = re.compile(r",? (who )?(jointly (hold|own|held)|hold|own|are (the )?joint holders of) (account )?")
_ACCOUNT_FIRST = re.compile(r",? \(?(which )?(is |was )?(held jointly|jointly held) by ")


def name_lists(mentions: Sequence[Mention]) -> list[list[Mention]]:
    """The names in a sentence, with those that are listed together in one list."""
    lists: list[list[Mention]] = []
    for index, mention in enumerate(mentions):
        if mention.kind is NAME:
            if lists and lists[-1][-1] is mentions[index - 1] and mention.lead in JOINERS:
                lists[-1].append(mention)
            else:
                lists.append([mention])
    return lists


def spoken_of(mention: Mention, lists: Sequence[list[Mention]]) -> list[Mention]:
    """Whose detail a value is said to be: the names last before it, or else the first after it."""
    return next((names for names in reversed(lists) if names[0].start < mention.start), lists[0] if lists else [])


def wrong_holders(
    mentions: Sequence[Mention], lists: Sequence[list[Mention]], resolve: Resolve, everyone: Sequence[Books]
) -> Iterator[tuple[Mention, str]]:
    """Those said to hold an account jointly must each be a different holder of it."""
    for names in lists:
        follows, precedes = _NAMES_FIRST.fullmatch(names[-1].trail), _ACCOUNT_FIRST.fullmatch(names[0].lead)
        if not (follows or precedes):
            continue
        first, last = mentions.index(names[0]), mentions.index(names[-1])
        beside = [
            *(mentions[last + 1 : last + 2] if follows else ()),
            *(mentions[first - 1 : first] if precedes else ()),
        ]
        for account in (mention for mention in beside if mention.kind is ACCOUNT):
            left = Counter(
                name
                for books in everyone
                for party in resolve(account) & books.joint
                for holder in books.holders[party]
                for name in {one_line(holder.name), one_line(holder.family_name or "")}
            )
            for mention in names:
                left[mention.value] -= 1
                if left[mention.value] < 0:
                    yield mention, f"is not one of the joint holders of {account.value}, or is listed twice"


def credited_to_one(
    claim: Claim, rows: Sequence[Payment], books: Books, resolve: Resolve, subject: frozenset[Party]
) -> Iterator[tuple[Mention, str]]:
    """The records do not show which holder of a joint account made a payment, or was meant by one."""
    names = claim.of(NAME)
    for mention in names:
        if (side := claim.sides.get(mention.start)) and not mention.trail.startswith(_SHARES):
            ends = set(map(payer if side == "payer" else payee, rows))
            for party in ends & books.joint & resolve(mention):
                if len({name.start for name in names if party in resolve(name)}) < len(books.holders[party]):
                    yield mention, _ALONE
    if claim.way and rows and not names and subject and subject <= books.joint and _ONE_PERSON.search(claim.words):
        yield claim.mentions[0], _ALONE
