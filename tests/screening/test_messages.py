import pytest

from ringtrace.errors import InputError
from ringtrace.screening import Entry, Query, TrieScreener, Watchlist

ENTRIES = [
    Entry("person", ("VOLODARSKY, Konstantin Arkadyevich",), "person"),
    Entry("company", ("Brannock & Müller Engineering Company",), "company", identifiers=("BRANGB2L",)),
    Entry("town", ("NAPOLI",), "vessel"),
    Entry("code", ("CRED",), "vessel"),
    Entry("short", ("HASSAN, Ali",), "person"),
    Entry("long", ("CHEAITO, Ali Hassan",), "person"),
    Entry("word", ("Zentrix Ltd",), "company"),
]
MT103 = """{1:F01BRANGB2LAXXX0548034693}{2:I103AAAAUS33XBRDN}{4:
:20:8861198
:23B:CRED
:50K:/123456
ACME FASTENERS
C/O ZENTRIX
NAPOLI
:59F:/2004101005
1/BRANNOCK AND MULLER ENGINEERING C
1/OMPANY
:70:/INV/77 PAYMENT FOR KONSTANTIN VOLO
DARSKI SPARE PARTS
-}"""
PACS008 = """<?xml version="1.0" encoding="UTF-8"?>
<AppHdr><Fr><FIId><FinInstnId><BICFI>BRANGB2LXXX</BICFI></FinInstnId></FIId></Fr></AppHdr>
<p:Document xmlns:p="urn:iso:std:iso:20022:tech:xsd:pacs.008.001.08"><p:FIToFICstmrCdtTrf><p:CdtTrfTxInf>
  <p:ChrgBr>CRED</p:ChrgBr>
  <p:Dbtr><p:Nm>Zoë Ångström</p:Nm><p:PstlAdr><p:TwnNm>Napoli</p:TwnNm></p:PstlAdr></p:Dbtr>
  <p:Cdtr><p:Nm>Brannock &amp; M&#252;ller Engineering</p:Nm></p:Cdtr>
  <p:RmtInf><p:Ustrd>fees for Konstantin Volo</p:Ustrd><p:Ustrd>darsky, June</p:Ustrd></p:RmtInf>
</p:CdtTrfTxInf></p:FIToFICstmrCdtTrf></p:Document>"""


@pytest.fixture(scope="module")
def found():
    screener = TrieScreener([Watchlist.of("test", ENTRIES)])

    def screen(text):
        [hits] = screener.screen([Query(text, free_text=True)])
        return {(hit.entity_id, hit.field, text[slice(*hit.span)].replace("\r", "")) for hit in hits}

    return screen


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_mt103(found, line_end):
    assert found(MT103.replace("\n", line_end)) == {
        ("company", "header", "BRANGB2L"),
        ("word", "50K", "ZENTRIX"),
        ("company", "59F", "BRANNOCK AND MULLER ENGINEERING C\n1/OMPANY"),
        ("person", "70", "KONSTANTIN VOLO\nDARSKI"),
    }


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_pacs008(found, line_end):
    assert found(PACS008.replace("\n", line_end)) == {
        ("company", "AppHdr/Fr/FIId/FinInstnId/BICFI", "BRANGB2LXXX"),
        ("company", "CdtTrfTxInf/Cdtr/Nm", "Brannock &amp; M&#252;ller Engineering"),
        ("person", "CdtTrfTxInf/RmtInf/Ustrd", "Konstantin Volo</p:Ustrd><p:Ustrd>darsky"),
    }


@pytest.mark.parametrize(
    "message", [PACS008[:-30], '<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]><Document>&b;</Document>']
)
def test_broken_xml_is_refused(found, message):
    with pytest.raises(InputError, match="XML message"):
        found(message)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("freight for vessel NAPOLI ref 1182", {("town", "", "NAPOLI")}),
        ("<urgent> pay K. Volodarsky today", {("person", "", "K. Volodarsky")}),
        ("REF88123KONSTANTIN/VOLODARSKY", {("person", "", "REF88123KONSTANTIN/VOLODARSKY")}),
        ("B/O KONSTANTIN PETROV", set()),
        ("pay Ali Hassan Cheaito", {("long", "", "Ali Hassan Cheaito")}),
        (
            "pay Ali Hassan for nails and spare valves to Ali Cheaito",
            {("short", "", "Ali Hassan"), ("long", "", "Ali Cheaito")},
        ),
        ("", set()),
    ],
)
def test_remittance_lines(found, text, expected):
    assert found(text) == expected


def test_a_name_is_found_wherever_it_lies_in_a_long_text(found):
    for before in range(0, 60, 3):
        text = f"{'nails ' * before}Konstantin Arkadyevich Volodarsky {'nails ' * 20}"
        assert found(text) == {("person", "", "Konstantin Arkadyevich Volodarsky")}


def test_published_messages_are_read(shared_data):
    folder = shared_data / "native/payment_messages"
    entries = [Entry("mt", ("Mercados y Gestion de Valores S.A.",)), Entry("iso", ("Corporation B",))]
    screener = TrieScreener([Watchlist.of("test", entries)])
    files = [path for path in (*folder.glob("mt103_*/*"), *folder.glob("pacs008_*/*")) if "LICENSE" not in path.name]
    results = screener.screen([Query(path.read_text(), free_text=True) for path in files])
    assert {("mt", "59"), ("iso", "CdtTrfTxInf/Cdtr/Nm")} <= {
        (hit.entity_id, hit.field) for hits in results for hit in hits
    }
