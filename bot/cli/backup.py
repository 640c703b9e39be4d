"""`kin backup` and `kin restore`."""

import typer

app = typer.Typer()
