"""`kin client-bot` and `kin support`."""

from typing import Annotated

import typer

from bot.cli.session import AsJson, app_context, command, read_token, to_the_end
from bot.terminal.output import say
from storage.auth.people import LOCAL
from storage.support.desks import Replies


@command("client-bot add")
async def add(
    project: str,
    replies: Annotated[Replies | None, typer.Option(help="Which replies go unasked. A new bot holds all.")] = None,
) -> None:
    """Connect a bot, or give it a new token. The token is read from stdin or a hidden prompt."""
    from agents.execution import payers
    from agents.support import bots, editing
    from storage.config.sealing import seal
    from storage.config.secrets import Secrets
    from storage.projects import projects
    from storage.support import desks

    async with app_context() as opened:
        project_id, settings = (await projects.get(opened.db, project)).id, opened.config.now
        token = read_token("Bot token")
        from bot.chat.token import owner_token
        from bot.clients.offers import identify

        bot_id, username = await identify(settings, token)
        own = owner_token(settings, Secrets(opened.home)) or ""
        bots.refuse_owner_bot(bot_id, [bot_id] if own.startswith(f"{bot_id}:") else [])
        sealed = seal(opened.home, token)
        async with opened.db.transaction() as tx:
            await bots.add_bot(tx, LOCAL, project_id, bot_id, username, sealed)
            if replies:
                await editing.edit_desk(tx, LOCAL, project_id, editing.Edit(field="replies", text=replies))
            mode = (await desks.get(tx, project_id)).replies
        unpaid = await payers.lacks_guest_key(opened)
    say(f"Clients of {project_id} can write to https://t.me/{username} while Kin runs. Replies: {mode}.")
    say(f"Next, teach it the product from the README: kin client-bot learn {project_id}")
    if unpaid:
        say(str(payers.TERMS))


@command("support")
async def support(
    project: str,
    text: Annotated[str, typer.Argument(help="What the client wrote.")],
    client: Annotated[int | None, typer.Option(min=1, max=2**53, help="Continue with this client.")] = None,
    as_json: AsJson = False,
) -> None:
    """Turn a client's message into questions to ask, a ticket and a reply to copy."""
    from bot.cli.support_runs import advise

    async with app_context() as opened:
        await to_the_end(advise(opened, project, text, client, as_json=as_json))
