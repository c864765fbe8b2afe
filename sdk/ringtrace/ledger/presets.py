"""The files of two public simulators, IBM's AMLSim and AMLworld. Both are known by their headers."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from ringtrace.errors import InputError
from ringtrace.ledger.mapping import Columns, LedgerMapping
from ringtrace.tables import Table, read_table, read_text

AMLWORLD_PATTERNS = b"BEGIN LAUNDERING ATTEMPT"

_AMLSIM = {
    "transaction_id": "tran_id",
    "timestamp": "tran_timestamp",
    "payer_account": "orig_acct",
    "payee_account": "bene_acct",
    "amount": "base_amt",
}
_AMLWORLD = {
    "timestamp": "Timestamp",
    "payer_bank": "From Bank",
    "payer_account": "Account",
    "payee_bank": "To Bank",
    "payee_account": "Account.1",
    "amount": "Amount Paid",
    "currency": "Payment Currency",
}
_AMLWORLD_HEADER = (
    "Timestamp,From Bank,Account,To Bank,Account.1,Amount Received,Receiving Currency,Amount Paid,Payment Currency,"
    "Payment Format,Is Laundering"
)
HEADERS = [*_AMLSIM.values(), *_AMLWORLD.values()]


def _amlsim_file(folder: Path, stem: str) -> Path | None:
    return next((path for suffix in (".csv", ".csv.gz") if (path := folder / f"{stem}{suffix}").is_file()), None)


def ledger_files(files: list[Path]) -> list[Path]:
    """Of AMLSim's output folder, only the transactions are the ledger."""
    folder = files[0].parent
    ledger = _amlsim_file(folder, "transactions")
    if ledger in files and all(_amlsim_file(folder, stem) in files for stem in ("accounts", "alert_accounts")):
        return [file for file in files if file == ledger]
    return files


def read_amlworld_patterns(file: Path) -> Table:
    """A pattern file: rows as in the ledger, with no header, between lines that name each laundering attempt."""
    lines = ("" if line.startswith(("BEGIN ", "END ")) else line for line in read_text(file).split("\n"))
    return read_table("\n".join(lines).encode(), name=str(file), names=_AMLWORLD_HEADER.split(","), verbatim=True)


def adapt(
    table: Table, rows: pl.LazyFrame, mapping: LedgerMapping, file: Path | None
) -> tuple[Table, pl.LazyFrame, LedgerMapping]:
    """Fill in the mapping for a simulator's file, and add what that file leaves out. Other tables pass unchanged."""

    def wanted(preset: str, columns: dict[str, str]) -> bool:
        return mapping.preset == preset or (mapping.preset is None and all(map(table.find, columns.values())))

    if wanted("amlworld", _AMLWORLD):
        columns = _AMLWORLD
        # A bank's number has leading zeros in some of AMLworld's files and none in others.
        banks = pl.col(table.require("From Bank"), table.require("To Bank")).cast(pl.String)
        rows = rows.with_columns(banks.str.replace("^0+([0-9])", "$1"))
    elif wanted("amlsim", _AMLSIM):
        columns = _AMLSIM
        if not table.find("payer_bank") and not mapping.columns.payer_bank:
            table, rows = _with_amlsim_banks(table, rows, file)
    else:
        return table, rows, mapping
    named = Columns(**columns | mapping.columns.model_dump(exclude_none=True))
    return table, rows, mapping.model_copy(update={"columns": named})


def _with_amlsim_banks(table: Table, rows: pl.LazyFrame, file: Path | None) -> tuple[Table, pl.LazyFrame]:
    path = file and _amlsim_file(file.parent, "accounts")
    if path is None:
        raise InputError(f"{table.name}: AMLSim's accounts.csv, which gives each account's bank, must lie beside it")
    accounts = read_table(path, expect=["acct_id", "bank_id"])
    ids = accounts.rows[accounts.require("acct_id")]
    if ids.is_duplicated().any():
        raise InputError(f"{path}: the account {ids.filter(ids.is_duplicated())[0]!r} is listed twice")

    def look_up(header: str, column: str) -> pl.Expr:
        account = pl.col(table.require(header)).cast(pl.String)
        return account.replace_strict(ids, accounts.rows[accounts.require(column)], default=None)

    added = {
        "payer_bank": look_up("orig_acct", "bank_id"),
        "payee_bank": look_up("bene_acct", "bank_id"),
        "currency": look_up("orig_acct", "acct_rptng_crncy"),
    }
    headers = table.headers | {key: f"{key}, from {path.name}" for key in added}
    return replace(table, headers=headers), rows.with_columns(**added)
