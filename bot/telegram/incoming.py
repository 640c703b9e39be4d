"""Parses a raw update into a message or a button tap. Only the fields Kin uses are read, so new ones do no harm."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from loguru import logger
from pydantic import Field, ValidationError

from bot.telegram.flattening import TextLink, expanded, flattened, lost_marks
from storage.config.secrets import redact
from storage.config.typed_secrets import take_secrets
from storage.record import Record

MediaKind = Literal["photo", "voice", "audio", "video_note", "document"]

_MESSAGES = ("message", "edited_message")
_REDACTED = "kin_struck"
_SEALED = "kin_sealed"
_GARBLED = "kin_garbled"
_ORIGINAL = "kin_original"
_FILES: tuple[MediaKind, ...] = ("voice", "audio", "video_note", "document")
# An animation also comes as a document, and a venue as a location.
_UNREADABLE = (
    "sticker", "animation", "video", "poll", "venue", "location", "contact", "dice", "game", "story",
    "checklist", "paid_media", "invoice", "giveaway",
)  # fmt: skip


@dataclass(frozen=True)
class Sender:
    id: int
    name: str
    language: str | None = None
    is_bot: bool = False


@dataclass(frozen=True)
class Media:
    """An attached file. The sender chose `name`, so never use it as a path. An unknown size or length is 0."""

    kind: MediaKind
    file_id: str
    name: str | None = None
    size: int = 0
    seconds: int = 0


@dataclass(frozen=True)
class Written:
    """A new or edited message. `date` is the Unix time at which it was sent or edited."""

    sender: Sender
    chat: int
    private: bool
    thread: int | None
    message_id: int
    date: int
    text: str
    edited: bool = False
    album: str | None = None
    forwarded_from: str | None = None
    reply_to: int | None = None
    quote: str = ""
    media: Media | None = None
    unreadable: str | None = None
    had_secret: bool = False
    sealed: Mapping[str, str] = field(default_factory=dict)
    """The secrets that the sender typed, encrypted, by name."""
    garbled: bool = False
    """Telegram took part of such a secret for formatting, so none is kept."""
    original: str | None = None
    """The text as it was typed, encrypted, if a secret was struck out of it."""


@dataclass(frozen=True)
class Tapped:
    sender: Sender
    chat: int
    thread: int | None
    query_id: str
    verb: str
    arg: str


@dataclass(frozen=True)
class Other:
    """Any other update. `kind` is Telegram's name for it, `service` or `malformed`. `raw` is the whole update."""

    kind: str
    raw: dict[str, Any]


class _Party(Record):
    """A user or a chat."""

    id: int
    type: str = ""
    title: str = ""
    first_name: str = ""
    last_name: str = ""
    language_code: str | None = None
    is_bot: bool = False

    @property
    def name(self) -> str:
        return self.title or f"{self.first_name} {self.last_name}".strip()

    def as_sender(self) -> Sender:
        return Sender(self.id, self.name, self.language_code, self.is_bot)


class _Origin(Record):
    sender_user: _Party | None = None
    sender_chat: _Party | None = None
    chat: _Party | None = None
    sender_user_name: str = ""

    @property
    def name(self) -> str:
        """Who wrote the forwarded message. Never empty, so that a forward is never taken for the sender's own words."""
        party = self.sender_user or self.sender_chat or self.chat
        return (party.name if party else self.sender_user_name) or "?"


class _File(Record):
    file_id: str
    file_name: str | None = None
    file_size: int = 0
    duration: int = 0
    width: int = 0


class _Words(Record):
    message_id: int | None = None
    text: str = ""
    caption: str = ""
    entities: tuple[TextLink, ...] = ()
    caption_entities: tuple[TextLink, ...] = ()
    rich_message: Any = None
    forum_topic_created: Any = None

    @property
    def words(self) -> str:
        written = expanded(self.text, self.entities) or expanded(self.caption, self.caption_entities)
        return written or flattened(self.rich_message)


class _Place(Record):
    chat: _Party
    message_id: int
    message_thread_id: int | None = None
    is_topic_message: bool = False

    @property
    def thread(self) -> int | None:
        return self.message_thread_id if self.is_topic_message else None


class _Message(_Place):
    sender: _Party = Field(alias="from")
    date: int = 0
    edit_date: int = 0
    media_group_id: str | None = None
    forward_origin: _Origin | None = None
    reply_to_message: _Words | None = None
    quote: _Words | None = None
    photo: tuple[_File, ...] = ()


class _Tap(Record):
    id: str
    sender: _Party = Field(alias="from")
    message: _Place
    data: str = ""


def parse(raw: dict[str, Any]) -> Written | Tapped | Other:
    """Never raises: an update that cannot be read comes back as `Other`."""
    kind = next((key for key in raw if key != "update_id"), "malformed")
    try:
        if kind == "callback_query":
            return _tapped(_Tap.model_validate(raw[kind]))
        if kind in _MESSAGES:
            return _written(raw[kind], edited=kind != "message") or Other("service", raw)
    except (ValidationError, RecursionError, UnicodeError):
        logger.warning("Update {} is malformed", raw.get("update_id"))
        return Other("malformed", raw)
    return Other(kind, raw)


def without_secrets(raw: dict[str, Any], known: Sequence[str]) -> dict[str, Any]:
    """The update with keys and tokens redacted, so that it can be stored."""
    return _cleaned(raw, lambda text: redact(text, known))


def with_secrets_sealed(raw: dict[str, Any], seal: Callable[[str], str]) -> dict[str, Any]:
    """The update with the value of each `NAME=value` struck out. Those that the sender typed go with it, encrypted."""
    update, clean = parse(raw), _cleaned(raw, lambda text: take_secrets(text)[0])
    if not isinstance(update, Written) or update.forwarded_from or not (found := take_secrets(update.text)[1]):
        return clean
    kind = next(one for one in _MESSAGES if one in raw)
    typed = _Words.model_validate(raw[kind])
    words, marks = typed.text or typed.caption, typed.entities or typed.caption_entities
    if any(lost_marks(words, marks, value) for value in found.values()):
        return clean | {kind: clean[kind] | {_GARBLED: True}}
    return clean | {kind: clean[kind] | {_SEALED: {name: seal(value) for name, value in found.items()}}}


def with_original(clean: dict[str, Any], raw: dict[str, Any], seal: Callable[[str], str]) -> dict[str, Any]:
    """The redacted update `clean`, with the text of `raw` encrypted beside it, in case it is meant for a client."""
    typed, left = parse(raw), parse(clean)
    if not (isinstance(typed, Written) and isinstance(left, Written)) or typed.text == left.text:
        return clean
    if typed.edited or typed.forwarded_from or typed.media:
        return clean
    return clean | {"message": clean["message"] | {_ORIGINAL: seal(typed.text)}}


def _cleaned(raw: dict[str, Any], strike: Callable[[str], str]) -> dict[str, Any]:
    for kind in _MESSAGES:
        if kind in raw and (clean := _redacted(raw[kind], strike)) != raw[kind]:
            own = any(clean.get(name) != raw[kind].get(name) for name in ("text", "caption", "rich_message"))
            return raw | {kind: clean | ({_REDACTED: True} if own else {})}
    return raw


def _redacted(value: Any, strike: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return strike(value)
    if isinstance(value, list):
        return [_redacted(item, strike) for item in value]
    if not isinstance(value, dict):
        return value
    clean = {name: item if name == _SEALED else _redacted(item, strike) for name, item in value.items()}
    for words, marks in (("text", "entities"), ("caption", "caption_entities")):
        if marks in clean and clean.get(words) != value.get(words):  # The offsets no longer hold.
            clean[words] = strike(expanded(value[words], map(TextLink.model_validate, clean.pop(marks))))
    return clean


def _tapped(tap: _Tap) -> Tapped:
    verb, _, arg = tap.data.partition(":")
    place = tap.message
    return Tapped(tap.sender.as_sender(), place.chat.id, place.thread, tap.id, verb, arg)


def _written(raw: dict[str, Any], *, edited: bool) -> Written | None:
    message, words = _Message.model_validate(raw), _Words.model_validate(raw).words
    unreadable = next((kind for kind in _UNREADABLE if kind in raw), None)
    media = None if unreadable else _media(message, raw)
    if not (words or media or unreadable):
        if "rich_message" not in raw:
            return None
        unreadable = "rich_message"
    replied = message.reply_to_message
    if replied and replied.forum_topic_created is not None:  # Every message in a topic "replies" to its start.
        replied = None
    quoted = message.quote or replied
    return Written(
        sender=message.sender.as_sender(),
        chat=message.chat.id,
        private=message.chat.type == "private",
        thread=message.thread,
        message_id=message.message_id,
        date=message.edit_date or message.date,
        text=words,
        edited=edited,
        album=message.media_group_id,
        forwarded_from=message.forward_origin.name if message.forward_origin else None,
        reply_to=replied.message_id if replied else None,
        quote=quoted.words if quoted else "",
        media=media,
        unreadable=unreadable,
        had_secret=_REDACTED in raw,
        sealed=raw.get(_SEALED, {}),
        garbled=_GARBLED in raw,
        original=raw.get(_ORIGINAL),
    )


def _media(message: _Message, raw: dict[str, Any]) -> Media | None:
    if message.photo:
        largest = max(message.photo, key=lambda size: size.width)
        return Media("photo", largest.file_id, size=largest.file_size)
    for kind in _FILES:
        if kind in raw:
            file = _File.model_validate(raw[kind])
            return Media(kind, file.file_id, file.file_name, file.file_size, file.duration)
    return None
