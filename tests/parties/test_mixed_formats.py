"""Five banks with five formats and spellings find what they find in the clean ledger."""

import polars as pl
import pytest
from schwifty import IBAN

from ledger import formats
from ringtrace.ledger import resolve_banks
from ringtrace.runtime.plugins import load_party
from ringtrace_sim import simulate
from ringtrace_sim.generator import Economy, generate

MEMBERS = [bank for bank in formats.BANKS if bank != "outside"]
ECONOMY = Economy(banks=dict.fromkeys(MEMBERS, 1), accounts=800, payments=4000, rings=8, seed=3)
LINE_UPS = [
    (formats.german_statement, formats.workbook, formats.database, formats.camt, formats.mt940),
    (formats.pacs, formats.mt103, formats.american_tsv, formats.parquet_folder, formats.signed_statement),
]
CONTENT = ["timestamp", "payer_bank", "payer_account", "payee_bank", "payee_account", "amount", "currency"]


@pytest.fixture(scope="module")
def clean():
    payments = generate(ECONOMY).payments
    for side in ("payer", "payee"):
        ends = payments.select(f"{side}_bank", f"{side}_account").rows()
        # Short numbers, so that the same one occurs at several banks and has leading zeros in the IBAN.
        ibans = [str(IBAN.generate("DE", formats.BANKS[bank][0], account[-7:])) for bank, account in ends]
        payments = payments.with_columns(pl.Series(f"{side}_account", ibans))
    return payments.with_columns(pl.col("timestamp").dt.truncate("1d"), pl.col("amount").round(2))


def own_copy(payments, bank):
    return payments.filter((pl.col("payer_bank") == bank) | (pl.col("payee_bank") == bank))


def party_for(writer, payments, bank, folder):
    folder.mkdir()
    plugin, options = writer(own_copy(payments, bank), bank, folder)
    return load_party(plugin, bank, options)


def cases(simulation):
    members = simulation.alerts.group_by("case_id").agg(pl.concat_str("bank", "account", "role", separator=" "))
    return {frozenset(case) for case in members["bank"]}


@pytest.mark.parametrize("writer", [writer for line_up in LINE_UPS for writer in line_up])
def test_each_format_gives_the_clean_payments(writer, clean, tmp_path):
    party = party_for(writer, clean, "birch", tmp_path / "birch")
    found = resolve_banks(party.payments(ECONOMY.period), formats.BANK_CODES, MEMBERS).collect()
    expected = own_copy(clean, "birch").with_columns(
        pl.col("payer_bank", "payee_bank").replace("outside", "DE12030000")
    )
    assert found.select(CONTENT).sort(CONTENT).equals(expected.select(CONTENT).sort(CONTENT))


@pytest.mark.parametrize("line_up", LINE_UPS)
def test_five_formats_give_the_cases_of_the_clean_ledger(line_up, clean, tmp_path):
    expected = cases(simulate(clean, non_members=["outside"], period=ECONOMY.period))
    parties = {
        bank: party_for(writer, clean, bank, tmp_path / bank) for writer, bank in zip(line_up, MEMBERS, strict=True)
    }
    mixed = simulate(parties, bank_codes=formats.BANK_CODES, period=ECONOMY.period)
    assert len(expected) >= 6
    assert cases(mixed) == expected
    assert {match.rate for result in mixed.results.values() for match in result.matches} == {1.0}
