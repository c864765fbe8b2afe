"""ISO 20022 credit transfers and statements, of any version and in any envelope."""

import io
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, iterparse

from defusedxml import DefusedXmlException
from defusedxml import ElementTree as defused  # noqa: N813

from ringtrace.errors import InputError
from ringtrace.ledger.messages.entry import Entry
from ringtrace.tables import read_bytes

MAX_DEPTH = 64

_STATEMENTS = ("Stmt", "Rpt", "Ntfctn")
_TRANSFERS = "FIToFICstmrCdtTrf"
_DOCUMENTS = (_TRANSFERS, "BkToCstmrStmt", "BkToCstmrAcctRpt", "BkToCstmrDbtCdtNtfctn")


def _find(element: Element | None, path: str) -> Element | None:
    """As `Element.find`, one step at a time: a plain tag is looked up in C, a path in Python."""
    for tag in path.split("/"):
        if element is None:
            break
        element = element.find(tag)
    return element


def _text(element: Element | None, *paths: str) -> str | None:
    for path in paths:
        found = _find(element, path)
        if found is not None and (text := (found.text or "").strip()) and text != "NOTPROVIDED":
            return text
    return None


def _account(account: Element | None) -> str | None:
    return _text(account, "Id/IBAN", "Id/Othr/Id", "Id/BBAN", "Id/PrtryAcct/Id")


def _bank(agent: Element | None) -> str | None:
    # A national code comes first: it names the range of account numbers, which a BIC may not.
    return _text(_find(agent, "FinInstnId"), "ClrSysMmbId/MmbId", "BICFI", "BIC", "Othr/Id")


def _money(amount: Element | None) -> tuple[str | None, str | None]:
    return (None, None) if amount is None else (amount.text, amount.get("Ccy"))


def _transfer(transfer: Element, header: Element | None) -> Entry:
    return Entry(
        _text(transfer, "PmtId/UETR", "PmtId/TxId", "PmtId/EndToEndId", "PmtId/InstrId"),
        _settlement_time(transfer, header),
        *_money(transfer.find("IntrBkSttlmAmt")),
        ends=(
            _bank(transfer.find("DbtrAgt")),
            _account(transfer.find("DbtrAcct")),
            _bank(transfer.find("CdtrAgt")),
            _account(transfer.find("CdtrAcct")),
        ),
    )


def _settlement_time(transfer: Element, header: Element | None) -> str | None:
    """The day of settlement, with the payment's own time if it has one on that day."""
    day = _text(transfer, "IntrBkSttlmDt") or _text(header, "IntrBkSttlmDt")
    time = _text(transfer, "SttlmTmIndctn/DbtDtTm", "AccptncDtTm")
    return time if time and (day is None or time.startswith(day[:10])) else day or _text(header, "CreDtTm")


def _booked_amount(details: Element, currency: str | None) -> str | None:
    amounts = (_find(details, path) for path in ("Amt", "AmtDtls/TxAmt/Amt", "AmtDtls/InstdAmt/Amt"))
    return next((amount.text for amount in amounts if amount is not None and amount.get("Ccy") == currency), None)


def _adds_up(parts: list[Entry], whole: Entry) -> bool:
    try:
        total = sum(Decimal(part.amount or "") * (1 if part.direction == whole.direction else -1) for part in parts)
        return total == Decimal(whole.amount or "")
    except InvalidOperation:
        return False


def _statement_entries(entry: Element, account: Element | None) -> list[Entry]:
    """One entry; or, for a batch booked as one, an entry for each payment in it."""
    amount, currency = _money(entry.find("Amt"))
    own = (_bank(_find(account, "Svcr")), _account(account))
    whole = Entry(
        _text(entry, "AcctSvcrRef", "NtryRef"),
        _text(entry, "BookgDt/DtTm", "BookgDt/Dt", "ValDt/DtTm", "ValDt/Dt"),
        amount,
        currency or _text(account, "Ccy"),
        ends=(*own, None, None),
        direction=_text(entry, "CdtDbtInd") or "",
        reversal=_text(entry, "RvslInd") in ("true", "1"),
        booked=_text(entry, "Sts/Cd", "Sts") not in ("PDNG", "INFO", "FUTR"),
    )
    batch = [details for group in (entry, *entry.findall("NtryDtls")) for details in group.findall("TxDtls")]
    parts = [_with_details(whole, details, alone=len(batch) == 1) for details in batch]
    if len(parts) > 1 and not _adds_up(parts, whole):
        return [parts[0]._replace(problem=f"its {len(parts)} payments lack amounts that add up to the entry's")]
    return parts or [whole]


def _with_details(whole: Entry, details: Element, *, alone: bool) -> Entry:
    direction = whole.direction if alone else _text(details, "CdtDbtInd") or whole.direction
    # A return names the parties in the roles that they had in the payment it undoes.
    reversal = whole.reversal or details.find("RtrInf") is not None
    other, own = ("Cdtr", "Dbtr") if (direction == "DBIT") != reversal else ("Dbtr", "Cdtr")
    accounts = {role: _account(_find(details, f"RltdPties/{role}Acct")) for role in (other, own)}
    if (
        accounts[own]
        and accounts[own] != whole.ends[1]
        and (accounts[other] == whole.ends[1] or (reversal and not accounts[other]))
    ):
        other = own
    reference = _text(details, "Refs/UETR", "Refs/AcctSvcrRef") or whole.reference
    return whole._replace(
        reference=reference or _text(details, "Refs/TxId", "Refs/EndToEndId"),
        amount=whole.amount if alone else _booked_amount(details, whole.currency),
        ends=(*whole.ends[:2], _bank(_find(details, f"RltdAgts/{other}Agt")), accounts[other]),
        direction=direction,
        reversal=reversal,
    )


def _elements(file: Path) -> Iterator[tuple[Element, Element]]:
    """Each element once it is complete, without its namespace, and its parent."""
    parents = [Element("")]
    try:
        content = io.BytesIO(read_bytes(file, str(file)).lstrip(b" \t\r\n"))
        # Entities can be declared only before the root. With that part vetted, the faster parser in C is safe.
        next(defused.iterparse(content, events=("start",), forbid_dtd=True))
        content.seek(0)
        for event, element in iterparse(content, events=("start", "end")):  # noqa: S314
            if event == "end":
                yield parents.pop(), parents[-1]
            elif len(parents) > MAX_DEPTH:
                raise InputError(f"{file}: elements are nested more than {MAX_DEPTH} deep")
            else:
                # The first versions end a message's name with their number.
                element.tag = element.tag.rpartition("}")[2].removesuffix("V01")
                parents.append(element)
    except DefusedXmlException:
        raise InputError(f"{file}: a payment message has no DOCTYPE or entities, and this file does") from None
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"{file}: not well-formed XML: {error}") from None


def read_iso20022(file: Path) -> Iterator[list[Entry]]:
    """The entries of each statement or message in the file."""
    entries: list[Entry] = []
    context: Element | None = None
    recognised = False
    for element, parent in _elements(file):
        if (element.tag, parent.tag) == ("GrpHdr", _TRANSFERS) or (element.tag == "Acct" and parent.tag in _STATEMENTS):
            context = element
        elif (element.tag, parent.tag) == ("CdtTrfTxInf", _TRANSFERS):
            entries.append(_transfer(element, context))
            element.clear()
        elif element.tag == "Ntry" and parent.tag in _STATEMENTS:
            entries += _statement_entries(element, context)
            element.clear()
        elif element.tag in _DOCUMENTS or (element.tag in _STATEMENTS and parent.tag in _DOCUMENTS):
            yield entries
            entries, context, recognised = [], None, True
            element.clear()
    if not recognised:
        raise InputError(f"{file}: this XML holds no pacs.008 credit transfer and no camt.052, .053 or .054 statement")
