"""`ringtrace audit`: export a gateway's audit log, and verify an export anywhere."""

from pathlib import Path
from typing import Annotated

import typer

from ringtrace.cli._gateway_options import CONFIG, ConfigFile, local_user, open_store


def export(out: Annotated[Path, typer.Option(help="The file to make.")], config: ConfigFile = CONFIG) -> None:
    """Write the whole log as JSON Lines."""
    with open_store(config) as store:
        checkpoint = store.audit.export_to(out, local_user())
    typer.echo(f"Wrote {checkpoint.sequence:,} entries to {out}.\nCheckpoint: {checkpoint}")


def verify(
    log: Annotated[Path, typer.Argument(help="An exported log.")],
    card: Annotated[Path, typer.Option(help="The bank's card when the log was exported.")],
    earlier_card: Annotated[list[Path] | None, typer.Option(help="A card from before a rotation. Repeatable.")] = None,
    checkpoint: Annotated[list[str] | None, typer.Option(help="One noted earlier, which the log must hold.")] = None,
) -> None:
    """Check every link and signature. This needs no private key, store or network."""
    from ringtrace.audit import Checkpoint, verify_log
    from ringtrace.onboarding import load_card

    found = verify_log(
        log,
        load_card(card),
        earlier_cards=[load_card(path) for path in earlier_card or ()],
        checkpoints=[Checkpoint.from_text(text) for text in checkpoint or ()],
    )
    span = f"{found.first_time:%Y-%m-%d %H:%M} to {found.last_time:%Y-%m-%d %H:%M} UTC"
    typer.echo(f"Valid: {found.checkpoint.sequence:,} entries of {found.bank}, {span}.\nCheckpoint: {found.checkpoint}")


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Export and verify audit logs.", no_args_is_help=True, rich_markup_mode=None)
    for command in (export, verify):
        group.command()(command)
    app.add_typer(group, name="audit")
