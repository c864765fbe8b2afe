"""How the paper's methods depend on their settings."""

from collections.abc import Sequence

import polars as pl

from ringtrace_sim.baselines.csgm import estimates
from ringtrace_sim.baselines.graph import Graph
from ringtrace_sim.baselines.sgm import sgm
from ringtrace_sim.evaluation.metrics import evaluate, members_only

THRESHOLDS = (0.2, 0.3, 0.4, 0.5, 0.6)
ROWS = (1, 2, 3, 4, 5)
SGM_THRESHOLDS = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6)


def sweep(
    graph: Graph,
    labels: pl.DataFrame,
    *,
    thresholds: Sequence[float] = THRESHOLDS,
    rows: Sequence[int] = ROWS,
    hashes: int = 100,
    depth: int = 2,
    min_size: int = 5,
    seed: int = 0,
) -> pl.DataFrame:
    """The paper's Figure 6: Sim-CSGM's (rows, threshold, precision, recall, f1) for each pair of settings."""
    table = []
    labels = members_only(labels, graph.accounts.filter(~pl.col("member"))["bank"].unique().to_list())
    for count, scored in estimates(graph, rows, hashes=hashes, depth=depth, min_size=min_size, seed=seed).items():
        for threshold in thresholds:
            result = evaluate(scored.filter(pl.col("score") >= threshold), labels)
            table.append((count, threshold, result.precision, result.recall, result.f1))
    return pl.DataFrame(table, ["rows", "threshold", "precision", "recall", "f1"], orient="row")


def tune_sgm(graph: Graph, labels: pl.DataFrame) -> tuple[float, float]:
    """SGM's best F1, and the threshold that gives it."""
    scored = sgm(graph, threshold=SGM_THRESHOLDS[0])
    return max((evaluate(scored.filter(pl.col("score") >= share), labels).f1, share) for share in SGM_THRESHOLDS)
