"""The dashboard, as a part of the daemon."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from agents.access import LINK_MINUTES
from agents.office import Office
from agents.quality import quality_department
from bot.dashboard.links import sign_in_link
from bot.dashboard.service import serve_dashboard
from bot.dashboard.site import Site
from bot.owner.desk import Command, Visit
from bot.parts import Chat, Part
from storage import web_chat
from storage.db import Tx
from storage.phrases import KinError, Phrase, phrase

if TYPE_CHECKING:
    from bot.telegram.line import Line


def dashboard_part(office: Office, chat: Callable[[], Chat]) -> Part:
    async def service(line: "Line") -> None:
        await serve_dashboard(Site(office, chat(), line.bot.token, line.hearing), office.config.now.dashboard_port)

    async def open_dashboard(tx: Tx, visit: Visit, arg: str) -> Phrase:
        if visit.address.channel == web_chat.CHANNEL:  # Or a token could make a session that outlives it.
            raise KinError("You are in the dashboard already. For another device, send /open in Telegram.")
        url = office.config.now.dashboard_url
        link = await sign_in_link(tx, visit.person, visit.person, url)
        said = phrase("This signs you in, once, within {minutes} minutes:\n{link}", minutes=LINK_MINUTES, link=link)
        if url:
            return said
        return phrase("{link}\nIt opens only on Kin's machine, until the setting dashboard_url is set.", link=said)

    return Part(
        departments=[quality_department(office.db, office.rosters)],
        services=[service],
        commands=[Command("open", phrase("Sign in to the dashboard"), open_dashboard)],
    )
