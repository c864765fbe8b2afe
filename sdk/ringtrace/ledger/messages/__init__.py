"""Payment messages: ISO 20022 pacs.008 and camt.052 to camt.054, and SWIFT MT103, MT940 and MT942."""

import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

import polars as pl

from ringtrace.ledger.messages.entry import Entry
from ringtrace.ledger.sheet import FILE, ORIGIN, PROBLEM, Sheet, raw
from ringtrace.tables import ROW
from ringtrace.tables.text import GZIP_MAGIC, open_source

Kind = Literal["iso20022", "swift"]

_HEAD_BYTES = 4096
_COMMON = {
    "transaction_id": "a reference",
    "timestamp": "a date",
    "amount": "an amount",
    "currency": "a currency",
    "reversal": "a reversal mark",
}
# In the order of an entry's `ends`.
_PAYMENT_ENDS = {
    "payer_bank": "the payer's bank",
    "payer_account": "the payer's account",
    "payee_bank": "the payee's bank",
    "payee_account": "the payee's account",
}
_STATEMENT_ENDS = {
    "bank": "the statement's bank",
    "account": "the statement's account",
    "counterparty_bank": "the counterparty's bank",
    "counterparty_account": "the counterparty's account",
}


def message_kind(file: Path) -> Kind | None:
    """Which family of messages a file's first lines belong to; None for anything else."""
    head = b""
    with open_source(file, str(file)) as stream, suppress(EOFError, gzip.BadGzipFile, zlib.error):
        packed = stream.read(2) == GZIP_MAGIC
        stream.seek(0)
        head = (gzip.GzipFile(fileobj=stream) if packed else stream).read(_HEAD_BYTES)
    if head.startswith((b"PAR1", b"PK")):
        return None
    # Without zero bytes and a byte-order mark, the markup of UTF-16 looks like any other.
    head = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if head.startswith(b"<"):
        return "iso20022"
    # A separator before the first field means a table, one of whose cells quotes a message.
    return "swift" if re.match(rb'([^,;|"\t]*[\r\n\x01])?(\{1:F|:[0-9]{2}[A-Z]?:)', head) else None


class Entries:
    """Gathers the entries of many small files into two sheets: whole payments, and statement entries."""

    def __init__(self) -> None:
        self._rows: dict[bool, list[tuple[object, ...]]] = {False: [], True: []}
        self._origins = 0
        self._unbooked = 0

    def read(self, kind: Kind, file: Path, index: int) -> None:
        messages: Iterator[list[Entry]]
        if kind == "iso20022":
            from ringtrace.ledger.messages.iso20022 import read_iso20022

            messages = read_iso20022(file)
        else:
            from ringtrace.ledger.messages.swift import read_swift

            messages = read_swift(file)
        number = 0
        for message in messages:
            self._origins += 1
            for entry in message:
                number += 1
                if not entry.booked:
                    self._unbooked += 1
                    continue
                common = (entry.reference, entry.time, entry.amount, entry.currency, str(entry.reversal))
                row = (index, number, self._origins, entry.problem, *common, *entry.ends, entry.direction)
                self._rows[entry.direction is not None].append(row)

    def sheets(self, files: list[str], notify: Callable[[str], None]) -> Iterator[Sheet]:
        if self._unbooked:
            notify(f"Left out entries that are pending, for information only or refused: {self._unbooked:,}.")
        for statement, rows in self._rows.items():
            if rows:
                headers = _COMMON | (_STATEMENT_ENDS if statement else _PAYMENT_ENDS)
                headers["direction"] = "a debit or credit mark"
                schema = {FILE: pl.UInt32, ROW: pl.UInt32, ORIGIN: pl.UInt32, PROBLEM: pl.String}
                frame = pl.DataFrame(rows, schema=schema | dict.fromkeys(map(raw, headers), pl.String), orient="row")
                yield Sheet(files, frame.lazy(), headers, from_messages=True)
