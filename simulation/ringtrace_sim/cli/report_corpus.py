"""`ringtrace report-corpus`: generate past reports on which to try `ringtrace report-model`."""

from pathlib import Path
from typing import Annotated

import typer


def register(app: typer.Typer) -> None:
    app.command("report-corpus")(report_corpus)


def report_corpus(
    out: Annotated[Path, typer.Argument(help="A new JSON Lines file.")],
    count: Annotated[int, typer.Option(min=1, max=100_000, help="How many reports.")] = 1200,
    seed: int = 0,
) -> None:
    """Write synthetic past reports, with their cases, in the style of a simulated analyst."""
    from ringtrace_sim.report_corpus.analyst import generate_reports

    with out.open("x", encoding="utf-8") as file:
        file.writelines(written.report.model_dump_json() + "\n" for written in generate_reports(count, seed))
    typer.echo(f"Wrote {count:,} synthetic reports to {out}.")
