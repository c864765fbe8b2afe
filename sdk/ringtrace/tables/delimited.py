"""CSV and its kin. Polars reads a well-formed file; the `csv` module reads, or explains, one that Polars refuses."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from ringtrace.errors import InputError
from ringtrace.tables.table import HEAD_ROWS, ROW, Table, find_header, name_columns
from ringtrace.tables.text import decode, open_source, read_bytes

MAX_COLUMNS = 4096

_SEPARATORS = ",;\t|"
_HEAD_BYTES = 1 << 18
_BATCH_ROWS = 50_000


@dataclass(frozen=True)
class _Layout:
    separator: str
    headers: dict[str, str]
    rows_above: int
    lines_above: int
    padded: bool


def _records(text: str, separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row, and the number of lines read by its end."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            yield row, reader.line_num
    except csv.Error:
        return


def _find_layout(head: str, name: str, expect: Collection[str], names: Sequence[str] | None) -> _Layout:
    if not head.strip():
        raise InputError(f"{name}: the file is empty")
    declared = re.match(r'"?sep=([^\w"])"?[\r\n]', head)
    candidates = []
    for separator in declared[1] if declared else _SEPARATORS:
        records = list(islice(_records(head, separator), HEAD_ROWS))
        rows = [[] if declared and not position else row for position, (row, _) in enumerate(records)]
        hits, position = find_header(rows, expect)
        widths = Counter(len(row) for row in rows[position:] if row)
        if not widths:
            continue
        width = len(rows[position])
        above = (position + 1, records[position][1]) if names is None else (int(bool(declared)),) * 2
        score = (hits, width > 1, widths[width] / widths.total(), width)
        candidates.append((score, separator, names or rows[position], above))
    if not candidates:
        raise InputError(f"{name}: no table found; is a quote left open, or is this not a CSV file?")
    _, separator, headers, above = max(candidates, key=lambda candidate: candidate[0])
    if len(headers) > MAX_COLUMNS:
        raise InputError(f"{name}: more than {MAX_COLUMNS} columns")
    return _Layout(separator, name_columns(headers), *above, padded=f'{separator} "' in head)


def _read_well_formed(source: Path | bytes, layout: _Layout) -> pl.DataFrame:
    return pl.read_csv(
        source,
        has_header=False,
        separator=layout.separator,
        skip_lines=layout.lines_above,
        schema=dict.fromkeys(layout.headers, pl.String),
        missing_columns="insert",
        truncate_ragged_lines=False,
        raise_if_empty=False,
        glob=False,
    )


def _read_row_by_row(text: str, name: str, layout: _Layout) -> pl.DataFrame:
    width = len(layout.headers)
    schema = dict.fromkeys(layout.headers, pl.String)
    lines = islice(io.StringIO(text, newline=""), layout.lines_above, None)
    # Spaces after a closing quote are harmless; anything else there, or a quote left open, may swallow rows.
    after_quote = re.compile(rf'(?<=") +(?={re.escape(layout.separator)}|[\r\n]*$)')
    tidied = (after_quote.sub("", line) if '" ' in line else line for line in lines)
    reader = csv.reader(tidied, delimiter=layout.separator, skipinitialspace=True, strict=True)
    batches, batch = [], []
    number = layout.rows_above
    try:
        for row in reader:
            number += 1
            if len(row) > width and any(cell.strip() for cell in row[width:]):
                raise InputError(
                    f"{name}, row {number}: {len(row)} cells where {width} are expected; "
                    f"a cell that holds {layout.separator!r} must be in quotes"
                )
            batch.append(row[:width] + [""] * (width - len(row)))
            if len(batch) == _BATCH_ROWS:
                batches.append(pl.DataFrame(batch, schema=schema, orient="row"))
                batch = []
    except csv.Error as error:
        raise InputError(f"{name}, row {number + 1}: a quote is out of place or left open ({error})") from None
    return pl.concat([*batches, pl.DataFrame(batch, schema=schema, orient="row")])


def _plain_head(source: Path | bytes, name: str) -> str | None:
    """The start of a file that Polars can take as it is: UTF-8, with line feeds."""
    with open_source(source, name) as file:
        start = file.read(_HEAD_BYTES)
    try:
        head = codecs.getincrementaldecoder("utf-8-sig")().decode(start)
    except UnicodeDecodeError:
        return None
    return None if "\0" in head or re.search("\r[^\n]", head) else head


def read_delimited(
    source: Path | bytes, name: str, expect: Collection[str], names: Sequence[str] | None, encoding: str | None
) -> Table:
    def attempt(content: Path | bytes, head: str) -> Table | None:
        layout = _find_layout(head, name, expect, names)
        try:
            return None if layout.padded else finish(_read_well_formed(content, layout), layout)
        except pl.exceptions.PolarsError:
            return None

    def finish(rows: pl.DataFrame, layout: _Layout) -> Table:
        first_row = layout.rows_above + 1
        return Table(name, rows.with_row_index(ROW, first_row), layout.headers, first_row)

    head = None if encoding else _plain_head(source, name)
    if head is not None and (table := attempt(source, head)):
        return table
    text = decode(read_bytes(source, name), name, encoding).replace("\r\n", "\n").replace("\r", "\n")
    head = text[:_HEAD_BYTES]
    layout = _find_layout(head, name, expect, names)
    return attempt(text.encode(), head) or finish(_read_row_by_row(text, name, layout), layout)
