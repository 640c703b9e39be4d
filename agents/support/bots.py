"""Adding a project's client bot."""

from agents.runtime.approvals import ask
from agents.runtime.rights import Right, require
from agents.support import connections
from agents.support.events import ClientBotAdded
from storage.auth import people
from storage.auth.people import Person
from storage.db import Tx, state
from storage.errors import KinError
from storage.phrases import phrase
from storage.projects import projects
from storage.runtime import outbox
from storage.runtime.approvals import Approval, Choice, Proposal
from storage.runtime.events import publish
from storage.support import channels, desks
from storage.support.channels import Channel, Medium
from storage.support.desks import OFFER, Offer

OWNER_BOT = "support.owner_bot"
CANCEL = Choice(key="cancel", label=phrase("Cancel"))


async def note_owner_bot(tx: Tx, bot_id: int) -> None:
    """Stores the id of the owner's bot, so that a command run without the daemon's environment still knows it."""
    await state.put(tx, OWNER_BOT, [bot_id])


async def add_bot(tx: Tx, actor: Person, project_id: str, bot_id: int, username: str, sealed: str) -> None:
    """`sealed` is a token that Telegram accepted. Adding a project's own bot again replaces its token."""
    require(actor, Right.OWN)
    project = await projects.get(tx, project_id)
    await _require_free(tx, bot_id, project.id)
    await connections.connect(
        tx,
        Channel(project_id=project.id, medium=Medium.TELEGRAM, sealed=sealed, account=str(bot_id), name=f"@{username}"),
    )
    await publish(tx, ClientBotAdded(project_id=project.id, person_id=actor.id, username=username))


async def place(tx: Tx, offer: Offer, username: str, sealed: str) -> None:
    """Connects a bot that was handed over in the chat, or asks which project it is for."""
    known = await channels.with_account(tx, Medium.TELEGRAM, offer.bot_id)
    await desks.check_offer(tx, offer.id, username, sealed)
    if project_id := offer.project_id or (known.project_id if known else None):
        return await _connect(tx, offer.id, project_id)
    await _require_free(tx, offer.bot_id, None)
    served = {bot.project_id for bot in await channels.every(tx) if bot.medium is Medium.TELEGRAM}
    free = [project.id for project in await projects.active(tx) if project.id not in served]
    if not free:
        raise KinError("No project is without a client bot, so @{bot} was not added.", bot=username)
    choices = (*(Choice(key=f"@{one}", label=phrase("For {project}", project=one)) for one in free[:50]), CANCEL)
    prompt = phrase("Which project's clients should @{bot} serve?", bot=username)
    await ask(tx, Proposal(kind=OFFER, prompt=prompt, choices=choices, data={"offer": offer.id}, owner_only=True))
    return None


async def carry_out(tx: Tx, approval: Approval) -> None:
    if approval.choice == CANCEL.key:
        await desks.take_offer(tx, approval.data["offer"])
    else:
        await _connect(tx, approval.data["offer"], (approval.choice or "").removeprefix("@"))


async def _connect(tx: Tx, offer_id: int, project_id: str) -> None:
    offer = await desks.take_offer(tx, offer_id)
    if offer and offer.username and offer.sealed and (actor := await people.get(tx, offer.person_id)):
        await add_bot(tx, actor, project_id, offer.bot_id, offer.username, offer.sealed)
        await outbox.post(tx, outbox.OWNER, "channel_connected", project=project_id, medium=Medium.TELEGRAM)


def refuse_owner_bot(bot_id: int, owner_bots: list[int]) -> None:
    if bot_id in owner_bots:
        raise KinError("That is the token of Kin's own bot. Clients need another: send /newbot to @BotFather.")


async def _require_free(tx: Tx, bot_id: int, project_id: str | None) -> None:
    refuse_owner_bot(bot_id, await state.get(tx, OWNER_BOT) or [])
    if (other := await channels.with_account(tx, Medium.TELEGRAM, bot_id)) and other.project_id != project_id:
        raise KinError(
            "{bot} already serves {project}. Each project needs a bot of its own.",
            bot=other.name,
            project=other.project_id,
        )
