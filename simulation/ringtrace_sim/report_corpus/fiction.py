"""Fictional account holders and a fictional filer, for simulations that have none."""

import json
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from random import Random

from ringtrace.model.customer import Customer

_GIVEN = ("Amara", "Bogdan", "Chloé", "Dmitri", "Elif", "Farid", "Grace", "Hiro", "Inés", "Jonas", "Łucja", "Marcus")
_FAMILY = ("Arkwell", "Brannigor", "Castellum", "Dovrák", "Eskildal", "Fennimoor", "O'Garrity", "Halvorn", "Ibarrez")
_FIRMS = ("Quillon", "Redmarsh", "Silverbrae", "Tarnwick", "Umberlea", "Vantorre")
_TRADES = ("Trading LLC", "Logistics Inc", "Imports Ltd", "& Partners", "Holdings LLC")
_OCCUPATIONS = ("student", "driver", "nurse", "retail clerk", "consultant", "electrician", "cook", "retired")
_BUSINESSES = ("wholesale trade", "freight forwarding", "used cars", "consulting")
_STREETS = ("Example Street", "Sample Avenue", "Specimen Road", "Placeholder Lane")
_PLACES = (("Anytown", "OH", "43001"), ("Exampleton", "TX", "75001"), ("Sampleville", "CA", "90001"))


def fictional_customer(account: str, first_payment: date, random: Random) -> Customer:
    city, region, postal_code = random.choice(_PLACES)
    common = Customer(
        account=account,
        name=f"{random.choice(_FIRMS)} {random.choice(_TRADES)}",
        kind="company",
        occupation=random.choice(_BUSINESSES),
        street=f"{random.randint(1, 999)} {random.choice(_STREETS)}",
        city=city,
        region=region,
        postal_code=postal_code,
        country="US",
        # No real tax number starts with three zeros.
        tax_id=f"000{random.randint(100_000, 999_999)}",
        opened_on=first_payment - timedelta(days=int(10 ** random.uniform(1, 3.4))),
    )
    if random.random() < 0.25:
        return common
    given, family = random.choice(_GIVEN), random.choice(_FAMILY)
    person = {"name": f"{given} {family}", "kind": "person", "given_name": given, "family_name": family}
    born = first_payment - timedelta(days=random.randint(25 * 365, 70 * 365))
    return common.model_copy(update=person | {"birth_date": born, "occupation": random.choice(_OCCUPATIONS)})


def _entries(table: Mapping[str, str | float]) -> str:
    return "".join(f"{_toml(key)} = {_toml(value)}\n" for key, value in table.items())


def _toml(value: str | float) -> str:
    return json.dumps(value, ensure_ascii=False)


def _bank_name(bank: str) -> str:
    if "bank" in bank.lower():
        return bank
    return f"{bank.capitalize()} Bank" if bank.isalpha() else f"Bank {bank}"


def fictional_filer(bank: str, rates: Mapping[str, float], peers: Iterable[str] = ()) -> str:
    """The text of a `filer.toml` for FinCEN's test system."""
    return f"""\
# A fictional filer. Replace every value before you file a real report.
version = 1
{_entries({"bank": bank, "name": _bank_name(bank)})}
[address]
street = "1 Example Plaza"
city = "Anytown"
region = "OH"
postal_code = "43001"
country = "US"

[bank_names]
{_entries({peer: _bank_name(peer) for peer in sorted(peers)})}
[fincen]
tin = "00-0481516"
regulator = "OCC"
contact_office = "Financial Crimes Unit"
phone = "614-555-0100"
transmitter_contact = "Filing Desk"
transmitter_code = "TBSATEST"

[fincen.rates]
{_entries(rates)}"""
