"""`kin schedule`."""

import typer

app = typer.Typer()
