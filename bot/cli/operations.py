"""`kin doctor` and `kin service`."""

import typer

app = typer.Typer()
