"""OpenSanctions' FollowTheMoney JSON, one entity to a line. Its simple CSV is read as a bank's own table is."""

from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from ringtrace.errors import InputError
from ringtrace.screening.lists.values import Parsed
from ringtrace.screening.watchlist import Entry, Kind
from ringtrace.tables import decode

KINDS: dict[str, Kind] = {
    "Person": "person",
    "Company": "company",
    "Organization": "company",
    "PublicBody": "company",
    "LegalEntity": "unknown",
    "Vessel": "vessel",
    "Airplane": "aircraft",
    "CryptoWallet": "unknown",
}
_COUNTRIES = ("country", "nationality", "citizenship", "jurisdiction", "mainCountry", "flag")
_IDENTIFIERS = (
    *("passportNumber", "idNumber", "taxNumber", "vatCode", "registrationNumber", "innCode", "ogrnCode", "okpoCode"),
    *("leiCode", "dunsCode", "uscCode", "swiftBic", "imoNumber", "mmsi", "callSign", "publicKey"),
)


class _Entity(BaseModel, defer_build=True):
    id: str
    kind: str = Field("", alias="schema")
    caption: str = ""
    properties: dict[str, list["str | _Entity"]] = {}

    def values(self, *properties: str) -> tuple[str, ...]:
        return tuple(value for name in properties for value in self.properties.get(name, ()) if isinstance(value, str))

    def nested(self, name: str) -> list["_Entity"]:
        return [value for value in self.properties.get(name, ()) if isinstance(value, _Entity)]


class _Change(BaseModel, defer_build=True):
    op: str
    entity: _Entity


def read_ftm(path: Path, content: bytes) -> Parsed:
    parties = []
    documents: dict[str, list[str]] = defaultdict(list)
    programs: dict[str, list[str]] = defaultdict(list)
    delta = False
    for number, line in enumerate(decode(content, str(path), "utf_8").split("\n"), 1):
        if not line.strip():
            continue
        try:
            if '"op"' in line and '"op"' in line[:20] + line[-20:]:
                change, delta = _Change.model_validate_json(line), True
                if change.op == "DEL":
                    continue
                entity = change.entity
            else:
                entity = _Entity.model_validate_json(line)
        except ValidationError as error:
            problem = error.errors()[0]["msg"]
            raise InputError(
                f"{path}, line {number}: cut short, or not one FollowTheMoney entity ({problem})"
            ) from None
        if not entity.kind:
            raise InputError(f"{path}, line {number}: not a FollowTheMoney entity: it has no schema")
        if entity.kind in KINDS:
            parties.append(entity)
        for holder in entity.values("holder"):
            documents[holder] += entity.values("number", "passportNumber", "publicKey")
        for target in entity.values("entity") if entity.kind == "Sanction" else ():
            programs[target] += entity.values("programId") or entity.values("program")
    entries = [_entry(party, documents[party.id], programs[party.id]) for party in parties]
    notes = ("a file of changes, so only the entries that it adds or alters",) if delta else ()
    return Parsed("opensanctions", entries, notes=notes)


def _entry(party: _Entity, documents: list[str], programs: list[str]) -> Entry:
    # The caption of an entity with no name is that of its schema.
    names = (party.caption if party.caption != party.kind else "", *party.values("name", "alias", "previousName"))
    held = [value for found in party.nested("identification") for value in found.values("number", "passportNumber")]
    return Entry(
        entity_id=party.id,
        names=tuple(filter(None, names)) or (party.id,),
        kind=KINDS[party.kind],
        weak_names=party.values("weakAlias", "abbreviation"),
        birth_dates=tuple(date[:10] for date in party.values("birthDate")),
        countries=party.values(*_COUNTRIES),
        identifiers=(*party.values(*_IDENTIFIERS), *documents, *held),
        programs=(*party.values("programId", "topics"), *programs),
        remarks=" ".join(party.values("notes")),
    )
