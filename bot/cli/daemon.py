"""`kin serve` and `kin chat`: the two commands that keep running."""

import typer

from bot.cli.session import blocking, office, until_signalled
from storage.phrases import KinError

app = typer.Typer()


@app.command()
@blocking
async def serve() -> None:
    """Run Kin. The first run asks for a bot token and prints a link to pair your phone."""
    async with office() as opened:
        claim = opened.home.claim()
        if claim is None:
            raise KinError(
                "Kin is already running on {home}, as `kin serve` or `kin chat`. Stop that one first.",
                home=opened.home.root,
            )
        with claim:
            from bot.cli.first_run import get_ready
            from bot.logs import start_logging

            start_logging(opened.home, to_terminal=True)
            token = await get_ready(opened)
            from bot.serve import serve

            await until_signalled(serve(opened, token))


@app.command()
@blocking
async def chat() -> None:
    """Talk to Kin in this terminal. With no daemon running, it does the work itself."""
    from bot.cli.chat import converse

    async with office() as opened:
        await until_signalled(converse(opened))
