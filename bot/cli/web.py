"""`kin open` and `kin token`."""

import typer

app = typer.Typer()
