"""Telling a person that a secret was struck out of what they wrote. Nobody's text is altered in silence."""

from collections.abc import Mapping

from pydantic import BaseModel

from storage.config.home import Home
from storage.config.secrets import Secrets, redact
from storage.config.typed_secrets import take_secrets
from storage.phrases import phrase

STRUCK = phrase("The text held a key or a password. Kin puts [secret] in its place, and no model sees it.")

_PROSE = frozenset({"brief", "title", "text", "body", "comment", "question"})
"""The parameters that hold a person's words. A secret in any other, such as a token, is meant to be there."""


def struck(home: Home, text: str) -> str:
    """The text without anything that looks like a key or a password."""
    return redact(take_secrets(text)[0], Secrets(home).values())


def holds_secret(values: Mapping[str, object]) -> bool:
    """Whether an operation's input has prose that Kin will redact."""
    return any(
        holds_secret(dict(value))
        if isinstance(value, BaseModel)
        else name in _PROSE and isinstance(value, str) and redact(value) != value
        for name, value in values.items()
    )
