import logging
from datetime import datetime

import pytest

from ledger.formats import camt_document
from ringtrace.errors import InputError
from ringtrace.ledger import read_ledger

OWN, OTHER = "DE89370400440532013000", "NL91ABNA0417164300"
LENIENT = {"allow_rejected": True}


@pytest.fixture
def read(tmp_path):
    def read(text, mapping=None):
        (tmp_path / "message").write_text(text, encoding="utf-8")
        return read_ledger(tmp_path, mapping, bank="a").select("payer_account", "payee_account", "amount").rows()

    return read


def statement(*entries):
    return camt_document(f"<Stmt><Acct><Id><IBAN>{OWN}</IBAN></Id></Acct>{''.join(entries)}</Stmt>")


def entry(amount, side="DBIT", parts=(None,), extra="", role="Cdtr"):
    details = "".join(
        f"<TxDtls>{f'<Amt Ccy={chr(39)}EUR{chr(39)}>{part}</Amt>' if part else ''}"
        f"<RltdPties><{role}Acct><Id><IBAN>{OTHER}</IBAN></Id></{role}Acct></RltdPties></TxDtls>"
        for part in parts
    )
    head = f"<Amt Ccy='EUR'>{amount}</Amt><CdtDbtInd>{side}</CdtDbtInd>{extra}<BookgDt><Dt>2026-03-04</Dt></BookgDt>"
    return f"<Ntry>{head}<NtryDtls>{details}</NtryDtls></Ntry>"


def test_a_batch_is_split_into_its_payments(read):
    assert read(statement(entry("3.250", parts=["1.125", "2.125"]))) == [(OWN, OTHER, 1.125), (OWN, OTHER, 2.125)]
    with pytest.raises(InputError, match="entry 1: its 2 payments lack amounts that add up"):
        read(statement(entry("9", parts=["1", "2"])))


@pytest.mark.parametrize("role", ["Cdtr", "Dbtr"])
def test_reversed_and_pending_entries_are_no_payments(read, role):
    reversal = entry(5, "CRDT", extra="<RvslInd>true</RvslInd>", role=role)
    assert read(statement(entry(5), entry(6), reversal, entry(7, extra="<Sts>PDNG</Sts>"))) == [(OWN, OTHER, 6)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE d [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><Document>&b;</Document>', "no DOCTYPE or entities"),
        ("<a>" * 1000, "nested more than 64 deep"),
        (statement(entry(5))[:-9], "not well-formed XML"),
        ("<Document><CstmrCdtTrfInitn/></Document>", "holds no pacs.008"),
        (statement(entry(5, role="Dbtr")), "entry 1: it lacks the counterparty's account"),
        ("{1:F01BANKBEBBAXXX0000000000}{2:I202BANKDEFFXXXXN}{4:\n:20:1\n-}", "it is an MT202"),
        (":20:1\n:23B:CRED\n:32A:soon", "lacks a readable field 32A"),
    ],
)
def test_a_bad_message_is_explained(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_an_external_entity_is_not_opened(read, tmp_path_factory):
    secret = tmp_path_factory.mktemp("elsewhere") / "amount"
    secret.write_text("5")
    document = statement(entry("&amount;")).replace("\n", f'<!DOCTYPE d [<!ENTITY amount SYSTEM "{secret.as_uri()}">]>')
    with pytest.raises(InputError, match="no DOCTYPE or entities"):
        read(document)


def mt940(*lines):
    return "\n".join([":20:1", f":25:{OWN} EUR", ":60F:C260301EUR0,", *lines, ":62F:C260331EUR0,", "-"])


@pytest.mark.parametrize(
    "details",
    [
        f"166?00SEPA?30ABNANL2A?31{OTHER}?32Name",
        f"/EREF/1//CNTP/{OTHER}/ABNANL2A/Name///",
        f"/TRTP/SEPA/IBAN/{OTHER[:9]}\n{OTHER[9:]}/BIC/ABNANL2A/NAME/x",
        f"{OTHER}\nName",
        f"166?00SEPA?20Paid at 10\n:25:10?31{OTHER}",
    ],
)
def test_mt940_counterparties(read, details):
    assert read(mt940(":61:260304D5,NTRFNONREF", f":86:{details}")) == [(OWN, OTHER, 5)]


def test_an_iban_that_is_only_mentioned_is_no_counterparty(read):
    with pytest.raises(InputError, match="lacks the counterparty's account"):
        read(mt940(":61:260304D5,NTRFNONREF", f":86:Fee for the transfer to {OTHER}"))


def test_mt940_keeps_equal_entries_and_undoes_reversed_ones(read):
    lines = [line for mark in ("D5", "D5", "C6", "RC6") for line in (f":61:260304{mark},NTRF1//SAME", f":86:{OTHER}")]
    assert read(mt940(*lines)) == read(mt940(*lines) + "\n" + mt940(*lines)) == [(OWN, OTHER, 5)] * 2


def test_an_unreadable_entry_is_named_and_never_logged(read, caplog):
    text = mt940(":61:secret", ":61:260304D5,", f":86:{OTHER}", ":61:260304D6,", f":86:{OTHER}")
    with caplog.at_level(logging.DEBUG):
        with pytest.raises(InputError, match="entry 1: field 61 cannot be read"):
            read(text)
        assert read(text, LENIENT) == [(OWN, OTHER, 5), (OWN, OTHER, 6)]
    assert "secret" not in caplog.text
    assert OTHER not in caplog.text


@pytest.mark.parametrize("tracked", [True, False])
def test_a_wire_is_read_once_from_its_message_and_its_statement(read, tmp_path, tracked):
    uetr = "8a562c67-ca16-48ba-b074-65581be6f011"
    (tmp_path / "wire").write_text(
        f"{{1:F01COBADEFFAXXX0000000000}}{{2:I103ABNANL2AXXXXN}}{{3:{{121:{uetr}}}}}{{4:\n"
        f":20:1\n:32A:26030{3 if tracked else 4}EUR5,\n:50K:/{OWN}\n:59:/{OTHER}\n-}}"
    )
    booked = entry(5).replace("<TxDtls>", f"<TxDtls><Refs><UETR>{uetr}</UETR></Refs>")
    assert read(statement(booked if tracked else entry(5))) == [(OWN, OTHER, 5)]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "pacs008_fedwire_moov/CustomerCreditTransfer_Scenario1_Step1_pacs.008",
            (datetime(2025, 3, 10), "011104238", "5647772655", "021040078", "567876543", 510000.74, "USD"),
        ),
        (
            "camt_genkgo/camt053.v8.xml",
            (datetime(2014, 12, 31, 12, 15), "NLAGDH", "NL56AGDH9619008421", "a", "NL26VAYB8060476890", 8.85, "EUR"),
        ),
        (
            "mt103_prowide/MT103-bulk-with-ack.rje",
            (datetime(2019, 4, 25), "CCCCNGLA", "0000000000", "AAAAUSLAXXX", "0000000000", 3700, "USD"),
        ),
        (
            "mt940_wolph/betterplace/sepa_snippet.sta",
            (
                datetime(2007, 9, 4),
                "DRESDEFF508",
                "DE14508800500194785000",
                "50880050",
                "0194787400888",
                50990.05,
                "EUR",
            ),
        ),
    ],
)
def test_published_samples(shared_data, name, expected):
    assert read_ledger(shared_data / "native/payment_messages" / name, LENIENT, bank="a").row(0)[1:] == expected


def test_every_published_sample_loads_or_says_what_it_lacks(shared_data):
    files = (shared_data / "native/payment_messages").glob("*/**/*")
    samples = [file for file in files if file.is_file() and not file.name.startswith(("LICENSE", "requirements"))]
    assert len(samples) > 100
    for file in samples:
        try:
            read_ledger(file, bank="a", notify=print)
        except InputError as error:
            assert any(cause in str(error) for cause in (" lack", "holds no payments", "no column")), str(error)
