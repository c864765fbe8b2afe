"""CSV in which users' text stays text when a spreadsheet opens it."""

from pathlib import Path
from typing import IO

import polars as pl

FORMULA_START = r"[\t\r\n]|\s*[=+\-@＝＋－＠]"

_NUMBER = r"^[+-]?[0-9]+([.,][0-9]+)?$"


def _disarmed(text: pl.Expr) -> pl.Expr:
    risky = text.str.contains(f"^(?:{FORMULA_START})") & ~text.str.contains(_NUMBER)
    return pl.when(risky).then("'" + text).otherwise(text)


def write_csv(frame: pl.DataFrame, file: Path | IO[bytes]) -> None:
    """Write UTF-8 CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe; nothing else changes.

    An existing file is replaced, so the caller decides whether that is allowed.
    """
    texts = [key for key, kind in frame.schema.items() if kind in (pl.String, pl.Categorical, pl.Enum)]
    safe = frame.with_columns(_disarmed(pl.nth(frame.columns.index(key)).cast(pl.String)).alias(key) for key in texts)
    safe.columns = pl.select(_disarmed(pl.lit(pl.Series(frame.columns, dtype=pl.String)))).to_series().to_list()
    safe.write_csv(file)
