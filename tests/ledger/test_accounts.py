"""One account gets one id, and two accounts never do."""

from datetime import datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ringtrace.errors import InputError
from ringtrace.ledger import group_banks, is_listed, read_ledger, resolve_banks

IBAN = "DE89370400440532013000"


def ledger(*ends):
    frame = pl.DataFrame(list(ends), schema=dict.fromkeys(["payer_bank", "payer_account"], pl.String), orient="row")
    return frame.with_columns(
        timestamp=datetime(2026, 3, 1),
        payee_bank=pl.lit("z"),
        payee_account=pl.lit("9"),
        amount=1.0,
        currency=pl.lit("EUR"),
    )


def payers(payments):
    return payments.select("payer_bank", "payer_account").rows()


def resolved(ends, codes, mapping=None):
    return payers(resolve_banks(read_ledger(ledger(*ends), mapping, bank="z").lazy(), codes, ["z"]).collect())


def test_every_spelling_of_an_account_meets_at_its_member():
    ends = [
        ("alder", IBAN),
        ("ALDER", "532013000"),
        ("COBADEFF", "de89 3704 0044 0532 0130 00"),
        ("cobadeffxxx", "IBAN DE89-3704-0044-0532-0130-00"),
        ("COBADEFF370", "0532013000"),
        ("370 400 44", "532 013 000"),
        (None, IBAN),
    ]
    assert set(resolved(ends, {"COBADEFFXXX": "alder", "37040044": "alder"})) == {("alder", IBAN)}


@pytest.mark.parametrize(
    ("codes", "end", "iban"),
    [
        ({"NWBKGB2L": "m", "60-16-13": "m"}, ("601613", "31926819"), "GB29NWBK60161331926819"),
        ({"NLABNA": "m"}, ("m", "417164300"), "NL91ABNA0417164300"),
        ({"BE539": "m"}, ("539", "007547034"), "BE68539007547034"),
        ({"FR2004101005": "m"}, ("20041 01005", "0500013m026"), "FR1420041010050500013M02606"),
        ({"COBADEFF": "m"}, (None, IBAN), IBAN),
    ],
)
def test_national_numbers_become_ibans(codes, end, iban):
    assert resolved([end, (None, iban)], codes) == [("m", iban)] * 2


def test_banks_agree_on_an_outsiders_account():
    ends = [("COBADEFFXXX", IBAN), ("37040044", "532013000"), (None, IBAN)]
    assert set(resolved(ends, {"ABNANL2A": "z"}, {"country": "DE"})) == {("DE37040044", IBAN)}
    assert set(resolved([("CHASUS33XXX", "1"), ("chasus33", "1")], {"ABNANL2A": "z"})) == {("CHASUS33", "1")}


def test_the_same_code_in_another_country_is_another_bank():
    assert resolved([(None, "AT611904300234573201")], {"19043": "m", "UBSWCHZH": "m"})[0][0] == "AT19043"


@pytest.mark.parametrize("codes", [("011104238", "021040078"), ("COBADEFF", "DRESDEFF"), ("DE37040044", "DE50040000")])
def test_one_number_under_two_codes_of_a_member_is_two_accounts(codes):
    first, second = resolved([(code, "123") for code in codes], dict.fromkeys(codes, "m"))
    assert first[0] == second[0] == "m"
    assert first != second


def test_one_number_at_two_branches_is_not_merged():
    ends = [("GENODEF1AAA", "123"), ("GENODEF1BBB", "123")]
    with pytest.raises(InputError, match="GENODEF1AAA, GENODEF1BBB") as caught:
        resolved(ends, {"GENODEF1": "m"})
    assert "123" not in str(caught.value)
    assert len(set(resolved(ends, {"GENODEF1AAA": "m", "GENODEF1BBB": "m"}))) == 2
    assert payers(read_ledger(ledger(*ends))) == ends


def test_no_bank_codes_cost_nothing():
    frame = ledger(("a", "1")).lazy()
    assert resolve_banks(frame, {}) is frame


def test_one_code_cannot_belong_to_two_members():
    with pytest.raises(InputError, match="to both"):
        resolved([("a", "1")], {"COBADEFF": "a", "COBADEFFXXX": "b"})


def test_a_pooled_ledger_keeps_its_commonest_spelling():
    ends = [("Bank A", "ab12"), ("Bank A", "ab12"), ("bank a", "AB 12"), ("b", "AB12"), ("b", "012"), ("b", "12")]
    assert payers(read_ledger(ledger(*ends))) == [*ends[:2], ends[0], *ends[3:]]


def test_a_pooled_ledger_unifies_codes_and_ibans():
    ends = [
        ("alder", IBAN),
        ("COBADEFF", IBAN.lower()),
        (None, IBAN),
        ("37040044", "532013000"),
        ("alder", "0532013000"),
    ]
    assert set(payers(read_ledger(ledger(*ends)))) == {("alder", IBAN)}
    ends = [("COBADEFF", "1"), ("COBADEFF", "1"), ("COBADEFFXXX", "1"), ("COBADEFF370", "1")]
    assert set(payers(read_ledger(ledger(*ends)))) == {("COBADEFF", "1")}


@pytest.mark.parametrize("bank", [None, "a"])
def test_ids_whose_case_matters_are_not_folded(bank):
    ends = [("a", "001Vm9r"), ("a", "001Vm9R")]
    with pytest.raises(InputError, match="exact_accounts=true"):
        read_ledger(ledger(*ends), bank=bank)
    assert payers(read_ledger(ledger(*ends), {"exact_accounts": True}, bank=bank)) == ends


def test_a_list_of_accounts_matches_the_ids_of_a_run():
    accounts = pl.Series([IBAN, "111/7", "AB1", "07", "8"])
    assert is_listed(accounts, pl.Series(["532013000", "7", "ab 1"])).to_list() == [True, True, True, False, False]


ids = st.text("1/%2F", min_size=1, max_size=3)


@settings(max_examples=25)
@given(st.sets(st.tuples(ids, ids), min_size=1, max_size=30))
def test_grouping_banks_merges_no_accounts(ends):
    grouped = group_banks(ledger(*ends), 2)
    assert len(set(payers(grouped))) == len(ends)
    assert {*grouped["payer_bank"], *grouped["payee_bank"]} == {"bank_01", "bank_02"}


def test_a_members_bic_survives_the_banks_own_mapping():
    made_up = "DE00999999990000000001"
    assert resolved([("TESTDEFF", made_up)], {"TESTDEFF": "m"}, {"country": "DE"}) == [("m", made_up)]


def test_a_pooled_ledger_takes_codes_from_its_mapping():
    ends = [("COBADEFF370", IBAN), ("37040044", "532013000"), ("unknown", "5")]
    assert payers(read_ledger(ledger(*ends), {"country": "DE"})) == [ends[0], ends[0], ends[2]]
    named = read_ledger(ledger(*ends), {"bank_codes": {"COBADEFF": "m", "37040044": "m"}})
    assert payers(named) == [("m", IBAN), ("m", IBAN), ends[2]]
    assert payers(read_ledger(ledger(ends[0], ("COBADEFF", "7")))) == [("COBADEFF", IBAN), ("COBADEFF", "7")]
