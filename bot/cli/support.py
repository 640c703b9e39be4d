"""`kin client-bot`, `kin support` and `kin eval`."""

import typer

app = typer.Typer()
