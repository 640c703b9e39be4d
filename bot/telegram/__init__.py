"""Talking to the Bot API, shared by every bot."""
