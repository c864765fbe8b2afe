"""Spots words that look like a name or an id, among those that no fact accounts for."""

import re
from collections.abc import Iterator

from ringtrace.reports.mentions import Sentence

_ORDINARY_WORDS = """
a about according account accounts ach act activity after all also although aml amount amounts an analysis analysts and
another any as at atm background bank banks because before between both bsa but by case cash compliance conclusion
contact credit credits crimes customer customers debit debits deposits despite dob dr due during each eft enforcement
evidence financial fincen findings fiu following for from funds further given goaml he her his holder how however i if
in incoming information institution internal into introduction investigation investigators it its kyc law many money
most mr mrs ms much narrative neither network no nobody none not note nothing of ofac on once one only other our
outgoing over part patriot payment payments police records report review ring sar screening secrecy section sepa several
she since so some someone splitting staff str subject subjects such summary suspicious swift that the their then there
these they this those through throughout timeline to total transaction transactions transfers under unit until upon usa
utc we what when where which while who why wire with within without
"""
_ORDINARY = frozenset(_ORDINARY_WORDS.split())
_SUSPECT = re.compile(r"\b(?![a-z]+\b)\w+|\b(?:dozen|hundred|thousand|million|billion)s?\b")
_OPENING = re.compile(r"[\s\"'(*-]{0,8}")
_ACTS = re.compile(
    r"(?:['’]s|,| \(| and [A-Z]| (?:\w+ly |then |also )?"
    r"(?:sent|paid|holds|held|owns|is|was|has|had|took|made|withdrew|runs|works|of|\w+ed)\b)"
)


def stray_names(text: str, sentence: Sentence, lower_case_words: set[str]) -> Iterator[tuple[int, int]]:
    """Words with a capital, a digit, or a script that has no capitals. A sentence's first word must also act."""
    edges = [sentence.start, *(edge for mention in sentence.mentions for edge in (mention.start, mention.end))]
    for start, stop in zip(edges[::2], [*edges[1::2], sentence.end], strict=True):
        for found in _SUSPECT.finditer(text, start, stop):
            word = found[0]
            if word.lower() in _ORDINARY or (word.islower() and not word.isascii() and word.isalpha()):
                continue
            if word.isalpha() and word[0].isupper():
                if word.lower() in lower_case_words:
                    continue
                opens = _OPENING.fullmatch(text, sentence.start, found.start())
                if opens and (
                    word.endswith(("ing", "tion", "ment", "lly", "tly", "ely")) or not _ACTS.match(text, found.end())
                ):
                    continue
            yield found.span()
