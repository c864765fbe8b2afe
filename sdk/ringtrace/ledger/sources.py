"""From files, folders, patterns and data frames to sheets."""

import glob
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeAlias

import polars as pl

from ringtrace.errors import InputError
from ringtrace.ledger import presets
from ringtrace.ledger.columns import known_headers, match_columns
from ringtrace.ledger.mapping import LedgerMapping
from ringtrace.ledger.messages import Entries, message_kind
from ringtrace.ledger.sheet import FILE, Sheet, raw
from ringtrace.tables import ROW, Table, read_table
from ringtrace.tables.reader import PARQUET_MAGIC, trimmed
from ringtrace.tables.table import name_columns
from ringtrace.tables.text import open_source

LedgerSource: TypeAlias = Path | str | pl.DataFrame | pl.LazyFrame

# Hidden files, an open workbook's lock and a data lake's markers.
_NOT_DATA = (".", "~$", "_", "Thumbs.db", "desktop.ini")


def list_files(source: Path | str) -> list[Path]:
    path = Path(source)
    if path.exists() and not path.is_dir():
        return [path]
    if path.is_dir():
        found = (file for file in path.rglob("*") if not file.relative_to(path).parts[0].startswith("."))
    elif glob.has_magic(str(source)):
        found = (Path(match) for match in glob.glob(str(source), recursive=True))  # noqa: PTH207
    else:
        raise InputError(f"{source}: no such file or folder")
    if files := sorted(file for file in found if file.is_file() and not file.name.startswith(_NOT_DATA)):
        return files
    raise InputError(f"{source}: no files there")


def damaged(name: str, error: Exception) -> InputError:
    return InputError(f"{name}: the data is damaged or cut short ({str(error).partition(chr(10))[0]})")


def from_frame(frame: pl.LazyFrame, name: str) -> tuple[Table, pl.LazyFrame]:
    """A frame's header, as a table without rows, and its rows."""
    columns = frame.collect_schema().names()
    headers = name_columns(columns)
    rows = frame.rename(dict(zip(columns, headers, strict=True))).with_row_index(ROW, 1)
    return Table(name, pl.DataFrame(), headers), rows


def open_table(file: Path, mapping: LedgerMapping) -> tuple[Table, pl.LazyFrame, bool]:
    """A file's header, its rows, and whether they are still on disk."""
    with open_source(file, str(file)) as stream:
        start = stream.read(64)
    if start.startswith(PARQUET_MAGIC):
        return *from_frame(pl.scan_parquet(file, glob=False), str(file)), True
    if start.startswith(presets.AMLWORLD_PATTERNS):
        table = presets.read_amlworld_patterns(file)
    else:
        expect = [*known_headers(mapping), *presets.HEADERS]
        table = read_table(file, expect=expect, encoding=mapping.encoding, sheet=mapping.sheet, verbatim=True)
    return table, table.rows.lazy(), False


def open_sheets(
    source: LedgerSource, mapping: LedgerMapping, name: str, *, stream: bool, notify: Callable[[str], None]
) -> Iterator[Sheet]:
    """One sheet for each shape of file, so that a folder of daily exports settles its date order as a whole."""
    names: list[str] = []
    shapes: dict[tuple[bool, tuple[tuple[str, str], ...], str], list[pl.LazyFrame]] = defaultdict(list)
    entries = Entries()

    def add(table: Table, rows: pl.LazyFrame, on_disk: bool, file: Path | None) -> None:
        table, rows, adapted = presets.adapt(table, rows, mapping, file)
        fields = match_columns(table, adapted)
        for header, values in mapping.leave_out.items():
            cell = trimmed(pl.col(table.require(header)).cast(pl.String)).str.to_uppercase().fill_null("")
            unwanted = cell.is_in([value.upper() for value in values])
            if count := rows.select(unwanted.sum()).collect().item():
                notify(f"{table.name}: left out {count:,} rows by their {header!r}, as the mapping asks.")
                rows = rows.filter(~unwanted)
        rows = rows.select(
            pl.lit(len(names), pl.UInt32).alias(FILE),
            ROW,
            *(pl.col(key).alias(raw(field)) for field, key in fields.items()),
        )
        schema = rows.collect_schema()
        for field, key in fields.items():
            if (kind := schema[raw(field)]).is_nested() or kind in (pl.Object, pl.Binary):
                raise InputError(f"{table.name}, column {table.headers[key]!r}: values of type {kind} cannot be read")
        keep_on_disk = on_disk and stream
        headers = tuple((field, table.headers[key]) for field, key in fields.items())
        shapes[keep_on_disk, headers, str(schema)].append(rows if keep_on_disk else rows.collect().lazy())

    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        add(*from_frame(source.lazy(), name), isinstance(source, pl.LazyFrame), None)
        names.append(name)
    elif not isinstance(source, str | Path):
        raise InputError(f"a ledger is a path or a Polars frame, not {type(source).__module__}.{type(source).__name__}")
    else:
        for file in presets.ledger_files(list_files(source)):
            try:
                if kind := message_kind(file):
                    entries.read(kind, file, len(names))
                else:
                    add(*open_table(file, mapping), file)
            except pl.exceptions.PolarsError as error:
                raise damaged(str(file), error) from None
            names.append(str(file))

    while shapes:
        shape = next(iter(shapes))
        yield Sheet(names, pl.concat(shapes.pop(shape)), dict(shape[1]), in_memory=not shape[0])
    yield from entries.sheets(names, notify)
