"""Screening: indexing, names in batch beside RapidFuzz, and the time of one name or one MT103.

The lists are made up. Their words follow Zipf's law, as those of real names do.
"""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from fastapi import FastAPI
from fastapi.testclient import TestClient
from rapidfuzz import fuzz, process, utils
from timing import RINGTRACE, Rows, Size, clocked, run

from ringtrace.gateway.screening import screening_router
from ringtrace.screening import Query, TrieScreener, read_lists

_ONSETS = [*"bdfghjklmmnprrsstvyz", "ch", "kh", "sh", "br", "st"]
_VOWELS = ["a", "a", "a", "e", "e", "i", "i", "o", "o", "u", "ou", "ei", "ia"]
_CODAS = ["", "", "", "", "n", "r", "l", "s", "m", "v", "k", "d"]
_TRADES = ["Trading", "Shipping", "Holdings", "Industries", "Petroleum", "Bank", "Group", "Engineering"]
_MT103 = (
    ":20:FT{0}\n:23B:CRED\n:32A:260210EUR{0},00\n:50K:/{0}77\n{1}\n14 STATION ROAD\nLEEDS UNITED KINGDOM\n"
    ":52A:AAAAGB2L\n:59:/{0}12\n{2}\n7 RUE DU PORT\nLYON FRANCE\n:70:INVOICE {0} SPARE PARTS FOR\n{3}\n:71A:SHA"
)

Row = dict[str, Any]


def _words(count: int, rng: np.random.Generator) -> pl.Series:
    first, second, third = (
        pl.Series(rng.choice(_ONSETS, count))
        + pl.Series(rng.choice(_VOWELS, count))
        + pl.Series(rng.choice(_CODAS, count))
        for _ in range(3)
    )
    return first + second + third.zip_with(pl.Series(rng.random(count) < 0.4), pl.Series([""]))


def _names(count: int, words: pl.Series, rng: np.random.Generator) -> pl.Series:
    """Four in five are persons, with two or three words; the rest are companies."""

    def drawn(offset: int) -> pl.Series:
        weights = 1 / (np.arange(len(words)) + offset)
        return words.gather(rng.choice(len(words), count, p=weights / weights.sum()))

    middle = (" " + drawn(5)).zip_with(pl.Series(rng.random(count) < 0.6), pl.Series([""]))
    company = drawn(500) + " " + drawn(500) + " " + pl.Series(rng.choice(_TRADES, count)) + " Ltd"
    return (drawn(5) + middle + " " + drawn(100)).zip_with(pl.Series(rng.random(count) < 0.8), company)


def _row(feature: str, interface: str, what: str, times: Sequence[float]) -> Row:
    return {"feature": feature, "interface": interface, "input": what, "seconds": times[0], "cpu_seconds": times[1]}


def _slow_end(call: Callable[[Any], object], inputs: Sequence[Any]) -> list[float]:
    """The 99th percentile of the times of single calls."""
    return list(np.percentile([clocked(lambda one=one: call(one)) for one in inputs], 99, axis=0).tolist())  # type: ignore[misc]


def _sorted_words(names: Sequence[str]) -> list[str]:
    return [" ".join(sorted(utils.default_process(name).split())) for name in names]


def measure(size: Size, seed: int) -> Rows:
    rng = np.random.default_rng(seed)
    listed, asked = (20_000, 5_000) if size == "small" else (2_000_000, 1_000)
    words = _words(40_000 if size == "small" else 600_000, rng)
    names = _names(listed, words, rng)
    slips = [name[:3] + name[4:] for name in names.sample(asked // 10, seed=seed)]
    queries = list(dict.fromkeys([*slips, *_names(asked - len(slips), words, rng)]))
    messages = [_MT103.format(8_000_000 + place, *rng.choice(queries, 3)).upper() for place in range(300)]
    against = f"against {listed:,}"

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        pl.DataFrame({"id": range(listed), "name": names}).write_csv(folder / "list.csv")
        pl.DataFrame({"name": queries}).write_csv(folder / "names.csv")

        def command(*arguments: str) -> tuple[float, float]:
            return clocked(lambda: run(*RINGTRACE, *arguments, cwd=folder))

        built = clocked(lambda: TrieScreener(read_lists([folder / "list.csv"])))
        saved = command("lists", "index", "--list", "list.csv", "--out", "index")
        rows = [_row("index a list", "Python", f"{listed:,} names", built)]
        rows.append(_row("index a list", "CLI", f"{listed:,} names", saved))
        screener = TrieScreener.load(folder / "index")
        screener.screen(["warm up"])

        batch = f"{len(queries):,} distinct names {against}"
        rows.append(_row("screen names", "Python", batch, clocked(lambda: screener.screen(queries))))
        choices = _sorted_words(names.to_list())

        def peer() -> None:
            for start in range(0, len(queries), 20_000_000 // listed * 10):
                part = _sorted_words(queries[start : start + 20_000_000 // listed * 10])
                process.cdist(part, choices, scorer=fuzz.ratio, score_cutoff=85, dtype=np.uint8, workers=1)

        rows[-1] |= {"peer": "RapidFuzz cdist, ratio on sorted words", "peer_seconds": clocked(peer)[0]}
        screened = command("screen", "--list", "index", "--input", "names.csv", "--column", "name", "--out", "hits.csv")
        rows.append(_row("screen names", "CLI", batch, screened))
        rows.append(_row("screen one name", "CLI", against, command("screen", "--list", "index", queries[0])))

        slow = f"{against}, 99th percentile"
        rows.append(
            _row("screen one name", "Python", slow, _slow_end(lambda one: screener.screen([one]), queries[:500]))
        )
        texts = [[Query(message, free_text=True)] for message in messages]
        rows.append(_row("screen one MT103", "Python", slow, _slow_end(screener.screen, texts)))

        app = FastAPI()
        app.include_router(screening_router(lambda: screener))
        with TestClient(app) as client:
            body = {"queries": [{"text": name} for name in queries]}
            posted = clocked(lambda: client.post("/screen/batch", json=body).raise_for_status())
            bodies = [{"text": message, "free_text": True} for message in messages]
            single = _slow_end(lambda one: client.post("/screen", json=one).raise_for_status(), bodies)
        return [*rows, _row("screen names", "HTTP", batch, posted), _row("screen one MT103", "HTTP", slow, single)]
