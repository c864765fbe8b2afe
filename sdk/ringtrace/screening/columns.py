"""The optional columns that a bank's own list and a file of customers have in common."""

import polars as pl

from ringtrace.errors import InputError
from ringtrace.screening.details import check_birth_date
from ringtrace.screening.watchlist import tidy
from ringtrace.tables import ROW, Table

BIRTH_DATE = ("birth_date", "birth_dates", "date of birth", "dob")
COUNTRY = ("country", "countries", "nationality")
IDENTIFIERS = ("identifiers", "identifier", "passport", "bic", "imo", "tax_id")


def several(table: Table, *headers: str) -> pl.Expr:
    """The values, parted by semicolons, in all of those columns that the table has."""
    keys = list(dict.fromkeys(filter(None, map(table.find, headers))))
    if not keys:
        return pl.lit([], pl.List(pl.String))
    return tidy(pl.concat_str(keys, separator=";", ignore_nulls=True).fill_null("").str.split(";"))


def birth_date_column(table: Table, *headers: str) -> pl.Expr:
    """As `several`, in ISO form. Dates with the year last are read if their column shows which part is the day."""
    dates = several(table, *headers)
    if not (key := table.find(*headers)):
        return dates
    written = table.rows.select(ROW, date=dates).explode("date").drop_nulls().unique("date", maintain_order=True)
    parts = written["date"].str.extract_groups(r"^([0-9]{1,2})([./-])([0-9]{1,2})[./-]([0-9]{4})$").struct.unnest()
    first, mark, second, year = (column.str.zfill(2) for column in parts)
    day_first = bool((first > "12").any() or (mark == "0.").any())
    if day_first == (second > "12").any() and (unclear := written.filter(first != second)).height:
        problem = f"cannot tell day from month in {unclear['date'][0]!r}; write dates as YYYY-MM-DD"
        raise table.error(unclear[ROW][0], key, problem)
    month, day = (second, first) if day_first else (first, second)
    plain = written["date"].str.replace(r"^([0-9]{4})[-/.]?([0-9]{2})[-/.]?([0-9]{2})([ T][0-9:.]+Z?)?$", "$1-$2-$3")
    words = pl.lit(written["date"].str.extract(r"^(.*[^0-9][0-9]{4})$").str.replace_all(r"[-,. ]+", " "))
    named = pl.coalesce(words.str.to_date(form, strict=False) for form in ("%d %B %Y", "%B %d %Y")).cast(pl.String)
    iso = pl.select(pl.coalesce(year + "-" + month + "-" + day, named, plain)).to_series()
    for row, date in zip(written[ROW], iso, strict=True):
        try:
            check_birth_date(date)
        except InputError as error:
            raise table.error(row, key, str(error)) from None
    return dates.list.eval(pl.element().replace(written["date"], iso))
