"""Checking with Telegram each bot that was handed over in the chat."""

from agents.addresses import chat_of
from agents.office import Office
from agents.rights import Right, require
from agents.support import bots
from bot.telegram.library import methods
from bot.telegram.line import Line, line_for
from storage import desks, outbox, people
from storage.desks import Offer
from storage.phrases import KinError, Phrase, phrase
from storage.sealing import seal, unseal
from storage.settings import Settings


async def identify(settings: Settings, token: str) -> tuple[int, str]:
    """The id and username of the bot, if Telegram accepts its token."""
    async with line_for(settings, token) as line:
        return line.bot_id, (await line.identify()).username or str(line.bot_id)


async def check_offers(office: Office, owner_line: Line) -> None:
    for offer in await desks.unchecked_offers(office.db):
        if offer.message_id:
            deleted = await owner_line.delete(offer.person_id, offer.message_id)
            gone = phrase("That message held a bot token, so I deleted it and read nothing else in it.")
            await _tell(office, offer, gone if deleted else phrase("That message holds a bot token. Delete it."))
        try:
            await _check(office, owner_line, offer)
        except KinError as error:
            async with office.db.transaction() as tx:
                await desks.take_offer(tx, offer.id)
            await _tell(office, offer, error.phrase)


async def _check(office: Office, owner_line: Line, offer: Offer) -> None:
    person = await people.get(office.db, offer.person_id)
    if person is None:
        raise KinError("Whoever sent that bot is no longer on the team.")
    require(person, Right.OWN)
    if offer.sealed:
        token = unseal(office.home, offer.sealed)
    else:
        token = await owner_line.call(methods.GetManagedBotToken(user_id=offer.bot_id))
    _, username = await identify(office.config.now, token)
    sealed = seal(office.home, token)
    async with office.db.transaction() as tx:
        await bots.place(tx, offer, username, sealed)


async def _tell(office: Office, offer: Offer, news: Phrase) -> None:
    async with office.db.transaction() as tx:
        await outbox.notify(tx, await chat_of(tx, offer.person_id), news)
