"""The ways in which publishers write names, dates and document numbers."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from ringtrace.screening.watchlist import Entry

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE = re.compile(
    r"(?P<iso>[12][0-9]{3}-[01][0-9](?:-[0-3][0-9])?(?![0-9]))"
    r"|(?:(?P<day>[0-9d]{1,2})[ /])??(?:(?P<month>[A-Za-z]{3}|[0-9m]{2})[ /])?(?P<year>[12][0-9]{3})"
)
_ASIDE = re.compile(r"\([^()]*\)")
_DATES = re.compile(
    r"(?i)\b[0-9]{1,2}[./ ](?:[0-9]{1,2}|[a-z]{3,9}\.?)[./ ][12][0-9]{3}\b"
    r"|\b[12][0-9]{3}(?:-[0-9]{2}-[0-9]{2})?\b(?![-/.\w])"
)
_NUMBER = re.compile(r"(?:\b(?!NO|ID)[A-Z]{1,3}[ -])?\b(?=[\w/.-]{0,40}[0-9])\w+(?:[-/.]\w+|(?<=[0-9]) [0-9]+\b)*")
_ONE_NUMBER = re.compile(r"[A-Z]{4,11}|[A-Z0-9]{1,2}-[A-Z]{3,4}|(?=.*[0-9])(\S+|[^a-z]+)")


class Parsed(NamedTuple):
    """What a reader finds in a file."""

    name: str
    entries: list[Entry]
    published: str = ""
    notes: tuple[str, ...] = ()


def person_name(family: str, *given: str) -> str:
    return ", ".join(filter(None, [family.strip(), " ".join(" ".join(given).split())]))


def dates_in(text: str) -> list[str]:
    """The dates in "17 Jan 1941", "circa 1955", "00/03/1980" (day first) or "1965-12-12", in ISO form."""
    dates = []
    for found in _DATE.finditer(text):
        month, day = (found["month"] or "").lower(), found["day"] or ""
        number = _MONTHS.index(month) + 1 if month in _MONTHS else int(month) if month.isdigit() else 0
        parts = [found["year"], f"{number:02}" if number else "", day.zfill(2) if number and day.strip("0d") else ""]
        dates.append(found["iso"] or "-".join(filter(None, parts)))
    return dates


def birth_dates(text: str) -> list[str]:
    """As `dates_in`, but "1955 to 1957" and "1955-1957" are one range."""
    dates = dates_in(text)
    return ["/".join(dates)] if len(dates) == 2 and re.search(r" to |[0-9]{4} ?- ?[0-9]{4}", text) else dates


def numbers_in(prose: str) -> Iterator[str]:
    """The document numbers in a sentence such as "(1) L 191609 (Tunisian). Issued on 28 Feb 1996"."""
    for found in _NUMBER.finditer(_DATES.sub(";", _ASIDE.sub(";", prose))):
        if len(found[0]) >= 5:
            yield found[0]


def document_numbers(values: Iterable[str]) -> Iterator[str]:
    """The numbers in fields that are meant for one each, but sometimes hold a sentence."""
    for value in values:
        if _ONE_NUMBER.fullmatch(value):
            yield value
        if " " in value:
            yield from numbers_in(value)


def texts_at(element: Element, *paths: str) -> tuple[str, ...]:
    return tuple(text for path in paths for found in element.iterfind(path) if (text := text_at(found, ".")))


def text_at(element: Element, path: str) -> str:
    return " ".join(element.findtext(path, "").split())
