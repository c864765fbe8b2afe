"""Rows that are not payments of their own: repeats, the second leg of a transfer, and reversals."""

from collections import defaultdict

import polars as pl

from ringtrace.ledger import iban
from ringtrace.ledger.convert import DEBIT, REVERSAL
from ringtrace.ledger.sheet import FILE, ORIGIN
from ringtrace.tables import ROW

_ENDS = ["payer_bank", "payer_account", "payee_bank", "payee_account"]
_MONEY = ["amount", "currency"]
_PLACE = [FILE, ROW]
_UETR = "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"


def without(payments: pl.LazyFrame, rows: pl.DataFrame) -> pl.LazyFrame:
    if rows.is_empty():
        return payments
    return payments.join(rows.lazy().select(_PLACE), on=_PLACE, how="anti", maintain_order="left")


def _occurrence(*keys: str | pl.Expr) -> pl.Expr:
    return pl.int_range(pl.len()).over(*keys)


def _optional(payments: pl.LazyFrame, column: str) -> pl.Expr:
    return pl.col(column) if column in payments.collect_schema() else pl.lit(None, pl.UInt32).alias(column)


def _bank_unless_iban(side: str) -> pl.Expr:
    """An IBAN is the same account whichever code stands beside it."""
    return pl.when(~iban.is_iban(pl.col(f"{side}_account"))).then(f"{side}_bank").alias(f"{side}_bank")


def _repeated(payments: pl.LazyFrame, key: pl.Expr) -> pl.DataFrame:
    """The rows whose `key` may occur twice. Only hashes are held in memory for the others."""
    hashes = payments.select(key.hash()).collect().to_series().sort()
    twice = hashes.filter(hashes == hashes.shift())
    if twice.is_empty():
        return pl.DataFrame()
    return payments.filter(key.hash().is_in(twice.unique().implode())).collect()


def _ids_ascend(payments: pl.LazyFrame) -> bool:
    """The cheapest proof that no id repeats."""
    number = pl.col("transaction_id").cast(pl.Int64, strict=False)
    ascending = (number > number.shift()).all() & ~number.has_nulls()
    return bool(payments.select(ascending).collect().item())


def find_duplicates(payments: pl.LazyFrame, *, several_files: bool, has_ids: bool) -> pl.DataFrame:
    """Rows that repeat an earlier one, id and all.

    Without an id to go by, equal rows in one file are equal payments, and only another file's copies are repeats.
    """
    if _ids_ascend(payments) if has_ids else not several_files:
        return pl.DataFrame()
    suspects = _repeated(payments, pl.struct("transaction_id", "payer_account", "amount"))
    if suspects.is_empty():
        return suspects
    rows = suspects.lazy()
    identifier = pl.col("transaction_id")
    # A UETR is one payment in whichever messages it turns up, on whichever of its days.
    tracked = identifier.cast(pl.String).str.contains(_UETR).fill_null(False) & _optional(rows, ORIGIN).is_not_null()
    origin = pl.coalesce(_optional(rows, ORIGIN), pl.when(identifier.is_null()).then(FILE))
    keyed = rows.with_columns(
        *(pl.when(~tracked).then(column).alias(column) for column in ("timestamp", "payer_bank", "payee_bank")),
        pl.when(~tracked).then(_optional(rows, DEBIT)).alias(DEBIT),
        _optional(rows, REVERSAL),
        origin.alias(ORIGIN),
    )
    content = ["transaction_id", "timestamp", *_ENDS, *_MONEY, DEBIT, REVERSAL]
    copy = pl.when(pl.col(ORIGIN).is_not_null()).then(_occurrence(*content, ORIGIN)).fill_null(0)
    return keyed.with_columns(copy=copy).filter(_occurrence(*content, "copy") > 0).select(_PLACE).collect()


def _code_and_number(side: str) -> list[pl.Expr]:
    """An account in a form that is the same whether a statement gives it as an IBAN or as code and number."""
    bank, account = pl.col(f"{side}_bank"), pl.col(f"{side}_account")
    code = pl.coalesce(iban.bank_inside(account), bank).str.replace("^[A-Z]{2}([0-9]{3,})$", "$1")
    number = pl.coalesce(iban.number_inside(account), account).str.strip_chars_start("0")
    return [code.alias(f"{side}_bank"), number.alias(f"{side}_account")]


def find_second_legs(payments: pl.LazyFrame, *, in_memory: bool) -> pl.DataFrame:
    """Entries whose payment is in the ledger already: as a message, or as a debit on the payer's statement."""
    if DEBIT not in payments.collect_schema():
        return pl.DataFrame()
    entries = payments.with_columns(
        *_code_and_number("payer"), *_code_and_number("payee"), pl.col("timestamp").dt.date()
    ).with_columns(
        _optional(payments, REVERSAL), other=pl.when(DEBIT).then("payee_bank").when(~pl.col(DEBIT)).then("payer_bank")
    )
    entries = entries.collect().lazy() if in_memory else entries
    transfer = ["timestamp", "payer_account", "payee_account", *_MONEY, REVERSAL]
    suspects = _repeated(entries, pl.struct(transfer))
    if suspects.is_empty():
        return suspects

    # A statement may call its own bank by a code where it is the counterparty's. Such a code gives itself away:
    # most entries that name it have a mirror image.
    mirrored = suspects.filter(pl.col(DEBIT).n_unique().over(*transfer, "other") == 2).group_by("other").len("mirrored")
    counts = mirrored.join(entries.group_by("other").len().collect(), on="other")
    home = counts.filter(pl.col("mirrored") > 0.5 * pl.col("len"))["other"].implode()
    key = [*transfer, "payer_bank", "payee_bank"]
    unpaired = pl.col(DEBIT).n_unique().over(key) == 1
    at_home = (unpaired & pl.col("other").is_in(home)).fill_null(False)
    legs = suspects.with_columns(pl.when(~at_home).then(bank).alias(bank) for bank in key[-2:])
    messages, debits = pl.col(DEBIT).null_count().over(key), pl.col(DEBIT).sum().over(key)
    known = pl.when(DEBIT).then(messages).otherwise(pl.max_horizontal(messages, debits))
    return legs.filter(pl.col(DEBIT).is_not_null(), _occurrence(*key, DEBIT) < known).select(_PLACE)


def find_reversed(payments: pl.LazyFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The payments that were undone; and the reversals, with `matched` false where no payment fits.

    A reversal undoes the payment of the same amount between the same accounts that has its id, or else the latest one.
    """
    marked = payments.with_columns(_bank_unless_iban("payer"), _bank_unless_iban("payee"), _optional(payments, DEBIT))
    reversals = marked.filter(pl.col(REVERSAL).is_not_null()).sort("timestamp", *_PLACE).collect()
    accounts = pl.concat([reversals["payer_account"], reversals["payee_account"]]).implode()
    candidates = marked.filter(
        pl.col(REVERSAL).is_null(),
        pl.col("amount").is_in(reversals["amount"].implode()),
        pl.col("payer_account").is_in(accounts),
        pl.col("payee_account").is_in(accounts),
    )
    events = pl.concat([candidates.collect(), reversals]).sort("timestamp", pl.col(REVERSAL).is_not_null(), *_PLACE)

    standing: dict[tuple[object, ...], dict[tuple[int, int], object]] = defaultdict(dict)
    by_id: dict[tuple[object, ...], tuple[int, int]] = {}
    undone, matched = [], []
    for row in events.iter_rows(named=True):
        ends, money = tuple(row[column] for column in _ENDS), (row["amount"], row["currency"])
        identifier, place = row["transaction_id"], (row[FILE], row[ROW])
        if row[REVERSAL] is None:
            standing[*ends, *money][place] = identifier
            by_id[*ends, *money, identifier] = place
            continue
        # A flagged row may name the parties as the payment did, or as the money went back.
        either_way = row[REVERSAL] == "flag" and row[DEBIT] is None
        keys = [(*ends, *money), *([(*ends[2:], *ends[:2], *money)] if either_way else [])]
        key = next((key for key in keys if standing[key]), None)
        matched.append(key is not None)
        if key is not None:
            named = by_id.get((*key, identifier))
            undone.append(named if named in standing[key] else next(reversed(standing[key])))
            del standing[key][undone[-1]]
    places = pl.DataFrame(undone, schema=reversals.select(_PLACE).schema, orient="row")
    return places, reversals.with_columns(matched=pl.Series(matched, dtype=pl.Boolean))
