"""Speed of the generator, the paper's methods, `evaluate` and `compare`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from timing import Rows, Size, Stopwatch

from ringtrace_sim.baselines import Graph, prob_csgm, sgm, sim_csgm
from ringtrace_sim.evaluation import compare, evaluate
from ringtrace_sim.generator import Dirt, Economy, bank_copies, generate, plant


def measure(size: Size, seed: int) -> Rows:
    count = 100_000 if size == "small" else 2_000_000
    economy = Economy(banks=4, payments=count, seed=seed)
    ledger = generate(economy)
    payments, labels, outside = ledger.payments, ledger.labels, ledger.non_members
    watch = Stopwatch(f"{count:,} payments, 4 banks")

    with watch.timed("generate"):
        generate(economy)
    with watch.timed("plant"):
        plant(payments, 100, non_members=outside, seed=seed)
    with watch.timed("dirt"):
        bank_copies(payments, Dirt(missing=0.01, mistyped=0.01), non_members=outside)
    with watch.timed("SGM"):
        sgm(Graph.of(payments, non_members=outside))
    with watch.timed("Prob-CSGM"):
        prob_csgm(Graph.of(payments, non_members=outside))
    with watch.timed("Sim-CSGM"):
        sim_csgm(Graph.of(payments, non_members=outside))
    with watch.timed("evaluate"):
        evaluate(labels, labels)
    with watch.timed("compare"):
        compare(payments, labels, non_members=outside)

    with TemporaryDirectory() as name:
        folder = Path(name)
        table, truth, alerts = folder / "transactions.parquet", folder / "labels.csv", folder / "alerts.csv"
        watch.command("generate", "generate", folder, "--banks", 4, "--payments", count, "--seed", seed)
        watch.command("Sim-CSGM", "baseline", "run", table, alerts, "--non-member", *outside)
        watch.command("evaluate", "evaluate", alerts, truth)
        watch.command("compare", "compare", table, truth, "--out", folder / "page.html", "--non-member", *outside)
    return watch.rows
