"""What every `Screener` must do, as pytest tests. A plugin runs them on itself with:

from ringtrace.screening.contract import ScreenerContract

class TestMyScreener(ScreenerContract):
    factory = MyScreener
"""
# ruff: noqa: S101

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar

import pytest

from ringtrace.errors import InputError
from ringtrace.screening.api import THRESHOLD, Hit, Query, Screener
from ringtrace.screening.watchlist import Entry, Watchlist

ENTRIES = (
    Entry("1", ("DRAVENKO, Oleksiy Marat", "TOLBUKHAR, Zaid"), "person", (), ("1961-03-09",), ("UA",), ("XK4410982",)),
    Entry("2", ("DRAVENKO, Oleksiy Marat",), "person", (), ("1988",), ("PL",)),
    Entry("3", ("Quillmere Freight Forwarding Ltd",), "company", identifiers=("QUILGB2L",)),
    Entry("4", ("SELVARINA DAWN",), "vessel", identifiers=("IMO 9000017",)),
    Entry("5", ("International Trading Company",), "company"),
    Entry("6", ("ALI, Mohammed",), "person"),
)
NAMESAKE = "Oleksiy Marat Dravenko"


def _ids(hits: Sequence[Hit]) -> list[str]:
    return [hit.entity_id for hit in hits]


class ScreenerContract:
    factory: ClassVar[Callable[[Sequence[Watchlist]], Screener]]

    @pytest.fixture
    def screener(self) -> Screener:
        return type(self).factory([Watchlist.of("first", ENTRIES[:3], "v1"), Watchlist.of("second", ENTRIES[3:], "v2")])

    def test_names_its_lists(self, screener: Screener) -> None:
        named = [(info.name, info.version, info.entries) for info in screener.lists]
        assert named == [("first", "v1", 3), ("second", "v2", 3)]

    def test_finds_every_entry_by_each_of_its_names(self, screener: Screener) -> None:
        for entry in ENTRIES:
            for hits in screener.screen(entry.names):
                assert (entry.entity_id, 100) in [(hit.entity_id, hit.score) for hit in hits]

    def test_a_hit_says_where_it_comes_from_and_why(self, screener: Screener) -> None:
        [[hit]] = screener.screen(["selvarina dawn"])
        assert (hit.list_name, hit.list_version, hit.matched_name) == ("second", "v2", "SELVARINA DAWN")
        assert hit.entry_digest == ENTRIES[3].digest
        assert hit.explanation

    @pytest.mark.parametrize("name", ["Zaid Tolbukhar", "tolbukhar zaid", "Zaïd TOLBUKHAR", "Zaid Tolbukar"])
    def test_allows_for_order_case_accents_and_a_slip(self, screener: Screener, name: str) -> None:
        assert _ids(screener.screen([name])[0]) == ["1"]

    @pytest.mark.parametrize("name", ["Henrietta Pumphrey", "Brightwater Ltd", "", "?!"])
    def test_leaves_others_alone(self, screener: Screener, name: str) -> None:
        assert screener.screen([name]) == [[]]

    def test_answers_a_batch_as_it_does_each_query(self, screener: Screener) -> None:
        names = ["Selvarina Dawn", "Henrietta Pumphrey", NAMESAKE, "Selvarina Dawn"]
        assert screener.screen(names) == [screener.screen([name])[0] for name in names]
        assert screener.screen([]) == []

    def test_keeps_to_the_threshold_and_to_top(self, screener: Screener) -> None:
        [hits] = screener.screen(["Oleksiy Marat Dravenco"])
        assert len(hits) == 2
        assert all(THRESHOLD <= hit.score < 100 for hit in hits)
        assert screener.screen(["Oleksiy Marat Dravenco"], threshold=100) == [[]]
        assert screener.screen(["Oleksiy Marat Dravenco"], top=1) == [hits[:1]]

    @pytest.mark.parametrize(
        ("query", "order"),
        [
            (Query(NAMESAKE, birth_date="1988-07-01"), ["2", "1"]),
            (Query(NAMESAKE, birth_date="1961-03-09"), ["1", "2"]),
            (Query(NAMESAKE, country="PL"), ["2", "1"]),
        ],
    )
    def test_details_order_namesakes(self, screener: Screener, query: Query, order: list[str]) -> None:
        assert _ids(screener.screen([query])[0]) == order

    @pytest.mark.parametrize("top", [None, 1])
    def test_details_never_hide_a_hit(self, screener: Screener, top: int | None) -> None:
        detailed = Query(NAMESAKE, birth_date="1988-01-01", country="BR", identifiers=("ZZ0000001",))
        plain, more = screener.screen([NAMESAKE, detailed], top=top)
        assert set(_ids(more)) == set(_ids(plain)) != set()

    def test_identifiers_match_exactly(self, screener: Screener) -> None:
        queries = [Query("Henrietta Pumphrey", identifiers=(number,)) for number in ("XK4410982", "XK4410983")]
        assert [_ids(hits) for hits in screener.screen(queries)] == [["1"], []]

    def test_finds_a_name_in_free_text(self, screener: Screener) -> None:
        text = "INV 2291 PAID FOR ZAID TOLBUKHAR REF 88"
        [[hit]] = screener.screen([Query(text, free_text=True)])
        assert (hit.entity_id, text[slice(*hit.span)]) == ("1", "ZAID TOLBUKHAR")

    def test_reads_long_text_to_its_end_or_refuses_it(self, screener: Screener) -> None:
        try:
            [hits] = screener.screen([Query("spare parts " * 300 + "for Zaid Tolbukhar", free_text=True)])
        except InputError:
            return
        assert _ids(hits) == ["1"]

    def test_may_be_shared_between_threads(self, screener: Screener) -> None:
        names = [entry.names[-1] for entry in ENTRIES]
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(screener.screen, [names] * 8)) == [screener.screen(names)] * 8
