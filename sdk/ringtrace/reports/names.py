"""Spots words that look like a name or an id, among those that no fact accounts for."""

import re
from collections.abc import Iterator
from functools import lru_cache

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
_SUSPECT = re.compile(r"[^\Wa-z]\w*")
_MAGNITUDE = re.compile(r"(?:dozen|hundred|thousand|million|billion)s?\b")
_OPENING = re.compile(r"[\s\"'(*-]{0,8}")
_ACTS = re.compile(
    r"(?:['’]s|,| \(| and [A-Z]| (?:\w+ly |then |also )?"
    r"(?:sent|paid|holds|held|owns|is|was|has|had|took|made|withdrew|runs|works|of|\w+ed)\b)"
)


def stray_names(text: str, sentence: Sentence) -> Iterator[tuple[int, int]]:
    """Words with a capital, a digit or a script that has no capitals, and words such as "thousands"."""
    position = sentence.start
    for mention in [*sentence.mentions, None]:
        stop = mention.start if mention else sentence.end
        if not _is_ordinary(text[position:stop]):
            for found in _SUSPECT.finditer(text, position, stop):
                start = found.start()
                while start > position and text[start - 1].isalpha():
                    start -= 1
                if _is_name(text, start, found.end(), sentence):
                    yield start, found.end()
            if found_magnitude := _MAGNITUDE.search(text, position, stop):
                yield found_magnitude.span()
        position = mention.end if mention else stop


@lru_cache(maxsize=1024)
def _is_ordinary(words: str) -> bool:
    """Whether there is nothing to look into. The words between values repeat from one sentence to the next."""
    suspects = (word for word in re.findall(r"\w+", words) if _SUSPECT.search(word))
    return all(word.isalpha() and word.lower() in _ORDINARY for word in suspects) and not _MAGNITUDE.search(words)


def _is_name(text: str, start: int, end: int, sentence: Sentence) -> bool:
    word = text[start:end]
    if word.lower() in _ORDINARY or not word.isalpha():
        return word.lower() not in _ORDINARY
    if word.islower() or (f" {word.lower()} " in text and word[0].isupper()):
        return False
    # Any first word has a capital, so it counts only if it acts as a name would: "Viktor sent".
    if word[0].isupper() and _OPENING.fullmatch(text, sentence.start, start):
        return not word.endswith(("ing", "tion", "ment", "lly", "tly", "ely")) and bool(_ACTS.match(text, end))
    return True
