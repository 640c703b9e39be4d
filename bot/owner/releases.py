"""Deploys, autonomy and previews, in the chat."""

from agents.office import Office
from bot.parts import Part


def releases_part(office: Office) -> Part:
    return Part()
