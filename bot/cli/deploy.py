"""`kin deploy`."""

import typer

app = typer.Typer()
