"""A list with one row for each name: a bank's own, or OpenSanctions' simple CSV."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from ringtrace.errors import InputError
from ringtrace.screening.columns import BIRTH_DATE, COUNTRY, IDENTIFIERS, birth_date_column, several
from ringtrace.screening.lists.opensanctions import KINDS
from ringtrace.screening.watchlist import SCHEMA, tidy, without_separators
from ringtrace.tables import ROW, Table, read_table

_ID = ("id", "entity_id")
_NAME = ("name", "full name")
_KINDS = {name.lower(): kind for name, kind in KINDS.items()} | {
    "individual": "person",
    "entity": "company",
    "organisation": "company",
    "ship": "vessel",
    "aircraft": "aircraft",
}


def read_list_table(path: Path, content: bytes) -> tuple[str, pl.DataFrame]:
    """The list's name, and its entries. Rows that share an id are one entry."""
    table = read_table(content, name=str(path), expect=[*_ID, *_NAME])
    table = replace(table, rows=table.rows.with_columns(without_separators(pl.col(pl.String))))
    key, name = table.find(*_ID), table.find(*_NAME)
    if not key or not name:
        raise InputError(
            f"{path}: not a list of OFAC, the UN, the EU, the UK or OpenSanctions, "
            f"nor a table with the columns 'id' and 'name'; {table.list_columns()}"
        )
    for column in (key, name):
        if (blank := table.rows.filter(pl.col(column).is_null())).height:
            raise table.error(blank[ROW][0], column, "empty; is the file cut short?")
    published = bool(table.find("schema") and table.find("last_seen"))
    if published:
        _refuse_cut(table, content)
    kind, remarks = table.find("kind", "type", "schema"), table.find("remarks", "notes", "reason")
    entries = table.rows.select(
        entity_id=key,
        names=pl.concat_list(name, several(table, "aliases", "alias", "aka")),
        kind=pl.col(kind).str.to_lowercase().replace_strict(_KINDS, default="unknown") if kind else pl.lit("unknown"),
        weak_names=several(table, "weak_aliases", "weak_alias"),
        birth_dates=birth_date_column(table, *BIRTH_DATE),
        countries=several(table, *COUNTRY),
        identifiers=several(table, *IDENTIFIERS),
        programs=several(table, "programs", "program", "program_ids", "dataset"),
        remarks=pl.col(remarks).fill_null("") if remarks else pl.lit(""),
    )
    lists = [column for column, dtype in SCHEMA.items() if dtype != pl.String]
    if entries["entity_id"].n_unique() < entries.height:
        entries = entries.group_by("entity_id", maintain_order=True).agg(
            pl.col(lists).explode().drop_nulls(),
            pl.col("kind").first(),
            pl.col("remarks").unique(maintain_order=True).str.join(" "),
        )
    filled = [
        column for column in lists if entries[column].list.len().sum() > (entries.height if column == "names" else 0)
    ]
    entries = entries.with_columns(tidy(pl.col(filled))).select(SCHEMA.names())
    return "opensanctions" if published else path.name.partition(".")[0], entries


def _refuse_cut(table: Table, content: bytes) -> None:
    if not content.endswith((b"\n", b'"')) or table.rows[table.require("last_seen")].tail(1).has_nulls():
        raise InputError(f"{table.name}: cut short: its last row is not complete")
