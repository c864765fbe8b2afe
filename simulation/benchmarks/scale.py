"""Whole `ringtrace simulate` processes as ledgers and consortia grow, beside a pooled query with no privacy.

Ledgers are generated in other processes, so that this one stays too small to count in a child's peak memory.
"""

import json
import os
import sys
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import RINGTRACE, Rows, Size, Stopwatch, run

SHARED = Path(__file__).resolve().parents[3] / "shared"
YARDSTICK = SHARED / "tools" / "pooled_yardstick.py"

_GENERATE = """
import json, sys
from ringtrace_sim.generator import Economy, generate
generate(Economy(**json.loads(sys.argv[1]))).payments.write_parquet(sys.argv[2])
"""


def write_ledger(path: Path, **economy: object) -> None:
    run(sys.executable, "-c", _GENERATE, json.dumps(economy), path)


def _simulate(watch: Stopwatch, feature: str, given: str, ledger: Path, *options: str, peer: bool = True) -> None:
    """The best of three, for each program, since other work on a machine only ever adds time."""
    tries = Stopwatch(given)
    for _ in range(3):
        with TemporaryDirectory() as name:
            with tries.timed(feature, "CLI") as row:
                row["peak_gb"] = run(*RINGTRACE, "simulate", ledger, "--out", name, *options)
            report = json.loads(Path(name, "run.json").read_text())
            tries.rows[-1]["mib_sent"] = max(report["bytes_sent"][bank] for bank in report["members"]) / 2**20
            if peer and YARDSTICK.exists():
                with tries.peer("pooled yardstick"):
                    run(sys.executable, YARDSTICK, ledger, Path(name, "pooled.csv"))
    best = min(tries.rows, key=itemgetter("seconds"))
    if "peer" in best:
        best["peer_seconds"] = min(row["peer_seconds"] for row in tries.rows)
    watch.rows.append(best)


def _generated(watch: Stopwatch, feature: str, seed: int, **economy: object) -> None:
    with TemporaryDirectory() as name:
        ledger, sparse = Path(name, "ledger.parquet"), economy.get("shape") == "sparse"
        write_ledger(ledger, **economy, seed=seed)
        given = "{payments:,} payments, {accounts:,} accounts, {banks} banks".format(**economy)
        _simulate(watch, feature, given, ledger, *(() if sparse else ("--non-member", "outside")), peer=not sparse)
        watch.rows[-1]["payments"] = economy["payments"]


def measure(size: Size, seed: int) -> Rows:
    watch, unit = Stopwatch(), 50_000 if size == "small" else 1_000_000
    with TemporaryDirectory() as name:
        os.environ["NUMBA_CACHE_DIR"] = str(Path(name, "kernels"))
        watch.command("demo, kernels not yet compiled", "demo", "--out", Path(name, "cold"), given="200,000 payments")
        watch.command("demo", "demo", "--out", Path(name, "warm"), given="200,000 payments")
        watch.command("--help", "--help", given="")

        if size == "large" and SHARED.is_dir():
            for ledger in sorted(SHARED.glob("data/ledgers/*/transactions.parquet")):
                options = ("--non-member", "outside") if ledger.parent.name.startswith("retail") else ()
                _simulate(watch, "simulate", ledger.parent.name, ledger, *options)
        for payments in (unit // 2, 2 * unit, 5 * unit, 20 * unit):
            _generated(watch, "growth", seed, payments=payments, accounts=payments // 10, banks=8)
        for banks in (2, 64):
            _generated(watch, "simulate", seed, payments=5 * unit, accounts=unit // 2, banks=banks)
        for feature, counterparties in (("no hub", 0), (f"one account with {unit:,} counterparties", unit)):
            sizes = {"payments": 3 * unit, "accounts": unit * 11 // 10, "banks": 8}
            _generated(watch, feature, seed, **sizes, hub_counterparties=counterparties)
        sparse = {"shape": "sparse", "days": 1, "non_members": {}, "rings": unit // 1000, "banks": 2}
        _generated(watch, "the paper's Alipay shape", seed, payments=35 * unit, accounts=49 * unit, **sparse)
    return watch.rows
