"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection, Sequence
from datetime import date, datetime, time

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook

from ringtrace.errors import InputError
from ringtrace.tables.table import HEAD_ROWS, ROW, Table, find_header, name_columns

MAX_CELLS = 100_000_000

_EXACT_BELOW = 1e15


def _as_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, int | float):
        if not abs(cell) < _EXACT_BELOW:
            # A spreadsheet keeps 15 digits, so the rest would be made up.
            return f"{cell:.14E}"
        text = f"{cell:.15g}"
        # A number cell is never ambiguous, whereas the text 1.234 could be over a thousand.
        return f"{text}0" if text[-4:-3] == "." and "e" not in text else text
    return cell.isoformat() if isinstance(cell, datetime | date | time) else str(cell)


def _check_size(data: bytes, name: str, limit: int) -> None:
    """A sheet is read as a full grid, so one cell in its far corner would exhaust memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > limit:
            raise InputError(f"{name}: unpacks to more than the limit of {limit:,} bytes")
        for content in (archive.read(part) for part in archive.namelist() if part.startswith("xl/worksheets/")):
            if far := set(re.findall(rb' r="([A-Z]{2,3})[0-9]', content)):
                letters = max(far, key=lambda column: (len(column), column))
                width = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))
                height = max(map(int, re.findall(rb' r="[A-Z]*([0-9]{1,10})"', content)), default=0)
                if width * height > MAX_CELLS:
                    raise InputError(f"{name}: a sheet spans more than {MAX_CELLS:,} cells; save the table as CSV")


def read_workbook(
    data: bytes, name: str, expect: Collection[str], names: Sequence[str] | None, sheet: str | None, limit: int
) -> Table:
    try:
        if zipfile.is_zipfile(io.BytesIO(data)):
            _check_size(data, name, limit)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{name}: no sheet {sheet!r}; its sheets are {', '.join(map(repr, book.sheet_names))}")
        sheets = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
            for title in ([sheet] if sheet else book.sheet_names)
        }
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{name}: not a workbook that can be read ({error}); unpack it if it is an archive") from None

    found = {
        title: find_header([[_as_text(cell) for cell in row] for row in cells[:HEAD_ROWS]], expect)
        for title, cells in sheets.items()
        if cells
    }
    if not found:
        raise InputError(f"{name}: the file is empty")
    most = max(hits for hits, _ in found.values())
    title, *rivals = [title for title, (hits, _) in found.items() if hits == most]
    if rivals:
        raise InputError(
            f"{name}: the table could be on any of the sheets {', '.join(map(repr, [title, *rivals]))}; "
            "save the one you mean as a file of its own, or set `sheet`"
        )

    cells = sheets[title]
    above = 0 if names else found[title][1] + 1
    headers = name_columns(names or map(_as_text, cells[above - 1]))
    if len(cells[0]) > len(headers):
        raise InputError(f"{name}: {len(cells[0])} columns where {len(headers)} are expected")
    columns = {
        key: [_as_text(row[position]) if position < len(row) else "" for row in cells[above:]]
        for position, key in enumerate(headers)
    }
    rows = pl.DataFrame(columns, schema=dict.fromkeys(headers, pl.String))
    return Table(name, rows.with_row_index(ROW, above + 1), headers, above + 1)
