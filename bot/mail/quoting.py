"""Cutting the quoted history out of a reply."""

import re

from mailparser_reply import EmailReplyParser

QUOTED_HTML = (
    "//blockquote[@type='cite' or contains(@class, 'gmail_quote') or not(following::text()[normalize-space()])]"
)
SHORT_LINE = 8
_LANGUAGES = ("en", "de", "fr", "es", "it", "nl", "pl")
# The library knows no Russian.
_RUSSIAN_ATTRIBUTION = re.compile(r"^.{0,200}\d.{0,200}(?:пишет|писал\(а\)|писала?|@[\w.-]+>)\s?:[ ]*$", re.MULTILINE)
_RUSSIAN_HEADER = re.compile(r"^\*?От:.*\n\*?(?:Отправлено|Дата|Кому):", re.MULTILINE)
_WORD, _LINK = re.compile(r"\w+"), re.compile(r"(?:https?://|mailto:|cid:)\S*")
_OUTLOOK_HEADER = re.compile(r"^\*?(?:From|От|Von|De|Da|Van|Od) ?:.*(?:\n\*?\w[\w ]{0,20}:.*)+", re.MULTILINE)


def typed_into_history(text: str, known: str) -> str:
    """The lines of Outlook's history that are not in `known`. It lets people type there, and marks nothing."""
    said, history = _words(known), _OUTLOOK_HEADER.split(text)[1:]
    lines = (line for part in history for line in part.splitlines() if not line.startswith((">", "--")))
    new = (line for line in lines if _words(line).strip() and _words(line) not in said)
    unbroken = "".join(known.split())  # A long link may come back broken across lines.
    return "\n".join(line for line in new if len(line) < SHORT_LINE or "".join(line.split()) not in unbroken)


def _words(text: str) -> str:
    """Without the punctuation, line breaks and addresses of links, which a mail program changes."""
    return f" {' '.join(_WORD.findall(_LINK.sub(' ', text).casefold()))} "


def without_history(text: str) -> str:
    """What the sender wrote above, between or below the quoted lines."""
    text = _RUSSIAN_HEADER.split(text, maxsplit=1)[0]
    fragments, own = EmailReplyParser(languages=list(_LANGUAGES)).read(text).replies, []
    if fragments[1:] and not fragments[0].headers and not fragments[1].headers.startswith(">"):
        own += fragments.pop(0).full_body.splitlines()  # Above the history, a line with > is something they pasted.
    for fragment in fragments:
        lines = fragment.full_body.splitlines()
        if fragment.headers and not fragment.headers.startswith(">") and not any(one.startswith(">") for one in lines):
            break  # Outlook's way: all that follows its header is history, with nothing to mark it.
        own += [one for one in lines if not one.startswith(">")]
    return re.sub(r"\n{3,}", "\n\n", _RUSSIAN_ATTRIBUTION.sub("", "\n".join(own))).strip()
