"""Keeping clients' words and contact details out of commits, issues and pull requests."""

import re

from storage.config.secrets import redact
from storage.tasks.tasks import Source, Task

JOINER = "\u2060"  # Invisible, and enough to keep a forge from seeing a mention.

_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,8}\.[^\W\d]{2,24}")
_PHONE = re.compile(r"(?<![\w.-])(?!\d{4}-\d\d-\d\d)[+(]{0,2}\d(?:[ ()-]{0,2}\d){8,14}(?!\w)")
_MENTION = re.compile(r"@(?=\w)")
_COMMAND = re.compile(
    r"\b(clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|reopen(?:s|ed)?)\b[:\s]*"
    r"(?=[(\[]?(?:(?:[\w.-]+/[\w.-]+)?[#!]\d|GH-\d|https?://))",
    re.IGNORECASE,
)


def is_private(task: Task) -> bool:
    """Whether the task may hold a client's words or logs. Summaries can repeat them, so none is published."""
    return task.source is Source.CLIENT or task.owner_only or bool(task.material) or bool(task.reverts)


def title(task: Task) -> str:
    if task.reverts:
        return f"Revert {task.reverts}"
    return "Address a privately reported matter" if is_private(task) else inert(task.title)


def inert(text: str) -> str:
    """The text without contact details and secrets, and unable to mention anyone or close an issue."""
    text = _PHONE.sub("[number]", _EMAIL.sub("[email]", redact(text)))
    return _MENTION.sub(f"@{JOINER}", _COMMAND.sub(r"\1 issue ", text))


def commit_message(task: Task, message: str, *, published: bool) -> str:
    """Leaves out a client's words even in a local merge, since the owner will push it some day."""
    if task.source is Source.CLIENT or (published and is_private(task)):
        return f"{title(task)} ({task.id})"
    return inert(message) if published else message


def repeated_contacts(task: Task, diff: str) -> list[str]:
    """The email addresses and phone numbers from a client's report that the change would add to the code."""
    if not is_private(task):
        return []
    told = _contacts("\n".join((task.title, task.brief, task.original, task.material)))
    added = _contacts("\n".join(line[1:] for line in diff.split("\n") if line.startswith("+")))
    return sorted(written for key, written in added.items() if key in told)


def _contacts(text: str) -> dict[str, str]:
    """The text's email addresses and phone numbers, keyed by a form that ignores case, spacing and the country code."""
    emails = {found.lower(): found for found in _EMAIL.findall(text)}
    return emails | {re.sub(r"\D", "", found)[-9:]: found for found in _PHONE.findall(text)}
