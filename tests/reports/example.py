"""One small case, written out, so that tests can state the right answers in full."""

from datetime import date, datetime
from decimal import Decimal

from ringtrace.model.case import Case, CaseAccount, Payment, Reason, RingShape
from ringtrace.model.customer import Customer
from ringtrace.model.disclosure import Disclosure
from ringtrace.model.period import Period
from ringtrace.reports import Filer


def payment(reference, when, payer, payee, amount, currency="USD"):
    (payer_bank, payer_account), (payee_bank, payee_account) = payer.split("/"), payee.split("/")
    return Payment(
        transaction_id=reference,
        timestamp=datetime.fromisoformat(f"2024-03-{when}"),
        payer_bank=payer_bank,
        payer_account=payer_account,
        payee_bank=payee_bank,
        payee_account=payee_account,
        amount=Decimal(amount),
        currency=currency,
    )


CASE = Case(
    case_id="case-1",
    bank="a",
    run_id="run",
    period=Period(first_day=date(2024, 3, 1), last_day=date(2024, 3, 31)),
    score=71.5,
    reasons=(Reason(factor="width", points=71.5, text="The ends are joined by 5 routes."),),
    shape=RingShape(width=5, layers=1, sources=1, destinations=1, similarity=0.8, traced=True),
    accounts=(CaseAccount(account="11", role="intermediary"), CaseAccount(account="12", role="intermediary")),
    payments=(
        payment("T1", "04T09:00", "b/900", "a/11", "4000.25"),
        payment("T2", "04T11:30", "b/900", "a/11", "5000"),
        payment("T3", "05T10:00", "b/900", "a/12", "7000"),
        payment("T4", "06T15:00", "a/11", "c/700", "8800"),
        payment("T5", "08T16:00", "a/12", "c/700", "6900"),
    ),
    peers=("b", "c"),
)
PERSON = Customer(
    account="11",
    name="Łucja Dovrák",
    kind="person",
    given_name="Łucja",
    family_name="Dovrák",
    birth_date=date(1990, 7, 2),
    occupation="student",
    street="1 Example Street",
    city="Anytown",
    region="OH",
    postal_code="43001-1234",
    country="US",
    tax_id="000-12-3456",
    opened_on=date(2024, 1, 15),
)
CUSTOMERS = (PERSON, Customer(account="12", name="Quillon & Co. Ltd", kind="company"))
DISCLOSURE = Disclosure(
    case_id="case-1",
    bank="b",
    legal_basis="Section 314(b)",
    disclosed_at=datetime(2024, 4, 2),
    accounts=(CaseAccount(account="900", role="source"),),
    payments=(
        payment("B1", "04T09:00", "b/900", "a/11", "4000.25"),
        payment("B2", "09T09:00", "b/900", "d/5555", "3100"),
    ),
    customers=(Customer(account="900", name="Farid Halvorn", kind="person", birth_date=date(1971, 2, 3)),),
)
PROFILE = {
    "bank": "a",
    "name": "Alder Bank",
    "bank_names": {"b": "Birch Bank", "c": "Cedar Bank"},
    "address": {
        "street": "1 Example Plaza",
        "city": "Anytown",
        "region": "OH",
        "postal_code": "43001",
        "country": "US",
    },
    "fincen": {
        "tin": "00-0481516",
        "regulator": "OCC",
        "contact_office": "Financial Crimes Unit",
        "phone": "(614) 555-0100",
        "transmitter_contact": "Filing Desk",
        "transmitter_code": "TBSATEST",
    },
}


def filer(fincen=None, **changes):
    return Filer.parse(PROFILE | {"fincen": PROFILE["fincen"] | (fincen or {})} | changes, "profile")


def changed(record, **changes):
    return record.model_copy(update=changes)
