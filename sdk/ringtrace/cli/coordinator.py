"""`ringtrace coordinator`: set up and serve the consortium's middle, and order runs from it."""

import json
import logging
import signal
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ringtrace.errors import InputError, TransportError

if TYPE_CHECKING:
    from ringtrace.flower.journal import Journal, Order

Folder = Annotated[Path, typer.Argument(help="The coordinator's folder.")]
Hosts = Annotated[list[str], typer.Option("--host", help="A name or IP address that members dial. Repeat for several.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
_DAY = ["%Y-%m-%d"]


def init(folder: Folder, hosts: Hosts) -> None:
    """Make the coordinator's keys, card and TLS certificate."""
    from ringtrace.model.charter import COORDINATOR
    from ringtrace.onboarding import create_keys, tls

    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty")
    tls.certify(folder, hosts)
    card = create_keys(folder / "keys", COORDINATOR)
    typer.echo(f"{card.name}  {card.fingerprint}")
    typer.echo(f"Give the members {folder / 'keys' / 'card.json'} and {folder / tls.AUTHORITY}.")
    typer.echo(f"Once the charter is signed, save it as {folder / 'charter.json'}.")


def certify(folder: Folder, hosts: Hosts) -> None:
    """Renew the TLS certificate, or change its names. Members need do nothing."""
    from ringtrace.onboarding import tls

    if not (folder / tls.AUTHORITY).exists():
        raise InputError(f"{folder} holds no {tls.AUTHORITY}; make one with `ringtrace coordinator init`")
    typer.echo(f"Valid until {tls.certify(folder, hosts):%Y-%m-%d}. Restart the coordinator to use it.")


def serve(
    folder: Folder,
    listen: Annotated[str, typer.Option(help="The address and port that members dial.")] = "127.0.0.1:9092",
    gather_seconds: Annotated[float, typer.Option(min=0, help="How long a run waits for members to connect.")] = 30,
    round_seconds: Annotated[float, typer.Option(min=1, help="How long a member may take over a round.")] = 900,
) -> None:
    """Serve the members until SIGTERM or Ctrl-C."""
    host, _, port = listen.rpartition(":")
    if not host or not port.isdecimal():
        raise InputError(f"--listen takes an address and a port, such as 127.0.0.1:9092, not {listen!r}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        from ringtrace.flower.coordinator import Coordinator

        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
        logging.getLogger("ringtrace").setLevel(logging.INFO)
        with Coordinator(
            folder, host.strip("[]"), int(port), gather_seconds=gather_seconds, round_seconds=round_seconds
        ) as coordinator:
            coordinator.serve()


def run(
    folder: Folder,
    first_day: Annotated[datetime, typer.Option(formats=_DAY, help="The period's first day, in UTC.")],
    last_day: Annotated[datetime, typer.Option(formats=_DAY, help="Its last day, which is included.")],
    wait: Annotated[bool, typer.Option(help="Follow the run, and fail if it does.")] = True,
    as_json: AsJson = False,
) -> None:
    """Have the serving coordinator conduct a run over a period."""
    from ringtrace.flower.journal import Journal
    from ringtrace.model.period import Period

    period = Period.parse({"first_day": first_day.date(), "last_day": last_day.date()}, "the period")
    journal = Journal(folder)
    if not journal.is_served():
        raise TransportError(f"no coordinator is serving {folder}; start one with `ringtrace coordinator serve`")
    order = journal.add_order(period)
    if wait:
        order = _follow(journal, order)
    if order.problem:
        raise TransportError(f"run {order.number} failed: {order.problem}")
    typer.echo(order.model_dump_json(indent=2) if as_json else _describe(order))


def status(folder: Folder, as_json: AsJson = False) -> None:
    """Show who is connected, and the last ten runs."""
    from ringtrace.flower.journal import Journal

    journal = Journal(folder)
    serving, revision, orders = journal.is_served(), journal.fact("revision"), journal.latest_orders(10)
    connected = {name: serving and present for name, present in (journal.fact("connected") or {}).items()}
    if as_json:
        runs = [order.model_dump(mode="json") for order in orders]
        typer.echo(json.dumps({"serving": serving, "revision": revision, "connected": connected, "runs": runs}))
        return
    typer.echo(f"Serving revision {revision} of the charter." if serving else "Not serving.")
    for name, present in connected.items():
        typer.echo(f"  {name}: {'connected' if present else 'not connected'}")
    for order in orders:
        typer.echo(_describe(order))


def _follow(journal: "Journal", order: "Order") -> "Order":
    while order.is_open:
        time.sleep(0.2)
        serving, shown, order = journal.is_served(), len(order.steps), journal.order(order.number)
        for step in order.steps[shown:]:
            typer.echo(step, err=True)
        if order.is_open and not serving:
            raise TransportError(
                f"the coordinator has stopped; it will take up run {order.number} when it is restarted"
            )
    return order


def _describe(order: "Order") -> str:
    heading = f"Run {order.number}, {order.period.first_day} to {order.period.last_day}: {order.state}"
    if not (summary := order.summary):
        return f"{heading}: {order.problem}" if order.problem else heading
    megabytes = sum(summary.bytes_sent.values()) / 1e6
    return "\n".join(
        [
            f"{heading}, {summary.cases} cases, {summary.rounds} rounds, {megabytes:.1f} MB",
            f"  took part: {', '.join(summary.members)}",
            *(f"  not covered: {name} ({reason})" for name, reason in summary.absent.items()),
        ]
    )


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Run a consortium's coordinator.", no_args_is_help=True, rich_markup_mode=None)
    for command in (init, certify, serve, run, status):
        group.command()(command)
    app.add_typer(group, name="coordinator")
