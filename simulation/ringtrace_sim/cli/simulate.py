"""`ringtrace simulate`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ringtrace_sim.cli._ledger_options import (
    Ledger,
    MappingName,
    NonMembers,
    ParametersFile,
    Rates,
    Settings,
    load_parameters,
    say,
)


class Transport(StrEnum):
    LOCAL = "local"
    FLOWER = "flower"


def simulate(
    ledger: Ledger,
    out: Annotated[Path, typer.Option(help="Folder for each bank's alerts and for run.json.")],
    non_members: NonMembers = None,
    transcript: Annotated[bool, typer.Option("--transcript", help="Also write all that each party received.")] = False,
    transport: Annotated[Transport, typer.Option(help="One process, or real Flower processes.")] = Transport.LOCAL,
    parameters: ParametersFile = None,
    rates: Rates = None,
    mapping: MappingName = None,
    settings: Settings = None,
    members: Annotated[int | None, typer.Option(min=2, max=64, help="Group the ledger's banks into this many.")] = None,
) -> None:
    """Split a ledger among its banks, and find its rings by the private protocol."""
    import ringtrace_sim
    from ringtrace_sim.display import print_summary

    simulation = ringtrace_sim.simulate(
        ledger,
        non_members=non_members or (),
        parameters=load_parameters(parameters, rates),
        out=out,
        transcript=transcript,
        mapping=mapping,
        settings=settings or (),
        members=members,
        transport=transport.value,
        progress=True,
        notify=say,
    )
    print_summary(simulation)
    typer.echo(f"Each bank's alerts are in {out / '<bank>' / 'alerts.csv'}.")


def register(app: typer.Typer) -> None:
    app.command()(simulate)
