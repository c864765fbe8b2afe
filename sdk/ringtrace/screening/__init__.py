"""Sanctions screening. It runs inside the bank and sends nothing anywhere."""

from ringtrace.screening.api import THRESHOLD, Hit, Query, Screener, WordMatch
from ringtrace.screening.cases import screen_case, screen_cases
from ringtrace.screening.clearances import Clearances
from ringtrace.screening.lists import read_lists
from ringtrace.screening.opening import open_changes, open_screener
from ringtrace.screening.screener import TrieScreener
from ringtrace.screening.watchlist import Entry, ListInfo, Watchlist

__all__ = [
    "THRESHOLD",
    "Clearances",
    "Entry",
    "Hit",
    "ListInfo",
    "Query",
    "Screener",
    "TrieScreener",
    "Watchlist",
    "WordMatch",
    "open_changes",
    "open_screener",
    "read_lists",
    "screen_case",
    "screen_cases",
]
