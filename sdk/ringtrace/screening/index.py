"""The searchable form of a set of lists."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from ringtrace.errors import InputError
from ringtrace.screening.identifiers import Identifiers, index_identifiers
from ringtrace.screening.matching.costs import Costs, learn_costs
from ringtrace.screening.matching.keys import key_array
from ringtrace.screening.matching.shard import Shard, build_shard, name_table, slot_table
from ringtrace.screening.matching.vocabulary import Vocabulary, rarity
from ringtrace.screening.watchlist import ListInfo, Watchlist


@dataclass(frozen=True, eq=False)
class Index:
    lists: tuple[ListInfo, ...]
    entries: pl.DataFrame
    """The lists' tables, one after another, with the place of each row's list in `list`."""
    names: pl.DataFrame
    vocabulary: Vocabulary
    costs: Costs
    identifiers: Identifiers
    shards: tuple[Shard, ...]

    def __post_init__(self) -> None:
        # Mapped arrays are read-only. Built ones must be too, or Numba would compile the kernels once for each.
        for arrays in (self.costs, *(part for shard in self.shards for part in (shard.trie, shard.names))):
            for array in arrays:
                array.flags.writeable = False

    @classmethod
    def build(cls, lists: Sequence[Watchlist], shards: int = 1) -> Self:
        if not lists or shards < 1:
            raise InputError("screening needs at least one list, and at least one shard")
        tables = [found.table.with_columns(list=pl.lit(place, pl.UInt32)) for place, found in enumerate(lists)]
        entries = pl.concat(tables, rechunk=True)
        names = name_table(entries).with_row_index("source")
        slots = slot_table(names)
        _refuse_unreadable(entries, slots)
        counts = slots.group_by("word").agg(pl.col("entry").n_unique()).sort("word")
        vocabulary = Vocabulary(
            key_array(counts["word"].to_list()), rarity(counts["entry"].to_numpy().astype(np.int64), entries.height)
        )
        aliased = names.filter(pl.col("entry").is_duplicated())["entry"].unique()
        costs = learn_costs(slots.select("entry", "word").filter(pl.col("entry").is_in(aliased.implode())))
        parts = [slots] if shards == 1 else slots.with_columns(part=pl.col("entry") % shards).partition_by("part")
        forest = tuple(build_shard(part, vocabulary) for part in parts)
        infos = tuple(found.info for found in lists)
        return cls(infos, entries, names, vocabulary, costs, index_identifiers(entries), forest)

    def restricted_to(self, chosen: pl.Series) -> Self:
        """An index of the `chosen` entries alone. It keeps the word weights and costs, and so the scores."""
        names = self.names.filter(chosen.gather(self.names["entry"]))
        kept = chosen.to_numpy()[self.identifiers.entry]
        identifiers = Identifiers(self.identifiers.keys[kept], self.identifiers.entry[kept])
        return replace(self, identifiers=identifiers, shards=(build_shard(slot_table(names), self.vocabulary),))


def _refuse_unreadable(entries: pl.DataFrame, slots: pl.DataFrame) -> None:
    """An entry that nothing could ever match must not pass for screened."""
    readable = np.zeros(entries.height, np.bool_)
    readable[slots["entry"].to_numpy()] = True
    if not readable.all():
        raise InputError(f"entry {entries['entity_id'][int(readable.argmin())]} has no letter or digit in its name")
