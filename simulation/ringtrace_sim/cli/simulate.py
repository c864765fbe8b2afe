"""`ringtrace simulate`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ringtrace.errors import InputError
from ringtrace_sim.cli._ledger_options import (
    Ledger,
    MappingName,
    NonMembers,
    ParametersFile,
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
    rate: Annotated[
        list[str] | None, typer.Option(metavar="CURRENCY=WORTH", help="Worth of one unit of a currency. Repeatable.")
    ] = None,
    mapping: MappingName = None,
    settings: Settings = None,
    members: Annotated[int | None, typer.Option(min=2, max=64, help="Group the ledger's banks into this many.")] = None,
) -> None:
    """Split a ledger among its banks, and find its rings by the private protocol."""
    import ringtrace_sim
    from ringtrace_sim.display import print_summary

    rules = load_parameters(parameters)
    if rate:
        pairs = [entry.partition("=") for entry in rate]
        if not all(sign for _, sign, _ in pairs):
            raise InputError("--rate takes a currency and its worth, such as --rate USD=0.92")
        rates = rules.rates | {currency.strip().upper(): worth for currency, _, worth in pairs}
        rules = rules.parse(rules.model_dump() | {"rates": rates}, "--rate")
    simulation = ringtrace_sim.simulate(
        ledger,
        non_members=non_members or (),
        parameters=rules,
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
