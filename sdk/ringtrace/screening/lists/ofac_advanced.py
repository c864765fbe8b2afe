"""OFAC's advanced XML, in which parties refer to tables of codes, places and documents that come before them."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from ringtrace.screening.lists.ofac_csv import KINDS, NOT_AN_IDENTIFIER, list_name
from ringtrace.screening.lists.values import Parsed, document_numbers, person_name, text_at, texts_at
from ringtrace.screening.watchlist import Entry

_CODES = ("Country", "FeatureType", "NamePartType", "PartySubType", "PartyType")
_NUMBERED_FEATURES = ("SWIFT", "Digital Currency", "Call Sign", "Tail Number", "MMSI", "BIK", "D-U-N-S", "ISIN")


def read_ofac_advanced(path: Path, elements: Iterator[Element]) -> Parsed:
    reader = _Reader()
    entries: dict[str, Entry] = {}
    programs: dict[str, list[str]] = defaultdict(list)
    published = ""
    for element in elements:
        if element.tag in _CODES:
            reader.add_code(element)
        elif element.tag == "DateOfIssue":
            published = _date(element)
        elif element.tag == "Location":
            reader.add_location(element)
        elif element.tag == "IDRegDocument":
            reader.documents[element.get("IdentityID", "")] += texts_at(element, "IDRegistrationNo")
        elif element.tag == "DistinctParty":
            for profile in element.iterfind("Profile"):
                entries[profile.get("ID", "")] = reader.entry(element, profile)
        elif element.tag == "SanctionsEntry":
            programs[element.get("ProfileID", "")] += texts_at(
                element, "SanctionsMeasure[@SanctionsTypeID='1']/Comment"
            )
        else:
            continue
        element.clear()
    whole = [entry._replace(programs=tuple(programs[profile])) for profile, entry in entries.items()]
    return Parsed(list_name(path, whole), whole, published)


def _date(element: Element | None) -> str:
    return "" if element is None else "-".join(part.zfill(2) for part in texts_at(element, "Year", "Month", "Day"))


class _Reader:
    def __init__(self) -> None:
        self.documents: dict[str, list[str]] = defaultdict(list)
        self._codes: dict[tuple[str, str | None], str] = {}
        self._party_types: dict[str | None, str | None] = {}
        self._countries: dict[str | None, list[str]] = {}

    def add_code(self, element: Element) -> None:
        self._codes[element.tag, element.get("ID")] = text_at(element, ".")
        if element.tag == "PartySubType":
            self._party_types[element.get("ID")] = element.get("PartyTypeID")

    def add_location(self, element: Element) -> None:
        countries = [self._code("Country", found.get("CountryID")) for found in element.iterfind("LocationCountry")]
        # A nationality is a place with no country, whose one part of no stated type is the country's name.
        named = texts_at(element, "LocationPart[@LocPartTypeID='1']/LocationPartValue/Value")
        self._countries[element.get("ID")] = countries or list(named)

    def _code(self, table: str, key: str | None) -> str:
        return self._codes.get((table, key), "")

    def entry(self, party: Element, profile: Element) -> Entry:
        subtype = profile.get("PartySubTypeID")
        kinds = self._code("PartySubType", subtype), self._code("PartyType", self._party_types.get(subtype))
        aliases = sorted(profile.iterfind("Identity/Alias"), key=lambda alias: alias.get("Primary") != "true")
        parts = {group.get("ID"): group.get("NamePartTypeID") for group in profile.iter("NamePartGroup")}
        names = [
            (self._name(name, parts), alias.get("LowQuality") == "true")
            for alias in aliases
            for name in alias.iterfind("DocumentedName")
        ]
        numbers = [number for found in profile.iterfind("Identity") for number in self.documents[found.get("ID", "")]]
        dates, countries = [], []
        for feature in profile.iterfind("Feature"):
            kind = self._code("FeatureType", feature.get("FeatureTypeID"))
            if kind == "Birthdate" or feature.get("FeatureTypeID") == "8":
                for period in feature.iter("DatePeriod"):
                    dates.append(
                        "/".join(dict.fromkeys([_date(period.find("Start/From")), _date(period.find("End/To"))]))
                    )
            elif any(word in kind for word in _NUMBERED_FEATURES) and not NOT_AN_IDENTIFIER.search(kind):
                numbers += texts_at(feature, "FeatureVersion/VersionDetail")
            for place in feature.iter("VersionLocation"):
                countries += self._countries.get(place.get("LocationID"), [])
        return Entry(
            entity_id=party.get("FixedRef", ""),
            names=tuple(name for name, weak in names if not weak),
            kind=KINDS.get(kinds[0].lower()) or KINDS.get(kinds[1].lower(), "company"),
            weak_names=tuple(name for name, weak in names if weak),
            birth_dates=tuple(dates),
            countries=tuple(countries),
            identifiers=tuple(document_numbers(numbers)),
            remarks=text_at(party, "Comment"),
        )

    def _name(self, name: Element, parts: dict[str | None, str | None]) -> str:
        family: list[str] = []
        others: list[str] = []
        for value in name.iter("NamePartValue"):
            part = self._code("NamePartType", parts.get(value.get("NamePartGroupID")))
            (family if part == "Last Name" else others).append(text_at(value, "."))
        return person_name(" ".join(family), *others)
