"""Account holders whom nobody could take for real ones."""

import random
from datetime import date, timedelta

from ringtrace.model.customer import Customer

_GIVEN = ("Alfa", "Bravo", "Delta", "Echo", "Foxtrot", "Kilo", "Lima", "Quebec", "Sierra", "Tango", "Yankee", "Zulu")
_STEMS = ("Example", "Sample", "Specimen", "Mock", "Dummy", "Fiction", "Placeholder", "Testcase", "Madeup", "Pretend")
_ENDINGS = ("son", "ton", "wood", "field", "berg", "worth", "stein", "ley", "ford", "dale")
_OCCUPATIONS = ("Student", "Driver", "Nurse", "Cook", "Teacher", "Electrician", "Clerk", "Retired", "Cleaner")
_TRADES = ("Trading", "Logistics", "Catering", "Imports", "Building", "Consulting", "Motors", "Textiles")


def fictional_customer(bank: str, account: str, *, company: bool = False) -> Customer:
    """The holder of any account: always the same for the same bank and account."""
    draw = random.Random(f"{bank}\n{account}")  # noqa: S311 - nothing here is secret
    given, family = draw.choice(_GIVEN), draw.choice(_STEMS) + draw.choice(_ENDINGS)
    return Customer(
        account=account,
        name=f"{family} {draw.choice(_TRADES)} Ltd" if company else f"{given} {family}",
        kind="company" if company else "person",
        given_name=None if company else given,
        family_name=None if company else family,
        birth_date=None if company else date(1950, 1, 1) + timedelta(days=draw.randrange(18_000)),
        occupation=None if company else draw.choice(_OCCUPATIONS),
        street=f"{draw.randrange(1, 200)} {draw.choice(_STEMS)} Street",
        city=f"{draw.choice(_STEMS)}ville",
        region="KS",
        # No ZIP code and no taxpayer number of the United States begins with 000.
        postal_code=f"000{draw.randrange(1, 100):02}",
        country="US",
        tax_id=f"000{draw.randrange(1, 10**6):06}",
        opened_on=date(2018, 1, 1) + timedelta(days=draw.randrange(2500)),
    )
