"""The dashboard, as a part of the daemon."""

from collections.abc import Callable

from agents.office import Office
from bot.parts import Chat, Part


def dashboard_part(office: Office, chat: Callable[[], Chat]) -> Part:
    return Part()
