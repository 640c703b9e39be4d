"""Forges and Obsidian, in the chat."""

from agents.office import Office
from bot.parts import Part


def sync_part(office: Office) -> Part:
    return Part()
