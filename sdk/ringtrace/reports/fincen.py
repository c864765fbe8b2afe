"""FinCEN's SAR batch XML, as its XML user guide (version 1.6) lays it out."""

import math
import re
from collections.abc import Sequence
from datetime import date
from itertools import count
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from anyascii import anyascii

from ringtrace.errors import InputError
from ringtrace.model.customer import Customer
from ringtrace.reports import fincen_rules as rules
from ringtrace.reports.evidence import Books, Party, payee, payer
from ringtrace.reports.facts import address
from ringtrace.reports.filer import Address, Filer, FincenProfile, rate_for
from ringtrace.reports.report import Report
from ringtrace.reports.schemas import load_schema, refuse, schema_faults
from ringtrace.reports.values import one_line

_REGULATORS = {"Federal Reserve": 1, "FDIC": 2, "NCUA": 3, "OCC": 4, "SEC": 6, "IRS": 7, "CFTC": 9, "FHFA": 13}
_INSTITUTION_TYPES = {"depository": 2, "money services": 4}
_MONEY_LAUNDERING, _SUSPICIOUS_TRANSFERS, _MULTIPLE_ACCOUNTS = 8, 805, 807
_SSN, _EIN, _TIN, _FOREIGN_TIN, _TCC, _FILE_NUMBER = 1, 2, 4, 9, 28, 29
_XSI = "{http://www.w3.org/2001/XMLSchema-instance}"

Value = str | int | date | None


def write_batch(reports: Sequence[Report], filer: Filer, profile: FincenProfile, today: date) -> bytes:
    batch = _Batch(filer, profile)
    for report in reports:
        batch.add(report, today)
    root = batch.finish()
    faults = rules.batch_faults(root, today)
    if profile.xsd:
        faults += schema_faults(load_schema(profile.xsd), root)
    refuse("FinCEN would refuse or query this filing:", faults)
    # FinCEN takes no other prefix.
    for element in root.iter():
        element.tag = element.tag.replace(rules.NAMESPACE, "fc2:")
    root.set("xmlns:fc2", rules.NAMESPACE.strip("{}"))
    indent(root)
    data = f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'.encode()
    if len(data) > rules.MAX_BATCH_BYTES:
        raise InputError("the batch is over FinCEN's limit of 60 MB: file fewer reports at once")
    return data


def _plain(text: str | None) -> str:
    return one_line(anyascii(text or ""))


def _unformatted(text: str | None) -> str:
    return re.sub(r"[^A-Za-z0-9]", "", _plain(text))


def _whose(holder: Customer) -> str:
    return f"{holder.name or 'a holder'} (account {holder.account})"


def _blocks(text: str) -> list[str]:
    """Cut inside words, since FinCEN joins the blocks with nothing and allows no space at either end of one."""
    blocks = []
    while len(text) > rules.BLOCK_CHARACTERS:
        cuts = range(rules.BLOCK_CHARACTERS, 0, -1)
        cut = next((cut for cut in cuts if " " not in text[cut - 1 : cut + 1]), rules.BLOCK_CHARACTERS)
        blocks.append(text[:cut].strip())
        text = text[cut:].strip()
    return [*blocks, text]


class _Batch:
    def __init__(self, filer: Filer, profile: FincenProfile) -> None:
        self._filer = filer
        self._profile = profile
        self._numbers = count(1)
        self._root = Element(f"{rules.NAMESPACE}EFilingBatchXML")
        SubElement(self._root, f"{rules.NAMESPACE}FormTypeCode").text = "SARX"
        self._amount = self._subjects = self._activities = 0
        # What an item cannot hold goes at the end of the narrative, as the guide asks.
        self._overflow: list[str] = []

    def finish(self) -> Element:
        self._root.attrib = {
            "ActivityCount": f"{self._activities}",
            "TotalAmount": f"{self._amount}",
            "PartyCount": f"{self._subjects}",
            "ActivityAttachmentCount": "0",
            "AttachmentCount": "0",
            f"{_XSI}schemaLocation": "www.fincen.gov/base https://www.fincen.gov/base/EFL_SARXBatchSchema.xsd",
        }
        return self._root

    def _node(self, parent: Element, tag: str, **children: Value) -> Element:
        """True is written as FinCEN's "Y". False, None and empty text leave the child out."""
        node = SubElement(parent, rules.NAMESPACE + tag, SeqNum=f"{next(self._numbers)}")
        for name, value in children.items():
            if value:
                text = "Y" if value is True else f"{value:%Y%m%d}" if isinstance(value, date) else _plain(f"{value}")
                SubElement(node, rules.NAMESPACE + name).text = text
        return node

    def add(self, report: Report, today: date) -> None:
        evidence = report.sheet.evidence
        payments = evidence.own.payments
        activity = self._node(self._root, "Activity", FilingDateText=today)
        self._node(activity, "ActivityAssociation", InitialReportIndicator=True)
        self._institution(activity, report.case.case_id)
        self._overflow = []
        for books in evidence.books:
            self._add_subjects(activity, books, evidence.bank_name(books.bank))
        dollars = math.ceil(sum(row.amount * rate_for(row, "USD", self._profile.rates, "fincen") for row in payments))
        suspicious = self._node(
            activity,
            "SuspiciousActivity",
            NoAmountInvolvedIndicator=not dollars,
            SuspiciousActivityFromDateText=payments[0].timestamp,
            SuspiciousActivityToDateText=payments[-1].timestamp,
            TotalSuspiciousAmountText=dollars,
        )
        for subtype in (_SUSPICIOUS_TRANSFERS, _MULTIPLE_ACCOUNTS):
            self._node(
                suspicious,
                "SuspiciousActivityClassification",
                SuspiciousActivitySubtypeID=subtype,
                SuspiciousActivityTypeID=_MONEY_LAUNDERING,
            )
        if any(row.currency != "USD" for row in payments):
            self._overflow.append("Item 29 converts foreign amounts to US dollars at the filer's rates.")
        self._narrative(activity, report)
        self._amount += dollars
        self._activities += 1

    def _narrative(self, activity: Element, report: Report) -> None:
        bases = [disclosure.legal_basis for disclosure in report.sheet.evidence.disclosures]
        shared = self._profile.section_314b or any("314" in basis for basis in bases)
        notice = [rules.SHARING_NOTICE] if shared and rules.SHARING_NOTICE not in report.text else []
        text = _plain(" ".join([report.text, *dict.fromkeys(self._overflow), *notice]))
        blocks = _blocks(text)
        if len(blocks) > rules.MAX_BLOCKS:
            raise InputError(
                f"case {report.case.case_id}: the narrative has {len(text):,} characters; "
                f"FinCEN takes {rules.MAX_BLOCKS} blocks of {rules.BLOCK_CHARACTERS:,}"
            )
        for number, block in enumerate(blocks, start=1):
            self._node(
                activity,
                "ActivityNarrativeInformation",
                ActivityNarrativeSequenceNumber=number,
                ActivityNarrativeText=block,
            )

    def _named(self, activity: Element, code: int, name: str, **children: Value) -> Element:
        party = self._node(activity, "Party", ActivityPartyTypeCode=code, **children)
        self._node(party, "PartyName", PartyNameTypeCode="L", RawPartyFullName=name)
        return party

    def _identify(self, party: Element, number: str, code: int) -> None:
        self._node(party, "PartyIdentification", PartyIdentificationNumberText=number, PartyIdentificationTypeCode=code)

    def _institution(self, activity: Element, case_id: str) -> None:
        filer, profile = self._filer, self._profile
        transmitter = self._named(activity, rules.TRANSMITTER, filer.name)
        self._address(transmitter, filer.address)
        self._node(transmitter, "PhoneNumber", PhoneNumberText=profile.phone)
        self._identify(transmitter, profile.tin, _TIN)
        self._identify(transmitter, profile.transmitter_code, _TCC)
        self._named(activity, rules.TRANSMITTER_CONTACT, profile.transmitter_contact)
        for code in (rules.FILING_INSTITUTION, rules.CONTACT_OFFICE, rules.ACTIVITY_INSTITUTION):
            if code == rules.CONTACT_OFFICE:
                office = self._named(activity, code, profile.contact_office)
                self._node(office, "PhoneNumber", PhoneNumberText=profile.phone)
                continue
            party = self._named(
                activity,
                code,
                filer.name,
                NoBranchActivityInvolvedIndicator=code == rules.ACTIVITY_INSTITUTION,
                PrimaryRegulatorTypeCode=_REGULATORS[profile.regulator],
            )
            self._address(party, filer.address)
            self._identify(party, profile.tin, _EIN)
            if 0 < len(_unformatted(case_id)) <= 20:
                self._identify(party, _unformatted(case_id), _FILE_NUMBER)
            kind = _INSTITUTION_TYPES[profile.institution_type]
            self._node(party, "OrganizationClassificationTypeSubtype", OrganizationTypeID=kind)

    def _address(self, party: Element, place: Address | Customer) -> bool:
        """Write what fits the items, and say whether that is all of it."""
        country = _plain(place.country).upper()
        country = country if re.fullmatch("[A-Z]{2}", country) else ""
        region = country if country in rules.TERRITORIES else _plain(place.region).upper()
        has_states = country in rules.COUNTRIES_WITH_STATES
        region = region if has_states and re.fullmatch("[A-Z]{2,3}", region) else ""
        code = _unformatted(place.postal_code)
        code = code if rules.is_postal_code(code, country) else ""
        street, city = (text if rules.is_allowed(text) else "" for text in map(_plain, (place.street, place.city)))
        self._node(
            party,
            "Address",
            CityUnknownIndicator=not city,
            CountryCodeUnknownIndicator=not country,
            RawCityText=city[:50],
            RawCountryCodeText=country,
            RawStateCodeText=region,
            RawStreetAddress1Text=street[:100],
            RawZIPCode=code,
            StateCodeUnknownIndicator=has_states and not region,
            StreetAddressUnknownIndicator=not street,
            ZIPCodeUnknownIndicator=not code,
        )
        kept = [(place.country, country), (place.region, region), (place.postal_code, code)]
        return len(city) <= 50 and len(street) <= 100 and all(written or not given for given, written in kept)

    def _add_subjects(self, activity: Element, books: Books, bank: str) -> None:
        """One subject for each holder. Accounts share one only where a tax number shows the holder to be the same."""
        payers, payees = set(map(payer, books.payments)), set(map(payee, books.payments))
        accounts: dict[object, dict[Party, Customer]] = {}
        for party in sorted(books.accounts):
            for index, holder in enumerate(books.holders.get(party) or [Customer(account=party[1], name="")]):
                key = (holder.name, holder.tax_id) if holder.tax_id else (party, index)
                accounts.setdefault(key, {}).setdefault(party, holder)
        for parties in accounts.values():
            holder = next(iter(parties.values()))
            subject = self._subject(activity, holder, not payers.isdisjoint(parties), not payees.isdisjoint(parties))
            own = books.bank == self._filer.bank
            if own:
                tin = self._profile.tin
                self._node(
                    subject,
                    "PartyAssociation",
                    CustomerIndicator=True,
                    SubjectRelationshipFinancialInstitutionTINText=tin,
                )
            association = self._node(subject, "PartyAccountAssociation", PartyAccountAssociationTypeCode=7)
            institution = self._node(association, "Party", ActivityPartyTypeCode=rules.ACCOUNT_INSTITUTION)
            if own:
                self._identify(institution, self._profile.tin, _TIN)
            for _, number in parties:
                if 0 < len(_unformatted(number)) <= 40:
                    account = self._node(institution, "Account", AccountNumberText=_unformatted(number))
                    self._node(account, "PartyAccountAssociation", PartyAccountAssociationTypeCode=5)
                else:
                    self._overflow.append(f"Item 27 cannot hold the account number {number}.")
        if books.bank != self._filer.bank and accounts:
            numbers = ", ".join(number for _, number in sorted(books.accounts))
            self._overflow.append(f"Item 27, accounts held at {bank}: {numbers}.")

    def _subject(self, activity: Element, holder: Customer, paid: bool, received: bool) -> Element:
        self._subjects += 1
        company = holder.kind == "company"
        born = holder.birth_date if holder.birth_date and holder.birth_date.year >= 1900 and not company else None
        unknown = not (holder.name or holder.birth_date or holder.tax_id or address(holder))
        subject = self._node(
            activity,
            "Party",
            ActivityPartyTypeCode=rules.SUBJECT,
            AllCriticalSubjectInformationUnavailableIndicator=unknown,
            BirthDateUnknownIndicator=not (born or company or unknown),
            BothPurchaserSenderPayeeReceiveIndicator=paid and received,
            IndividualBirthDateText=born,
            PartyAsEntityOrganizationIndicator=company,
            PayeeReceiverIndicator=received and not paid,
            PurchaserSenderIndicator=paid and not received,
            UnknownGenderIndicator=not company,
        )
        if unknown:
            return subject
        # Which word of a name is the family name cannot be guessed, so an unsplit name goes in whole.
        split = bool(holder.family_name) and not company
        last, first = map(_plain, (holder.family_name, holder.given_name) if split else (holder.name, None))
        last, first = (name if rules.is_allowed(name) else "" for name in (last, first))
        self._node(
            subject,
            "PartyName",
            EntityLastNameUnknownIndicator=not last,
            FirstNameUnknownIndicator=not (first or company),
            PartyNameTypeCode="L",
            RawEntityIndividualLastName=last[:150],
            RawIndividualFirstName=first[:35],
        )
        if len(last) > 150 or len(first) > 35 or (holder.name and not last):
            self._overflow.append(f"Items 4-5 for account {holder.account}, in full: {holder.name}.")
        if not self._address(subject, holder):
            self._overflow.append(f"Items 11-15 for {_whose(holder)}, in full: {address(holder)}.")
        self._tax_number(subject, holder)
        self._node(subject, "PartyIdentification", IdentificationPresentUnknownIndicator=True)
        if (occupation := _plain(holder.occupation)) and rules.is_allowed(occupation):
            self._node(subject, "PartyOccupationBusiness", OccupationBusinessText=occupation[:50])
        return subject

    def _tax_number(self, subject: Element, holder: Customer) -> None:
        number = _unformatted(holder.tax_id)
        domestic = (holder.country or "US").upper() in ("US", "USA", *rules.TERRITORIES)
        if domestic and holder.kind and rules.is_us_tin(number):
            self._identify(subject, number, _EIN if holder.kind == "company" else _SSN)
        elif not domestic and 0 < len(number) <= 25:
            self._identify(subject, number, _FOREIGN_TIN)
        else:
            self._node(subject, "PartyIdentification", TINUnknownIndicator=True)
            if number:
                self._overflow.append(f"Item 16 for {_whose(holder)}: the number on file is {holder.tax_id}.")
