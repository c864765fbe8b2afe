"""A list of sanctioned parties, in the one form that every published format is read into."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import polars as pl

from ringtrace.errors import InputError

Kind = Literal["person", "company", "vessel", "aircraft", "unknown"]


class Entry(NamedTuple):
    """One listed party. A person's name may be written "FAMILY, Given Middle", which tells its parts apart."""

    entity_id: str
    names: tuple[str, ...]
    """The primary name, then the aliases."""
    kind: Kind = "unknown"
    weak_names: tuple[str, ...] = ()
    birth_dates: tuple[str, ...] = ()
    """YYYY, YYYY-MM or YYYY-MM-DD, or two of them joined by a slash for a range."""
    countries: tuple[str, ...] = ()
    identifiers: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()
    remarks: str = ""

    @property
    def content(self) -> str:
        """All that is known of the entry, as one text."""
        return _FIELD.join(
            _SEPARATORS.sub(" ", part)
            if isinstance(part, str)
            else _ITEM.join(_SEPARATORS.sub(" ", item) for item in part)
            for part in self
        )

    @property
    def digest(self) -> str:
        return content_digest(self.content)


_FIELD, _ITEM = "\x1e", "\x1f"
_SEPARATORS = re.compile(f"[{_FIELD}{_ITEM}]")
_SINGLE = ("entity_id", "kind", "remarks")
SCHEMA = pl.Schema({name: pl.String() if name in _SINGLE else pl.List(pl.String) for name in Entry._fields})
CONTENT = pl.concat_str(
    [pl.col(name) if name in _SINGLE else pl.col(name).list.join(_ITEM) for name in SCHEMA], separator=_FIELD
)
"""`Entry.content`, for each row of `Watchlist.table`."""


def content_digest(content: str) -> str:
    return hashlib.sha256(content.encode()).hexdigest()[:32]


def content_entry(content: str) -> Entry:
    entity_id, names, kind, *lists, remarks = content.split(_FIELD)
    others = [tuple(items.split(_ITEM)) if items else () for items in lists]
    return Entry._make([entity_id, tuple(names.split(_ITEM)), kind, *others, remarks])


def content_table(contents: list[str]) -> pl.DataFrame:
    # Polars builds a list column from Python one Series at a time; splitting joined text is far quicker.
    fields = pl.Series(contents, dtype=pl.String).str.splitn(_FIELD, len(SCHEMA))
    table = fields.struct.rename_fields(SCHEMA.names()).struct.unnest()
    return table.with_columns(tidy(pl.exclude(_SINGLE).str.split(_ITEM)))


def without_separators(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(_SEPARATORS.pattern, " ")


@dataclass(frozen=True, slots=True)
class ListInfo:
    name: str
    version: str
    """The publication date, where the file has one, and the start of the SHA-256 of the file."""
    entries: int
    notes: tuple[str, ...] = ()
    """Reasons to think that this is not the whole list."""

    @property
    def published(self) -> str:
        return self.version.rpartition("+")[0]


@dataclass(frozen=True, eq=False)
class Watchlist:
    """Iterate over it for its entries; `table` holds the same, one column for each field of `Entry`."""

    name: str
    version: str
    table: pl.DataFrame
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.table.is_empty():
            raise InputError(f"the list {self.name} has no entries")
        nameless = self.table.filter(pl.col("names").list.len() == 0)["entity_id"]
        if len(nameless):
            raise InputError(f"entry {nameless[0]} of the list {self.name} has no name")

    @classmethod
    def of(cls, name: str, entries: Iterable[Entry], version: str | None = None, notes: tuple[str, ...] = ()) -> Self:
        """A list of `entries`, whose version is by default a digest of them."""
        table = content_table([entry.content for entry in entries])
        if version is None:
            version = content_digest("\n".join(table.select(CONTENT).to_series()))[:12]
        return cls(name, version, table, notes)

    @property
    def info(self) -> ListInfo:
        return ListInfo(self.name, self.version, len(self), self.notes)

    def __len__(self) -> int:
        return self.table.height

    def __iter__(self) -> Iterator[Entry]:
        for row in self.table.iter_rows():
            yield Entry._make(part if isinstance(part, str) else tuple(part) for part in row)


def tidy(lists: pl.Expr) -> pl.Expr:
    """Trim the texts in list columns, and drop blank and repeated ones."""
    trimmed = lists.list.eval(pl.element().str.strip_chars())
    return trimmed.list.filter(pl.element() != "").list.unique(maintain_order=True)


def list_changes(earlier: Iterable[Watchlist], later: Iterable[Watchlist]) -> pl.DataFrame:
    """The `change` (added, changed or removed), `list`, `entity_id` and `name` of each entry that differs."""

    def rows(lists: Iterable[Watchlist]) -> pl.DataFrame:
        name = pl.col("names").list.first().alias("name")
        return pl.concat(
            found.table.select(pl.lit(found.name).alias("list"), "entity_id", name, content=CONTENT) for found in lists
        )

    old, new = rows(earlier), rows(later)
    fresh, gone = new.join(old, "content", "anti"), old.join(new, "content", "anti")
    parts = {
        "added": fresh.join(gone, ["list", "entity_id"], "anti"),
        "changed": fresh.join(gone, ["list", "entity_id"], "semi"),
        "removed": gone.join(fresh, ["list", "entity_id"], "anti"),
    }
    changes = pl.concat(part.select(pl.lit(key).alias("change"), pl.exclude("content")) for key, part in parts.items())
    return changes.sort("change", "list", "entity_id")
