"""One payment or statement entry, as text from a message."""

from typing import NamedTuple

Ends = tuple[str | None, str | None, str | None, str | None]


class Entry(NamedTuple):
    """`ends` is a bank and an account twice: payer then payee, or with a `direction` own then counterparty."""

    reference: str | None = None
    time: str | None = None
    amount: str | None = None
    currency: str | None = None
    ends: Ends = (None, None, None, None)
    direction: str | None = None
    reversal: bool = False
    booked: bool = True
    problem: str | None = None
