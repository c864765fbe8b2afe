"""Detection quality with the default parameters, on ledgers generated from the run's seed."""

from typing import Any

import polars as pl
from polars import col
from timing import Rows, Size, Stopwatch

from ringtrace.model.parameters import Parameters
from ringtrace_sim import simulate
from ringtrace_sim.evaluation import evaluate
from ringtrace_sim.generator import KINDS, Dirt, Economy, Rings, generate


def _ranking(alerts: pl.DataFrame, labels: pl.DataFrame) -> str:
    """How often, within one bank's queue, a case with a ring's account outscores a case without one."""
    marked = alerts.join(labels.select("bank", "account", true=True).unique(), on=["bank", "account"], how="left")
    cases = marked.group_by("bank", "case_id").agg(col("score").first(), col("true").any())
    pairs = cases.filter("true").join(cases.filter(~col("true")), on="bank")
    return (
        f"; true above false {pairs.select((col('score') > col('score_right')).mean()).item():.0%}"
        if len(pairs)
        else ""
    )


def measure(size: Size, seed: int) -> Rows:
    count, watch = 200_000 if size == "small" else 1_000_000, Stopwatch()
    every_kind = [Rings(kind=kind, count=count // 50_000) for kind in KINDS]
    trials: dict[str, dict[str, Any]] = {
        "2 banks": {"banks": 2},
        "8 banks": {},
        "64 banks": {"banks": 64},
        "8 banks, 1% missing or mistyped": {"dirt": Dirt(missing=0.005, mistyped=0.005, clock_skew=300)},
        "every ring kind": {"rings": every_kind},
        "every ring kind, no trace": {"rings": every_kind, "parameters": Parameters(trace=False)},
        "every ring kind, standing_days 20": {"rings": every_kind, "parameters": Parameters(standing_days=20)},
        **{f"no rings, seed + {offset}": {"rings": 0, "seed": seed + offset} for offset in range(1, 11)},
    }
    for name, changes in trials.items():
        parameters = changes.pop("parameters", None)
        ledger = generate(Economy(**{"payments": count, "accounts": count // 10, "seed": seed} | changes))
        with watch.timed(name, given=f"{count:,} payments"):
            run = simulate(ledger.parties(), parameters=parameters)
        note = f"{run.summary.cases} cases"
        if len(ledger.labels):
            scores = evaluate(run.alerts, ledger.labels)
            low = ", ".join(f"{kind} {recall:.2f}" for kind, recall in scores.recall_by_kind.items() if recall < 0.99)
            note += f", {scores.false_cases} false; F1 {scores.f1:.3f}; recall under 0.99: {low or 'none'}"
            note += f"; mean match rate {run.match_rates.select('rate').mean().item():.3f}"
            note += _ranking(run.alerts, ledger.labels)
        watch.rows[-1]["result"] = note
    return watch.rows
