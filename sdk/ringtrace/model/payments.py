"""The standard layout of a ledger."""

import polars as pl

# An account is the pair (bank, account). Times are UTC without a zone. No value is null, and amounts are finite
# and not negative. `transaction_id` may also be an integer column, and `NAME_COLUMNS` may be Enums, which saves memory.
PAYMENT_SCHEMA = pl.Schema(
    {
        "transaction_id": pl.String(),
        "timestamp": pl.Datetime("us"),
        "payer_bank": pl.String(),
        "payer_account": pl.String(),
        "payee_bank": pl.String(),
        "payee_account": pl.String(),
        "amount": pl.Float64(),
        "currency": pl.String(),
    }
)
NAME_COLUMNS = ("payer_bank", "payee_bank", "currency")
