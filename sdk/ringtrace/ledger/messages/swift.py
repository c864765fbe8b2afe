"""SWIFT MT103 transfers, and MT940 and MT942 statements."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mt940

from ringtrace.errors import InputError
from ringtrace.ledger import iban
from ringtrace.ledger.messages.entry import Entry
from ringtrace.tables import read_bytes

MAX_FIELD_LENGTH = 10_000

Fields = list[tuple[str, str]]

# The library logs the lines that it reads, which are customer data.
logging.getLogger("mt940").setLevel(logging.CRITICAL + 1)

_FIELD = re.compile(r"^:([0-9]{2}[A-Z]?|NS):", re.MULTILINE)
_AFTER_DETAILS = ("20", "6", "86", "90", "NS")
_HEADERS = re.compile(
    r"\{1:F01(?P<local>\w{12})[^}]*\}\s*\{2:(?:I(?P<sent>[0-9]{3})|O(?P<received>[0-9]{3})(?:[0-9]{10})?)(?P<remote>\w{12})?"
)
_IBAN = r"[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}"
# Where banks put the counterparty in the free text of field 86. An account that is merely mentioned is not taken.
_COUNTERPARTY = [
    re.compile(pattern)
    for pattern in (
        r"/CNTP/(?P<account>[A-Z0-9]+)/(?P<bank>[A-Z0-9]*)/",
        rf"/IBAN/(?P<account>{_IBAN})/(?:BIC/(?P<bank>[A-Z0-9]+)/)?",
        rf"\b(?:IBAN|REK): ?(?P<account>{_IBAN})\b(?: +BIC: ?(?P<bank>[A-Z0-9]{{8,11}})\b)?",
        rf"^(?P<account>{_IBAN})\b",
    )
]
_OPTIONS = mt940.Options.all()
# The standard's 16 characters are too few for the references of several banks.
_TAGS: dict[int | str, mt940.tags.Tag] = {61: mt940.tags.StatementGLS()}


def _fields(text: str, name: str) -> Fields:
    _, *parts = _FIELD.split(text)
    tags: list[str] = []
    pieces: list[list[str]] = []
    for tag, value in zip(parts[::2], parts[1::2], strict=True):
        # Free text that is wrapped before a time such as :25:10 only looks like a field.
        if tags[-1:] == ["86"] and not tag.startswith(_AFTER_DETAILS):
            pieces[-1].append(f":{tag}:{value}")
        else:
            tags.append(tag)
            pieces.append([value])
    values = [re.split(r"\n-(?:\}|\s*$|\s*\n|X)", "".join(value), maxsplit=1)[0].strip() for value in pieces]
    if any(len(value) > MAX_FIELD_LENGTH for value in values):
        raise InputError(f"{name}: a field is longer than {MAX_FIELD_LENGTH:,} characters")
    return list(zip(tags, values, strict=True))


def _bic(terminal: str | None) -> str | None:
    """A logical terminal's address is a BIC with one more letter after the eighth."""
    return terminal and terminal[:8] + terminal[9:]


def _party_account(fields: dict[str, str], number: str) -> str | None:
    value = next((value for tag, value in fields.items() if tag.startswith(number)), "")
    return value.split("\n")[0][1:] if value.startswith("/") else None


def _party_bank(fields: dict[str, str], number: str, otherwise: str | None) -> str | None:
    """The institution in field 52 or 57. Only where the field is absent is it the sender or the receiver."""
    tag = next((tag for tag in fields if tag.startswith(number)), None)
    if tag is None:
        return otherwise
    if clearing := re.match(r"//[A-Z]{2}([0-9]+)", fields[tag]):
        return clearing[1]
    return fields[tag].split("\n")[-1].strip() if tag.endswith("A") else None


def _transfer(message: str, fields: dict[str, str]) -> Entry:
    sender = receiver = None
    if headers := _HEADERS.search(message):
        local, remote = _bic(headers["local"]), _bic(headers["remote"])
        sender, receiver = (local, remote) if headers["sent"] else (remote, local)
    value = re.fullmatch(r"([0-9]{6})([A-Z]{3})([0-9]+(?:,[0-9]*)?)", fields.get("32A", ""))
    if value is None:
        return Entry(problem="it lacks a readable field 32A, with the date, currency and amount")
    uetr = re.search(r"\{121:([^}]+)\}", message)
    return Entry(
        uetr[1] if uetr else fields.get("20"),
        f"20{value[1]}",
        value[3].replace(",", "."),
        value[2],
        ends=(
            _party_bank(fields, "52", sender),
            _party_account(fields, "50"),
            _party_bank(fields, "57", receiver),
            _party_account(fields, "59"),
        ),
        reversal=fields.get("72", "").startswith(("/RETN/", "/REJT/")),
    )


def _own_account(identification: str) -> tuple[str | None, str]:
    """Field 25: an account, perhaps after a bank's code and before a currency."""
    parts = re.sub(r"(?<=[0-9])[/ ]?[A-Z]{3}$", "", identification.split("\n")[0]).split("/", 1)
    return (parts[0] or None, parts[1]) if len(parts) == 2 else (None, parts[0])


def _counterparty(line: dict[str, Any], details: str) -> tuple[str | None, str | None]:
    if account := line.get("applicant_iban"):
        return line.get("applicant_bin"), account
    for text in (details.replace("\n", ""), details.replace("\n", " "), line.get("extra_details") or ""):
        for pattern in _COUNTERPARTY:
            found = pattern.search(text)
            if found and (found.re is _COUNTERPARTY[0] or iban.has_shape(found["account"])):
                return found.groupdict().get("bank") or None, found["account"]
    # Polish banks write an IBAN without its country.
    polish = re.search(r"(?:Z|NA) RACH\.: *([0-9]{26})\b", details.replace("\n", ""))
    return None, polish and f"PL{polish[1]}"


def _statement_entry(line: str, details: str, own: tuple[str | None, str | None], currency: str | None) -> Entry:
    # The library is given one entry at a time, so that one which it cannot read is named and the others are kept.
    details = details.replace("\n:", ":")
    text = f":61:{line}\n:86:{details}" if details else f":61:{line}"
    try:
        data = mt940.models.Transactions(tags=_TAGS, options=_OPTIONS).parse(text)[0].data
    except (RuntimeError, ValueError, ArithmeticError):
        return Entry(direction="", problem=f"field 61 cannot be read: {line[:40]!r}")
    mark = data["status"].upper()
    return Entry(
        data.get("bank_reference"),
        (data.get("entry_date") or data["date"]).isoformat(),
        str(abs(data["amount"].amount)),
        currency,
        ends=(*own, *_counterparty(data, details)),
        direction={"RC": "D", "RD": "C"}.get(mark, mark),
        reversal=mark.startswith("R"),
    )


def _statements(fields: Fields, servicer: str | None) -> Iterator[list[Entry]]:
    entries: list[Entry] = []
    own: tuple[str | None, str | None] = (None, None)
    currency = None
    for position, (tag, value) in enumerate(fields):
        if tag == "20":
            yield entries
            entries, own, currency = [], (None, None), None
        elif tag.startswith("25"):
            bank, account = _own_account(value)
            own = (bank or servicer, account)
        elif tag.startswith(("60", "34")) and (found := re.match(r"(?:[CD][0-9]{6})?([A-Z]{3})", value)):
            currency = found[1]
        elif tag == "61":
            end = position + 1
            while end < len(fields) and fields[end][0] == "86":
                end += 1
            details = "\n".join(text for _, text in fields[position + 1 : end])
            entries.append(_statement_entry(value, details, own, currency))
    yield entries


def read_swift(file: Path) -> Iterator[list[Entry]]:
    """The entries of each statement or message in the file, with or without its header blocks."""
    name = str(file)
    # Banks write names in many code pages, but every field that is read here is ASCII in all of them.
    text = read_bytes(file, name).decode("ascii", "ignore").replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
    recognised = False
    for message in re.split(r"(?=\{1:)", text):
        fields = _fields(message.replace("{4::", "{4:\n:"), name)
        tags = {tag for tag, _ in fields}
        headers = _HEADERS.search(message)
        kind = headers and (headers["sent"] or headers["received"])
        if kind == "103" or (not kind and tags & {"23B", "32A"}):
            starts = [position for position, (tag, _) in enumerate(fields) if tag == "20"][1:]
            for start, end in zip([0, *starts], [*starts, len(fields)], strict=True):
                yield [_transfer(message, dict(fields[start:end]))]
        elif kind in ("940", "942", "950") or (not kind and tags & {"61", "60F", "60M", "34F"}):
            yield from _statements(fields, headers and _bic(headers["local" if headers["sent"] else "remote"]))
        elif kind:
            yield [Entry(problem=f"it is an MT{kind}, and only MT103, MT940 and MT942 are read")]
        else:
            continue
        recognised = True
    if not recognised:
        raise InputError(f"{name}: no MT103 and no MT940 statement here: it lacks field 32A, and fields 60F and 61")
