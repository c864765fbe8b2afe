"""A party that queries a database through SQLAlchemy."""

import os
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl
import sqlalchemy

from ringtrace.errors import InputError
from ringtrace.ledger import MappingSource, load_mapping, read_customers, scan_ledger
from ringtrace.ledger.accounts import stored_forms
from ringtrace.model.customer import Customer
from ringtrace.model.period import Period

_BATCH_ROWS = 50_000
_ACCOUNTS_PER_QUERY = 250
# Wider than any time zone's offset, so the query may compare local times with the bounds.
_MARGIN = timedelta(days=1)


class SqlParty:
    """Options: `url`, or `url_env` to name a variable that holds it; `query`; `mapping`; and `customers_query`.

    `query` may use `:start` and `:end`, two dates that lie a day outside the period. It runs once for each run, so
    that rows booked meanwhile cannot change the ledger under the protocol, and its transaction is never committed.
    `customers_query` may use `IN :accounts` to fetch only the holders that are asked for.
    """

    def __init__(
        self,
        *,
        bank: str,
        query: str,
        url: str | None = None,
        url_env: str | None = None,
        mapping: MappingSource = None,
        customers_query: str | None = None,
    ) -> None:
        address = os.environ.get(url_env) if url_env else url
        if not address or (url and url_env):
            raise InputError("the sql party needs either `url`, or `url_env` naming a variable that is set")
        try:
            self.engine = sqlalchemy.create_engine(address, poolclass=sqlalchemy.NullPool, hide_parameters=True)
        except (sqlalchemy.exc.ArgumentError, ValueError):
            raise InputError("the database URL must look like postgresql+psycopg://USER@HOST/DATABASE") from None
        except ImportError as error:
            raise InputError(f"install the database's driver, {error.name} (ringtrace[postgres] has one)") from None
        self.bank = bank
        self.query = query
        self.mapping = load_mapping(mapping)
        self.customers_query = customers_query

    def payments(self, period: Period) -> pl.LazyFrame:
        bounds = {"start": (period.start - _MARGIN).date(), "end": (period.end + _MARGIN).date()}
        rows = self._fetch(self.query, bounds)
        return scan_ledger(rows, self.mapping, bank=self.bank, name="the query's result")

    def customers(self, accounts: Collection[str]) -> Iterable[Customer]:
        if self.customers_query is None:
            return []
        wanted = sorted(set(accounts))
        step = _ACCOUNTS_PER_QUERY if ":accounts" in self.customers_query else len(wanted) + 1
        holders: list[Customer] = []
        for some in (wanted[start : start + step] for start in range(0, len(wanted), step)):
            rows = self._fetch(self.customers_query, {"accounts": stored_forms(some)})
            holders += read_customers(rows, self.mapping, bank=self.bank).customers(some)
        return holders

    def _fetch(self, query: str, values: Mapping[str, Any]) -> pl.DataFrame:
        statement = sqlalchemy.text(query)
        used = statement.compile().params.keys() & values.keys()
        statement = statement.bindparams(
            *(sqlalchemy.bindparam(name, values[name], expanding=name == "accounts") for name in used)
        )
        url = self.engine.url
        if url.get_backend_name() == "sqlite" and not url.query and not os.path.isfile(url.database or ""):  # noqa: PTH113
            raise InputError(f"{url.database}: no such database file")
        try:
            with self.engine.connect() as connection:
                result = connection.execution_options(yield_per=_BATCH_ROWS).execute(statement)
                names = list(result.keys())
                if len(set(names)) < len(names):
                    raise InputError("the query gives two columns the same name")
                batches = [
                    pl.DataFrame(map(_column, names, zip(*batch, strict=True)))
                    for batch in result.partitions(_BATCH_ROWS)
                ]
        except sqlalchemy.exc.SQLAlchemyError as error:
            raise InputError(f"the query failed: {str(error).splitlines()[0]}") from None
        if not batches:
            return pl.DataFrame(schema=dict.fromkeys(names, pl.String))
        return pl.concat(batches, how="vertical_relaxed")


def _column(name: str, values: tuple[Any, ...]) -> pl.Series:
    """A column of one plain type keeps it. Any other becomes text, so that no value is rounded or lost on the way."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {datetime} and next(filter(None, values)).tzinfo:
        return pl.Series(name, [value and value.astimezone(UTC) for value in values])
    if len(kinds) <= 1 and kinds <= {str, int, float, bool, datetime}:
        return pl.Series(name, values)
    return pl.Series(name, [_as_text(value) for value in values], dtype=pl.String)


def _as_text(value: object) -> str | None:
    text = None if value is None else str(value)
    # A database's number is never ambiguous, whereas the text 1.234 could be over a thousand.
    return f"{text}0" if text and not isinstance(value, str) and text[-4:-3] == "." else text
