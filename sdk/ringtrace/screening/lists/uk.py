"""The UK's CSV lists: today's UK Sanctions List, and OFSI's consolidated list in its layouts before and after 2022."""

import csv
import io
import re
from collections import defaultdict
from pathlib import Path

from ringtrace.errors import InputError
from ringtrace.screening.lists.values import Parsed, birth_dates, dates_in, document_numbers, person_name
from ringtrace.screening.watchlist import Entry, Kind
from ringtrace.tables import decode

HEADER = re.compile(rb'"?Name 6"?,"?Name 1"?,')

_KINDS: dict[str, Kind] = {"individual": "person", "entity": "company", "ship": "vessel"}
_SEVERAL = re.compile(r"\(?\b[0-9a-z]\)|[|;]")
_IN_REMARKS = re.compile(r"\b(?:IMO(?: [Nn]umber| [Nn]o\.?)?\)?:? ?([0-9]{7})|SWIFT/BIC\)?:? ?([A-Z0-9]{8,11}))\b")
_NUMBERS = (
    "passport number",
    "national identifier number",
    "national identification number",
    "ni number",
    "business registration number (s)",
    "imo number",
    "hull identification number (hin)",
)

Row = dict[str, str]


def read_uk(path: Path, content: bytes) -> Parsed:
    text = decode(content, str(path))
    reader = csv.reader(io.StringIO(text, newline=""), strict=True)
    groups: dict[str, list[Row]] = defaultdict(list)
    title = ""
    try:
        while "Name 6" not in (header := next(reader)):
            title += " ".join(header)
        keys = [key.strip().lower() for key in header]
        identity = "unique id" if "unique id" in keys else "group id"
        if identity not in keys:
            raise InputError(f"{path}: a UK list must have the column 'Unique ID' or 'Group ID'")
        for cells in filter(any, reader):
            row = dict(zip(keys, map(str.strip, cells), strict=False))
            if len(cells) != len(keys) or not row[identity]:
                raise InputError(f"{path}, line {reader.line_num}: cut short or damaged: the row is not complete")
            groups[row[identity]].append(row)
    except (csv.Error, StopIteration) as error:
        raise InputError(f"{path}, line {reader.line_num}: cut short or damaged ({error})") from None
    if not text.endswith(("\n", "\r")):
        raise InputError(f"{path}: cut short: its last line does not end")
    published = "".join(dates_in(title.replace("-", " "))[:1])
    return Parsed("uk", [_entry(key, rows) for key, rows in groups.items()], published)


def _entry(key: str, rows: list[Row]) -> Entry:
    """The list repeats a party's row for each combination of its names, dates and addresses."""

    def values(*columns: str) -> list[str]:
        return list(dict.fromkeys(value for row in rows for column in columns if (value := row.get(column))))

    def primary(row: Row) -> bool:
        return row.get("name type", row.get("alias type", "")).lower() in ("primary name", "prime alias")

    kind = _KINDS.get("".join(values("designation type", "group type")[:1]).lower(), "unknown")
    names = []
    for row in sorted(rows, key=lambda row: not primary(row)):
        given = [row.get(f"name {place}", "") for place in range(1, 6)]
        name = person_name(row["name 6"], *given) if kind == "person" else " ".join([*given, row["name 6"]])
        weak = not primary(row) and row.get("alias strength", row.get("alias quality", "")).lower().startswith("low")
        names += [(" ".join(name.split()), weak), (row.get("name non-latin script", ""), weak)]
    strong = [name for name, weak in names if name and not weak] or [name for name, _ in names]
    remarks = " ".join(values("other information"))
    # Before 2022 the passport's number stood in its details.
    numbers = values(*_NUMBERS, *([] if "passport number" in rows[0] else ["passport details"]))
    countries = values(
        "nationality(/ies)", "nationality", "address country", "country", "current believed flag of ship"
    )
    return Entry(
        entity_id=key,
        names=tuple(strong),
        kind=kind,
        weak_names=tuple(name for name, _ in names if name not in strong),
        birth_dates=tuple(date for text in values("d.o.b", "dob") for date in birth_dates(text)),
        countries=tuple(part.strip(" .") for text in countries for part in _SEVERAL.split(text)),
        identifiers=(*document_numbers(numbers), *map("".join, _IN_REMARKS.findall(remarks))),
        programs=tuple(values("regime name", "regime")),
        remarks=remarks,
    )
