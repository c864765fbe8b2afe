"""`ringtrace plugin`: start a party plugin of your own."""

import re
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from ringtrace.errors import InputError

_TEMPLATE = Path(__file__).with_name("plugin_template")


def new(
    name: Annotated[str, typer.Argument(help="The plugin's name, such as acme-core.")],
    folder: Annotated[Path | None, typer.Option(help="Where the project goes.  [default: ./NAME]")] = None,
) -> None:
    """Write an installable party plugin, with a sample export and the contract tests."""
    from importlib.metadata import entry_points

    if not re.fullmatch("[a-z][a-z0-9]{0,30}([-_][a-z0-9]{1,30}){0,5}", name):
        raise InputError(f"{name!r} cannot name a plugin: use lower-case letters, digits and hyphens")
    if name in entry_points(group="ringtrace.parties").names:
        raise InputError(f"a plugin named {name!r} is installed already")
    folder = folder or Path(name)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists, and is not overwritten")

    words = re.split("[-_]", name)
    values = {
        "name": name,
        "distribution": "-".join(["ringtrace", "party", *words]),
        "package": "_".join(["ringtrace", "party", *words]),
        "party": "".join(word.title() for word in words) + "Party",
    }
    for source in sorted(_TEMPLATE.rglob("*.in")):
        relative = source.relative_to(_TEMPLATE).with_suffix("").as_posix().replace("PACKAGE", values["package"])
        target = folder / relative
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(Template(source.read_text(encoding="utf-8")).substitute(values), encoding="utf-8")
    typer.echo(f"Wrote {folder}. In that folder, run:  pip install -e '.[test]' && pytest")


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Write party plugins.", no_args_is_help=True, rich_markup_mode=None)
    group.command()(new)
    app.add_typer(group, name="plugin")
