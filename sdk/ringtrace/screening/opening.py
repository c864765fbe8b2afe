"""From paths to a screener."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from ringtrace.errors import InputError
from ringtrace.screening.api import Screener
from ringtrace.screening.clearances import Clearances, ClearedScreener
from ringtrace.screening.index import Index
from ringtrace.screening.index_file import is_index, load_index
from ringtrace.screening.lists import read_lists
from ringtrace.screening.screener import TrieScreener
from ringtrace.screening.watchlist import CONTENT, Watchlist

Factory = Callable[[Sequence[Watchlist]], Screener]
Paths = Sequence[Path | str]


def open_screener(paths: Paths, *, factory: Factory = TrieScreener, clearances: Path | None = None) -> Screener:
    """A screener over lists, folders of lists and saved indexes, which leaves out the hits in `clearances`."""
    screener = TrieScreener(open_index(paths)) if factory is TrieScreener else factory(open_lists(paths))
    return ClearedScreener(screener, Clearances(clearances, create=True)) if clearances else screener


def open_changes(earlier: Paths, paths: Paths, *, factory: Factory = TrieScreener) -> tuple[Screener | None, int]:
    """A screener over only the entries that are new or altered since the `earlier` lists, and how many they are."""
    known = pl.concat([found.table.select(CONTENT) for found in open_lists(earlier)]).to_series()
    if factory is TrieScreener:
        index = open_index(paths)
        contents = pl.Series(index.contents.read(range(index.list_ends[-1])))
        chosen = np.flatnonzero(~contents.is_in(known.implode()).to_numpy())
        return (TrieScreener(index.restricted_to(chosen)) if len(chosen) else None), len(chosen)
    tables = [(found, found.table.filter(~CONTENT.is_in(known.implode()))) for found in open_lists(paths)]
    lists = [Watchlist(found.name, found.version, table, found.notes) for found, table in tables if table.height]
    return (factory(lists) if lists else None), sum(map(len, lists))


def open_index(paths: Paths, shards: int | None = None) -> Index:
    if len(paths) == 1 and shards is None and is_index(Path(paths[0])):
        return load_index(Path(paths[0]))
    return Index.build(open_lists(paths), shards or 1)


def open_lists(paths: Paths) -> list[Watchlist]:
    if not paths or isinstance(paths, str):
        raise InputError("screening needs a list of one or more paths")
    saved = [path for path in map(Path, paths) if is_index(path)]
    lists = read_lists(path for path in map(Path, paths) if path not in saved)
    return lists + [found for path in saved for found in load_index(path).watchlists()]
