"""`ringtrace keys`: make a party's keys and show a card's fingerprint."""

from pathlib import Path
from typing import Annotated

import typer


def new(
    folder: Annotated[Path, typer.Argument(help="Where the keys go. Existing keys are never overwritten.")],
    name: Annotated[str, typer.Option(help="The bank's name in the charter and in every member's ledger.")],
) -> None:
    """Make private keys, and the card that publishes their public halves."""
    from ringtrace.onboarding import create_keys, drafting

    card = create_keys(folder, drafting.plain_name(name))
    typer.echo(f"{card.name}  {card.fingerprint}")
    typer.echo(f"Publish {folder / 'card.json'}, and confirm the fingerprint by another channel. The rest stays here.")


def show(cards: Annotated[list[Path], typer.Argument(help="Card files or key folders.")]) -> None:
    """Show each card's name and fingerprint."""
    from ringtrace.onboarding import load_card

    for card in map(load_card, cards):
        typer.echo(f"{card.name}  {card.fingerprint}")


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Make keys and read cards.", no_args_is_help=True, rich_markup_mode=None)
    for command in (new, show):
        group.command()(command)
    app.add_typer(group, name="keys")
