"""`kin sync`."""

import typer

app = typer.Typer()
