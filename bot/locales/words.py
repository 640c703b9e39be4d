"""Translating fixed text. English is the source; each other language is a folder of gettext catalogues."""

import gettext
import io
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from storage.phrases import Phrase, phrase
from storage.tasks.wording import recognised

if TYPE_CHECKING:
    from babel.messages import Message

FOLDER = Path(__file__).parent
ROLE = "role: "
"""What the name of a role follows in a catalogue, since `security` or `legal` may be another text too."""
FIELD = "field: "
FIXED_FIELDS = ("do", "action", "priority", "standing")
"""The fields whose values are words of Kin's own."""


class Words:
    def __init__(self, translations: gettext.NullTranslations | None = None, language: str = "en") -> None:
        self._translations = translations or gettext.NullTranslations()
        self.language = language

    def say(self, text: Phrase) -> str:
        args = {name: self.say(value) if isinstance(value, Phrase) else value for name, value in text.args.items()}
        return self._translations.gettext(text.template).format_map(args)

    def t(self, template: str, /, **args: object) -> str:
        return self.say(phrase(template, **args))

    def shipped(self, text: str) -> str:
        """Translates text from a data file if Kin ships it. An owner's text is returned unchanged."""
        return text and self._translations.gettext(text)

    def own(self, text: str) -> str:
        """A task's title or brief, with the lines that Kin itself wrote translated."""
        lines = ((line, recognised(line)) for line in text.split("\n"))
        return "\n".join(self.say(known) if known else self.shipped(line) for line, known in lines)

    def field(self, name: str) -> str:
        """What a card calls an operation's parameter, or one of its fixed values."""
        return self._translations.gettext(FIELD + name).removeprefix(FIELD)

    def role(self, name: str) -> str:
        """What the people of this language call a role that Kin ships. Any other keeps its name."""
        return self._translations.gettext(ROLE + name).removeprefix(ROLE)

    def count(self, one: str, many: str, number: int, /) -> str:
        """The singular or plural form for `number`. Both templates take `{count}`."""
        return self._translations.ngettext(one, many, number).format(count=number)


def words_for(code: str | None) -> Words:
    """The translator for a Telegram language code, such as `ru` or `pt-br`. Without a catalogue it is English."""
    language = (code or "en").partition("-")[0].lower()
    translations = language != "en" and _compile(language)
    return Words(translations, language) if translations else Words()


def read_messages(language: str) -> "list[Message]":
    from babel.messages import pofile

    files = sorted((FOLDER / language).glob("*.po")) if language.isalpha() else []
    catalogues = (pofile.read_po(io.BytesIO(file.read_bytes()), locale=language) for file in files)
    return [message for catalogue in catalogues for message in catalogue if message.id]


@cache
def _compile(language: str) -> gettext.GNUTranslations | None:
    from babel.messages import Catalog, mofile

    if not (messages := read_messages(language)):
        return None
    whole = Catalog(locale=language, fuzzy=False)
    for message in messages:
        whole[message.id] = message
    compiled = io.BytesIO()
    mofile.write_mo(compiled, whole)
    return gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))
