"""Birth dates and countries, which tell namesakes apart."""

import re
from collections.abc import Iterable
from datetime import date
from functools import cache, lru_cache
from typing import Literal

from anyascii import anyascii

from ringtrace.errors import InputError

Agreement = Literal["agrees", "differs", "unknown"]

_PARTIAL_DATE = re.compile(r"([0-9]{4})(?:-([0-9]{2})(?:-([0-9]{2}))?)?")
# What lists and ledgers write, where ISO 3166 has another name or none.
_OTHER_NAMES = {
    "BA": "bosnia",
    "BN": "brunei",
    "CD": "democratic republic of the congo|dr congo|drc",
    "CI": "ivory coast",
    "CZ": "czech republic",
    "GB": "uk|great britain|united kingdom of great britain and northern ireland",
    "KP": "dprk",
    "KR": "republic of korea",
    "MK": "macedonia",
    "MM": "burma",
    "MO": "macau",
    "PS": "palestine|palestinian|gaza|west bank|occupied palestinian territories",
    "RU": "russia",
    "TR": "turkey",
    "AE": "uae",
    "XK": "kosovo|xk",
}


def check_birth_date(text: str) -> str:
    """Return `text` if it is YYYY, YYYY-MM or YYYY-MM-DD."""
    try:
        if parts := _PARTIAL_DATE.fullmatch(text):
            date(*(int(part or 1) for part in parts.groups()))
            return text
    except ValueError:
        pass
    raise InputError(f"the birth date {text[:40]!r} is not a date written YYYY-MM-DD, YYYY-MM or YYYY")


def compare_birth_date(asked: str | None, listed: Iterable[str]) -> Agreement:
    """Listed dates may be partial, or ranges written FIRST/LAST; they agree as far as both go."""
    ranges = [(text.partition("/")[0], text.rpartition("/")[2]) for text in listed] if asked else []
    if not asked or not ranges:
        return "unknown"
    inside = any(first[: len(asked)] <= asked and asked[: len(last)] <= last for first, last in ranges)
    return "agrees" if inside else "differs"


def compare_country(asked: str | None, listed: Iterable[str]) -> Agreement:
    code = country_code(asked) if asked else None
    codes = set(filter(None, map(country_code, listed))) if code else None
    if not codes:
        return "unknown"
    return "agrees" if code in codes else "differs"


@lru_cache(maxsize=4096)
def country_code(text: str) -> str | None:
    """The ISO 3166 code of a country's code or English name, in any word order ("Korea, North")."""
    codes = _country_codes()
    return codes.get(_name_key(text)) or codes.get(_name_key(text.partition("(")[0]))


def _name_key(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"[a-z]+", anyascii(name).lower())) - {"the", "of", "and"}


@cache
def _country_codes() -> dict[frozenset[str], str]:
    import pycountry

    codes = {_name_key(name): code for code, names in _OTHER_NAMES.items() for name in names.split("|")}
    for country in pycountry.countries:
        for attribute in ("alpha_2", "alpha_3", "name", "official_name", "common_name"):
            if key := _name_key(getattr(country, attribute, "")):
                codes[key] = country.alpha_2
    return codes
