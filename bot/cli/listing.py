"""The options of commands that list things, and the settings without the rest of the office."""

from typing import TYPE_CHECKING, Annotated

import typer

from storage.home import Home

if TYPE_CHECKING:
    from storage.settings import Settings

OneProject = Annotated[str | None, typer.Argument(metavar="[PROJECT]", help="By default, all of them.")]
Limit = Annotated[int, typer.Option(help="How many rows.")]
Offset = Annotated[int, typer.Option(help="How many rows to pass over first.")]


def settings() -> "Settings":
    from storage.settings import Config

    return Config(Home.open()).now
