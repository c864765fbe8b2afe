import copy
from datetime import date, datetime
from xml.etree import ElementTree

import pytest
from lxml import etree, html

from reports.example import CASE, CUSTOMERS, DISCLOSURE, PERSON, changed, filer, payment
from ringtrace.errors import InputError
from ringtrace.reports import Reporter
from ringtrace.reports.fincen_rules import NAMESPACE, batch_faults
from ringtrace_sim.report_corpus.cases import BANK, generate_cases

REPORTER = Reporter(filer())
NOW = datetime(2026, 6, 1, 12)
XSD = "filing/EFL_SARXBatchSchema.flattened.xsd"


def sar(report, reporter=REPORTER):
    return ElementTree.fromstring(reporter.render(report, "fincen", now=NOW))


def texts(root, tag):
    return [element.text for element in root.iter(NAMESPACE + tag)]


def test_generated_filings_fit_fincens_schema(shared_data):
    schema = etree.XMLSchema(etree.parse(shared_data / XSD))
    reporter = Reporter(filer({"rates": {"EUR": "1.1"}}, bank=BANK))
    reports = [reporter.draft(*sample) for sample in generate_cases(100, seed=4)]
    batch = etree.fromstring(reporter.render(reports, "fincen", now=NOW))
    schema.assertValid(batch)
    assert batch.get("ActivityCount") == "100"


def test_a_filing_holds_the_cases_facts():
    data = REPORTER.render(REPORTER.draft(CASE, CUSTOMERS), "fincen", now=NOW)
    root = ElementTree.fromstring(data)
    assert data.startswith(b'<?xml version="1.0" encoding="UTF-8"?>\n<fc2:EFilingBatchXML')
    assert (root.get("TotalAmount"), root.get("PartyCount")) == ("31701", "2")
    assert texts(root, "SuspiciousActivityFromDateText") + texts(root, "SuspiciousActivityToDateText") == [
        "20240304",
        "20240308",
    ]
    assert texts(root, "RawEntityIndividualLastName") == ["Dovrak", "Quillon & Co. Ltd"]
    assert texts(root, "AccountNumberText") == ["11", "12"]
    assert {"000123456", "430011234"} <= {*texts(root, "PartyIdentificationNumberText"), *texts(root, "RawZIPCode")}


@pytest.mark.parametrize(
    ("shares", "disclosures", "times"),
    [(True, [], 1), (True, [DISCLOSURE], 1), (False, [], 0), (False, [DISCLOSURE], 1)],
)
def test_the_314b_sentence(shares, disclosures, times):
    reporter = Reporter(filer({"section_314b": shares}))
    narrative = "".join(texts(sar(reporter.draft(CASE, CUSTOMERS, disclosures), reporter), "ActivityNarrativeText"))
    assert narrative.count("This SAR contains 314(b) data.") == times


@pytest.mark.parametrize("offset", range(4))
def test_a_long_narrative_is_cut_with_nothing_lost(offset):
    text = "x" * offset + "so it went on. " * 1200
    blocks = texts(sar(REPORTER.check(text, CASE)), "ActivityNarrativeText")
    assert len(blocks) == 5
    assert "".join(blocks) == text + "This SAR contains 314(b) data."


def test_too_long_a_narrative_is_refused():
    with pytest.raises(InputError, match="FinCEN takes 5 blocks of 4,000"):
        sar(REPORTER.check("so it went on. " * 1400, CASE))


def test_foreign_amounts_need_a_rate_for_their_day():
    case = changed(CASE, payments=(payment("T1", "04T09:00", "b/900", "a/11", "100.10", "EUR"),))
    for rates in ({}, {"EUR": {"2024-03-05": 2}}):
        reporter = Reporter(filer({"rates": rates}))
        with pytest.raises(InputError, match="add a rate for 'EUR' on 2024-03-04"):
            sar(reporter.draft(case), reporter)
    reporter = Reporter(filer({"rates": {"EUR": {"2024-03-04": 1.1}}}))
    assert sar(reporter.draft(case), reporter).get("TotalAmount") == "111"


def test_what_an_item_cannot_hold_moves_to_the_narrative(shared_data):
    holder = changed(
        PERSON, given_name="Maria " * 9, name="Maria " * 9 + "Dovrák", country="Germany", occupation="none"
    )
    reporter = Reporter(filer({"xsd": shared_data / XSD}))
    root = sar(reporter.draft(CASE, [holder]), reporter)
    narrative = "".join(texts(root, "ActivityNarrativeText"))
    assert "Items 4-5 for account 11, in full: Maria" in narrative
    assert "Dovrak (account 11), in full: 1 Example Street, Anytown, OH 43001-1234, Germany." in narrative
    assert texts(root, "OccupationBusinessText") == []


@pytest.mark.parametrize(
    ("tag", "change", "fault"),
    [
        ("EFilingBatchXML", {"TotalAmount": "31700"}, "TotalAmount is 31700, but the batch gives 31701"),
        ("EFilingBatchXML", {"PartyCount": "7"}, "PartyCount"),
        ("EFilingBatchXML", {"ActivityCount": "2"}, "ActivityCount"),
        ("Address", {"SeqNum": "1"}, "SeqNum 1 is used 2 times"),
        ("TotalSuspiciousAmountText", "31700.25", "whole dollars"),
        ("SuspiciousActivityToDateText", "20300101", "end by the day of filing"),
        ("ActivityNarrativeText", "one\ntwo", "cannot be printed"),
        ("ActivityNarrativeText", "x" * 4001, "longer than 4000"),
        ("ActivityNarrativeSequenceNumber", "2", "numbered in order"),
        ("RawCityText", "Unknown", "prohibits"),
        ("AccountNumberText", "1-1", "only letters and digits"),
        ("ActivityPartyTypeCode", "37", "parties of type 35"),
    ],
)
def test_the_guides_rules(tag, change, fault):
    root = sar(REPORTER.draft(CASE, CUSTOMERS))
    assert batch_faults(root, NOW.date()) == []
    element = next(root.iter(NAMESPACE + tag))
    if isinstance(change, dict):
        element.attrib |= change
    else:
        element.text = change
    assert fault in " ".join(batch_faults(root, NOW.date()))


def test_a_profile_that_fincen_would_query_is_refused():
    reporter = Reporter(filer({"tin": "123456789"}))
    with pytest.raises(InputError, match="neither repeat nor count up"):
        sar(reporter.draft(CASE), reporter)


@pytest.mark.parametrize("form", ["text", "html", "fincen", "goaml"])
def test_a_narrative_that_fails_the_check_is_not_rendered(form):
    with pytest.raises(InputError, match="fails the fidelity check"):
        REPORTER.render(REPORTER.check("The accounts received $1.", CASE), form)


@pytest.mark.parametrize("name", ["<script>alert(1)</script>", '"><img src=x>', "=1+1", "]]>&amp;"])
def test_a_name_stays_text(name):
    holder = changed(PERSON, name=name, family_name=None, occupation=name, street=name)
    rows = (changed(CASE.payments[0], transaction_id=name), *CASE.payments[1:])
    report = REPORTER.draft(changed(CASE, payments=rows), [holder])
    page = html.fromstring(REPORTER.render(report, "html"))
    assert not page.xpath("//script | //img | //*[@src or @href]")
    assert f"{name} holds account 11" in page.text_content()
    assert name in texts(sar(report), "RawEntityIndividualLastName")


PAPERS = {
    "type": "EID",
    "number": "1",
    "issue_date": date(2020, 1, 1),
    "expiry_date": date(2030, 1, 1),
    "issue_country": "AE",
}
GOAML = {
    "currency": "AED",
    "rates": {"USD": "3.6725"},
    "fields": {
        "rentity_id": 101,
        "submission_code": "E",
        "report_code": "STR",
        "report_indicators": {"indicator": ["STRUC"]},
        "transaction_location": "Online",
        "transmode_code": "ELCFT",
        "transmode_comment": "E",
        "address_type": "PRIVT",
        "from_funds_code": "ELCFT",
        "to_funds_code": "ELCFT",
        "role": "PAH",
        "account_name": "Not known",
    },
    "banks": {
        "a": {"swift": "AAAAAEAD", "non_bank_institution": False, "branch": "Main", "institution_country": "AE"},
        "b": {"swift": "BBBBAEAD", "institution_country": "AE"},
        "c": {"swift": "CCCCGB2L", "institution_country": "GB"},
    },
    "accounts": {
        "11": {
            "account_type": "A",
            "balance": 200,
            "date_balance": date(2024, 4, 1),
            "status_code": "A",
            "beneficiary": "Self",
            "signatory": {
                "t_person": {
                    "gender": "F",
                    "id_number": "1",
                    "nationality1": "PL",
                    "phones": {},
                    "tax_reg_number": "N",
                    "identification": PAPERS,
                }
            },
        }
    },
}
ONE_ACCOUNT = changed(CASE, accounts=CASE.accounts[:1], payments=(*CASE.payments[:2], CASE.payments[3]))


@pytest.fixture
def goaml(shared_data):
    return copy.deepcopy(GOAML) | {"xsd": shared_data / "filing/goAMLSchema-5.0.2-UAE.patched.xsd"}


def goaml_report(profile):
    reporter = Reporter(filer(goaml=profile))
    return etree.fromstring(reporter.render(reporter.draft(ONE_ACCOUNT, CUSTOMERS), "goaml", now=NOW))


def test_goaml_fits_the_units_schema(goaml):
    root = goaml_report(goaml)
    etree.XMLSchema(etree.parse(goaml["xsd"])).assertValid(root)
    assert root.xpath("//amount_local/text()") == ["14690.92", "18362.50", "32318.00"]
    assert root.xpath("//t_to_my_client//last_name/text()") == ["Dovrak", "Dovrak"]
    assert root.xpath("//t_to/to_account/account/text() | //t_to/to_country/text()") == ["700", "GB"]
    assert "Łucja Dovrák" in root.findtext("reason")


def test_goaml_names_what_is_missing(goaml):
    del goaml["accounts"]["11"]["signatory"]["t_person"]["gender"]
    with pytest.raises(InputError, match=r"to_account\[11\]/signatory/t_person/gender"):
        goaml_report(goaml)


def test_goaml_codes_must_be_in_the_schema_and_the_code_lists(goaml, tmp_path):
    (tmp_path / "codes.toml").write_text('indicator = ["OTHER"]')
    with pytest.raises(InputError, match="indicator: 'STRUC' is not in the code list"):
        goaml_report(goaml | {"code_lists": tmp_path / "codes.toml"})
    goaml["fields"]["transmode_code"] = "PIGEON"
    with pytest.raises(InputError, match="transmode_code"):
        goaml_report(goaml)


def test_a_narrative_too_long_for_goaml_loses_only_its_timeline(goaml):
    reporter = Reporter(filer(goaml=goaml))
    room = 8000 - len(reporter.draft(ONE_ACCOUNT, CUSTOMERS).text)
    report = reporter.draft(ONE_ACCOUNT, CUSTOMERS, statements=["So it went on."] * (room // 15 + 1))
    kept = [paragraph for paragraph in report.text.split("\n\n") if "(reference" not in paragraph]
    assert etree.fromstring(reporter.render(report, "goaml")).findtext("reason") == "\n\n".join(kept)
    with pytest.raises(InputError, match="this goAML schema takes 8,000"):
        reporter.render(reporter.check("So it went on. " * 600, ONE_ACCOUNT, CUSTOMERS), "goaml")


def test_goaml_follows_another_units_schema(tmp_path):
    def element(name, *children, extra=""):
        inside = f"<complexType><sequence>{''.join(children)}</sequence></complexType>" if children else ""
        extra = extra if children else 'type="string"'
        return f'<element name="{name}" {extra}>{inside}</element>'

    rows = element("transaction", element("amount_local"), element("transactionnumber"), extra='maxOccurs="unbounded"')
    schema = tmp_path / "unit.xsd"
    schema.write_text(
        f'<schema xmlns="http://www.w3.org/2001/XMLSchema">{element("report", element("desk"), rows)}</schema>'
    )
    root = goaml_report({"xsd": schema, "currency": "USD", "fields": {"desk": "North"}})
    assert [text for text in root.itertext() if text.strip()][:3] == ["North", "4000.25", "T1"]
