"""Runs the benchmarks, each in a process of its own, and prints one Markdown table for each."""

import json
import secrets
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated, Any

import typer
from timing import Rows, Size

AREAS = sorted({path.stem for path in Path(__file__).parent.glob("*.py")} - {"run", "timing"})
_COMMON = ("feature", "interface", "input", "seconds", "cpu_seconds", "peer", "peer_seconds", "payments")


def _measure(area: str, size: Size, seed: int) -> Rows:
    rows: Rows = import_module(area).measure(size, seed)
    return rows


def _line(row: dict[str, Any]) -> str:
    peer = "{peer}: {peer_seconds:.3g} s".format(**row) if "peer" in row else ""
    ratio = f"{row['seconds'] / row['peer_seconds']:.3g}" if peer else ""
    more = (
        f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in row.items()
        if name not in _COMMON
    )
    times = (f"{row['seconds']:.3g}", f"{row['cpu_seconds']:.3g}")
    return f"| {' | '.join([row['feature'], row['interface'], row['input'], *times, peer, ratio, ', '.join(more)])} |"


def _plot(rows: Rows, path: Path) -> None:
    from matplotlib.figure import Figure

    growth = [row for row in rows if row["feature"] == "growth"]
    millions, figure = [row["payments"] / 1e6 for row in growth], Figure(figsize=(9, 3.2), layout="constrained")
    time, memory = figure.subplots(1, 2)
    time.plot(millions, [row["seconds"] for row in growth], "o-", label="ringtrace, 8 banks")
    if all("peer" in row for row in growth):
        time.plot(millions, [row["peer_seconds"] for row in growth], "s--", label="pooled query, no privacy")
    time.legend()
    memory.plot(millions, [row["peak_gb"] for row in growth], "o-")
    for axes, label in ((time, "Seconds, whole process"), (memory, "Peak memory, GB")):
        axes.set(xlabel="Million payments", ylabel=label, xlim=(0, None), ylim=(0, None))
        axes.grid(alpha=0.3)
    figure.savefig(path, dpi=110)


def main(
    areas: Annotated[list[str] | None, typer.Argument(help=f"Any of: {', '.join(AREAS)}. All by default.")] = None,
    large: Annotated[bool, typer.Option("--large", help="Use the large inputs.")] = False,
    seed: Annotated[int | None, typer.Option(help="A fresh one by default.")] = None,
    save: Annotated[Path | None, typer.Option(help="Also write the rows to this JSON file.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the growth that `scale` measures to this image.")] = None,
) -> None:
    if unknown := set(areas or ()) - set(AREAS):
        raise typer.BadParameter(f"no benchmark is named {min(unknown)}")
    seed = secrets.randbelow(10**6) if seed is None else seed
    print(f"Seed {seed}")
    results = {}
    for area in areas or AREAS:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            results[area] = pool.submit(_measure, area, "large" if large else "small", seed).result()
        print(f"\n## {area}\n\n| Feature | Through | Input | Seconds | CPU | Peer | Ours / peer | Also |")
        print("|---" * 8 + "|", *map(_line, results[area]), sep="\n")
        sys.stdout.flush()
    if save:
        save.write_text(json.dumps({"version": 1, "seed": seed, "results": results}, indent=1))
    if plot and "scale" in results:
        _plot(results["scale"], plot)


if __name__ == "__main__":
    typer.run(main)
