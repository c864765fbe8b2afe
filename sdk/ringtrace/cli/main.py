"""The `ringtrace` command: gathers the SDK's commands and those of installed packages."""

import atexit
import gc
import pkgutil
import sys
from importlib import import_module
from importlib.metadata import entry_points, version
from typing import Annotated

import typer
import typer.core

from ringtrace.errors import RingtraceError


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(version("ringtrace"))
        raise typer.Exit


def _root(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    """Find money-laundering rings that cross between banks, without sharing ledgers."""


def build_app() -> typer.Typer:
    """Call `register(app)` of each module here and in each package of the `ringtrace.commands` entry points."""
    # Where Rich is installed, Typer 0.20 escapes brackets even in plain help, and prints "\[required]".
    typer.core.HAS_RICH = False
    # Typer's own tracebacks print local variables, which would be customer data.
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for package in ["ringtrace.cli", *(entry.module for entry in entry_points(group="ringtrace.commands"))]:
        for found in pkgutil.iter_modules(import_module(package).__path__):
            if register := getattr(import_module(f"{package}.{found.name}"), "register", None):
                register(app)
    return app


def main() -> None:
    # Imports and cases make many objects that all live on, so frequent searches for cycles would be wasted.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        build_app()(prog_name="ringtrace")
    except (RingtraceError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
