"""Finds pairs of ends that several routes join. It works on pseudonyms, and only ever tests them for equality.

Pseudonyms differ from one time window to the next, so nothing here joins across windows.
"""

import polars as pl
from polars import col

from ringtrace.errors import RingtraceError
from ringtrace.model.parameters import Parameters

MAX_JOINED_ROWS = 50_000_000
# A source that starts this many times the least number of chains may have some of them meet by chance.
CROWD = 4

ENDS = ["source", "destination"]


def _bounded_join(left: pl.DataFrame, right: pl.DataFrame, on: list[str]) -> pl.DataFrame:
    if len(left) * len(right) > MAX_JOINED_ROWS:
        counts = left.group_by(on).len("left").join(right.group_by(on).len("right"), on=on)
        if counts.select((col("left").cast(pl.UInt64) * col("right")).sum()).item() > MAX_JOINED_ROWS:
            raise RingtraceError(
                f"the banks' sets or links cross in over {MAX_JOINED_ROWS:,} places; "
                "shorten the period, raise amount_floor or lower max_fan"
            )
    return left.join(right, on=on)


def overlap_width() -> pl.Expr:
    """Routes side by side: several paths through one leg or one mule count once."""
    return pl.min_horizontal(col("element").n_unique(), col("first_leg").n_unique(), col("last_leg").n_unique())


def overlaps(scatter: pl.DataFrame, gather: pl.DataFrame, routine: pl.Series, rules: Parameters) -> pl.DataFrame:
    """One row per route through an element that a scatter set and a gather set share, if they share enough.

    Both frames have a row per path: `row`, `set`, `owner`, `element`, `leg` (the owner's) and `hops`. A source that is
    among the `routine` payers must share twice as much.
    """

    def side(paths: pl.DataFrame, name: str, end: str, leg: str) -> pl.DataFrame:
        return paths.select(
            "element",
            col("owner").alias(end),
            col("leg").alias(leg),
            col("row", "set", "hops").name.prefix(f"{name}_"),
            col("element").n_unique().over("set").alias(f"{name}_size"),
        )

    pair = ["scatter_set", "gather_set"]
    left, right = side(scatter, "scatter", "source", "first_leg"), side(gather, "gather", "destination", "last_leg")
    shared = col("element").n_unique().over(pair)
    return (
        _bounded_join(left, right, ["element"])
        .filter(col("source") != col("destination"), pl.len().over(pair) >= rules.min_overlap)
        .with_columns(
            width=overlap_width().over(pair),
            similarity=shared / (col("scatter_size") + col("gather_size") - shared),
            layers=col("scatter_hops") + col("gather_hops") + 1,
        )
        .filter(
            col("width") >= rules.min_overlap * (1 + col("source").is_in(routine.implode())),
            (pl.max_horizontal("scatter_size", "gather_size") <= rules.small_set)
            | (col("similarity") >= rules.similarity),
        )
    )


def chains(links: pl.DataFrame, routine: pl.Series, rules: Parameters) -> pl.DataFrame:
    """One row per link on a chain between two ends that enough chains join, with its `layer` and whether it `closes`.

    `links` has `row`, `leg_in`, `leg_out`, `payer` and `payee`. Chains are never listed one by one, since splits and
    merges multiply them. One pass finds what each source reaches, the next keeps what leads to a destination, and the
    last drops what the second has cut off from the source.
    """
    starts = links.group_by(source="payer").agg(starts=col("leg_in").n_unique())
    # Where an insurer's many claimants pay their bills, a few reach the same garage by chance.
    crowded = (col("starts") > CROWD * rules.min_trace_width) | col("source").is_in(routine.implode())
    least = rules.min_trace_width * (1 + crowded)
    starts = starts.with_columns(least=least).filter(col("starts") >= col("least")).drop("starts")
    steps = links.select("row", "leg_in", "leg_out", "payee")
    reached = [links.select(*steps.columns, source="payer").join(starts, on="source", how="semi")]
    while len(reached) < rules.max_layers:
        tips = reached[-1].select("source", leg_in="leg_out").unique()
        onward = _bounded_join(tips, steps, ["leg_in"]).filter(col("payee") != col("source"))
        reached.append(onward.select(reached[0].columns))
    candidates = pl.concat(reached).group_by("source", "payee").agg(last_legs=col("leg_out").n_unique())
    candidates = candidates.filter(col("last_legs") >= rules.min_trace_width)
    ends = candidates.select("source", "payee", destination="payee")

    leading: list[pl.DataFrame] = []
    for frame in reversed(reached):
        parts = [frame.join(ends, on=["source", "payee"])]
        if leading:
            tails = leading[0].select(*ENDS, leg_out="leg_in").unique()
            # A chain ends the first time that it reaches its destination.
            parts.append(_bounded_join(frame, tails, ["source", "leg_out"]).filter(col("payee") != col("destination")))
        leading.insert(0, pl.concat(parts, how="diagonal"))

    whole: list[pl.DataFrame] = []
    for layer, frame in enumerate(leading, start=1):
        if whole:
            tips = whole[-1].filter(~col("closes")).select(*ENDS, leg_in="leg_out")
            frame = frame.join(tips, on=[*ENDS, "leg_in"], how="semi")
        whole.append(frame.with_columns(layer=pl.lit(layer, pl.UInt8), closes=col("payee") == col("destination")))
    first_legs = col("leg_in").filter(col("layer") == 1).n_unique().over(ENDS)
    last_legs = col("leg_out").filter("closes").n_unique().over(ENDS)
    found = pl.concat(whole).join(starts, on="source").with_columns(width=pl.min_horizontal(first_legs, last_legs))
    return found.filter(first_legs >= col("least"), col("width") >= rules.min_trace_width).drop("payee", "least")
