"""What ringtrace needs to know of IBANs and BICs. `schwifty` holds the facts, and is imported only when asked."""

import re
from functools import cache
from typing import NamedTuple

import polars as pl

SHORTEST = 15


class _Layout(NamedTuple):
    length: int
    numeric: bool
    bank: tuple[int, int]
    branch: tuple[int, int]
    number: tuple[int, int]


@cache
def _layouts() -> dict[str, _Layout]:
    """For each country, the IBAN's length and the offset and length of its parts."""
    from schwifty import registry
    from schwifty.domain import Component
    from schwifty.exceptions import SchwiftyException

    layouts = {}
    letters = [chr(code) for code in range(ord("A"), ord("Z") + 1)]
    for country in (first + second for first in letters for second in letters):
        try:
            spec = registry.get_iban_spec(country)
        except SchwiftyException:
            continue
        parts = (spec.positions[part] for part in (Component.BANK_CODE, Component.BRANCH_CODE, Component.ACCOUNT_CODE))
        numeric = not re.match("[2-9]![ac]", spec.bban_spec)
        layouts[country] = _Layout(
            spec.iban_length, numeric, *((part.start + 4, part.end - part.start) for part in parts)
        )
    return layouts


def uses_iban(country: str) -> bool:
    return country in _layouts()


def is_iban(account: pl.Expr) -> pl.Expr:
    """By country and length. Check digits are not tested: a mistyped IBAN is simply another account."""
    length = account.str.head(2).replace_strict({code: at.length for code, at in _layouts().items()}, default=None)
    return (account.str.contains("^[A-Z]{2}[0-9]{2}[A-Z0-9]+$") & (account.str.len_bytes() == length)).fill_null(False)


def has_shape(account: str) -> bool:
    return account[:2] in _layouts() and len(account) == _layouts()[account[:2]].length


def _part(account: pl.Expr, name: str) -> pl.Expr:
    offset, length = (
        account.str.head(2).replace_strict({code: getattr(at, name)[end] for code, at in _layouts().items()}, default=0)
        for end in (0, 1)
    )
    return account.str.slice(offset, length)


def bank_inside(account: pl.Expr) -> pl.Expr:
    """An IBAN's country, bank code and branch code, as in `DE37040044`; null for any other account."""
    return pl.when(is_iban(account)).then(account.str.head(2) + _part(account, "bank") + _part(account, "branch"))


def number_inside(account: pl.Expr) -> pl.Expr:
    """An IBAN's national account number; null for any other account."""
    return pl.when(is_iban(account)).then(_part(account, "number"))


def split_code(code: str) -> tuple[str, str, str] | None:
    """The country, bank code and branch code of a code in the form that `bank_inside` gives."""
    layout = _layouts().get(code[:2])
    if layout is None or len(code) != 2 + layout.bank[1] + layout.branch[1]:
        return None
    if not (code[2 : 2 + layout.bank[1]].isdigit() if layout.numeric else code.isalnum()):
        return None
    return code[:2], code[2 : 2 + layout.bank[1]], code[2 + layout.bank[1] :]


def full_code(country: str, national: str, bic: str | None) -> str | None:
    """A national bank code in the form that `bank_inside` gives, if it says enough to make IBANs with."""
    layout = _layouts().get(country)
    if layout and country in ("GB", "IE") and len(national) == layout.branch[1]:
        # A sort code lacks the bank's four letters, with which its BIC starts.
        bic = bic or bic_of(country, national)
        national = bic[:4] + national if bic else national
    elif layout and national.isdigit() and not layout.branch[1]:
        national = national.zfill(layout.bank[1])
    return country + national if split_code(country + national) else None


def bic_of(country: str, bank_code: str) -> str | None:
    from schwifty import BIC
    from schwifty.exceptions import SchwiftyException

    try:
        return str(BIC.from_bank_code(country, bank_code))
    except SchwiftyException:
        return None


def is_bic(code: str) -> bool:
    if not re.fullmatch("[A-Z0-9]{4}[A-Z]{2}[A-Z0-9]{2}([A-Z0-9]{3})?", code):
        return False
    from schwifty import BIC

    return BIC(code, allow_invalid=True).is_valid


def make_iban(code: str, number: str) -> str | None:
    """The IBAN of account `number` at the bank with the full `code`; None if the number cannot be one of its."""
    from schwifty import IBAN
    from schwifty.exceptions import SchwiftyException

    country, national = code[:2], code[2:]
    layout = _layouts()[country]
    try:
        if 4 + len(national + number) == layout.length and layout.bank[0] == 4:
            # The number is written with the national check digits, or the country has none.
            return str(IBAN.from_bban(country, national + number))
        return str(IBAN.generate(country, national, number))
    except SchwiftyException:
        return None
