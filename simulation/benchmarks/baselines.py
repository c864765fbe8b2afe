"""Speed of the generator, the paper's methods, `evaluate` and `compare`."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from ringtrace_sim.baselines import Graph, prob_csgm, sgm, sim_csgm
from ringtrace_sim.evaluation import compare, evaluate
from ringtrace_sim.generator import Dirt, Economy, bank_copies, generate, plant


def measure(size: Literal["small", "large"], seed: int) -> list[dict[str, Any]]:
    count = 100_000 if size == "small" else 2_000_000
    economy = Economy(banks=4, payments=count, seed=seed)
    ledger = generate(economy)
    payments, labels, outside = ledger.payments, ledger.labels, ledger.non_members
    rows = []

    def timed(feature: str, interface: str, work: Callable[[], object]) -> None:
        wall, cpu = time.perf_counter(), sum(os.times()[:4])
        work()
        seconds = {"seconds": time.perf_counter() - wall, "cpu_seconds": sum(os.times()[:4]) - cpu}
        rows.append({"feature": feature, "interface": interface, "input": f"{count:,} payments, 4 banks", **seconds})

    def command(feature: str, *words: object) -> None:
        arguments = [sys.executable, "-m", "ringtrace", *map(str, words)]
        timed(feature, "CLI", lambda: subprocess.run(arguments, check=True, capture_output=True))

    timed("generate", "Python", lambda: generate(economy))
    timed("plant", "Python", lambda: plant(payments, 100, non_members=outside, seed=seed))
    timed("dirt", "Python", lambda: bank_copies(payments, Dirt(missing=0.01, mistyped=0.01), non_members=outside))
    timed("SGM", "Python", lambda: sgm(Graph.of(payments, non_members=outside)))
    timed("Prob-CSGM", "Python", lambda: prob_csgm(Graph.of(payments, non_members=outside)))
    timed("Sim-CSGM", "Python", lambda: sim_csgm(Graph.of(payments, non_members=outside)))
    timed("evaluate", "Python", lambda: evaluate(labels, labels))
    timed("compare", "Python", lambda: compare(payments, labels, non_members=outside))

    with TemporaryDirectory() as name:
        folder = Path(name)
        table, truth, alerts = folder / "transactions.parquet", folder / "labels.csv", folder / "alerts.csv"
        command("generate", "generate", folder, "--banks", 4, "--payments", count, "--seed", seed)
        command("Sim-CSGM", "baseline", "run", table, alerts, "--non-member", *outside)
        command("evaluate", "evaluate", alerts, truth)
        command("compare", "compare", table, truth, "--out", folder / "page.html", "--non-member", *outside)
    return rows
