"""Writes a labelled ledger to a folder of its own."""

from pathlib import Path

import polars as pl
import tomli_w

from ringtrace.errors import InputError
from ringtrace.model.customer import Customer
from ringtrace.tables import write_csv
from ringtrace_sim.generator.ledger import GeneratedLedger


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is not an empty folder")


def write_labelled(folder: Path, payments: pl.DataFrame, labels: pl.DataFrame, *, csv: bool = False) -> Path:
    """Write the transactions and labels.csv, and return the path of the former."""
    require_empty(folder)
    # A ledger with planted rings is still its owner's customer data.
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    write_csv(labels, folder / "labels.csv")
    return _write(payments, folder / "transactions", csv)


def write_generated(folder: Path, ledger: GeneratedLedger, *, csv: bool = False, banks: bool = False) -> Path:
    """Also write economy.toml, which makes the same ledger again, and with `banks` each member's own files."""
    path = write_labelled(folder, ledger.payments, ledger.labels, csv=csv)
    settings = ledger.economy.model_dump(exclude_none=True)
    (folder / "economy.toml").write_text(tomli_w.dumps(settings), encoding="utf-8")
    copies = ledger.copies() if banks else {}
    for bank, copy in copies.items():
        (folder / "banks" / bank).mkdir(parents=True)
        _write(copy, folder / "banks" / bank / "transactions", csv)
    return path


def write_customers(folder: Path, ledger: GeneratedLedger) -> None:
    """Write banks/BANK/customers.csv, with a fictional holder for each account that makes or gets a payment."""
    sides = (ledger.payments.select(bank=f"{side}_bank", account=f"{side}_account") for side in ("payer", "payee"))
    accounts = pl.concat(sides).unique().sort("account")
    schema = dict.fromkeys(Customer.model_fields, pl.String)
    for bank in ledger.members:
        holders = [
            pl.DataFrame([holder.model_dump(mode="json") for holder in ledger.customers(bank, part["account"])], schema)
            for part in accounts.filter(bank=bank).iter_slices()
        ]
        (folder / "banks" / bank).mkdir(parents=True, exist_ok=True)
        write_csv(pl.concat([pl.DataFrame(schema=schema), *holders]), folder / "banks" / bank / "customers.csv")


def _write(payments: pl.DataFrame, stem: Path, csv: bool) -> Path:
    path = stem.with_suffix(".csv" if csv else ".parquet")
    if csv:
        write_csv(payments, path)
    else:
        payments.write_parquet(path)
    return path
