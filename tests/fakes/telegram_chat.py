"""A person's chat with a bot: what they do, and what they see."""

import copy
import time
from dataclasses import dataclass, field

from tests.waiting import until


@dataclass(eq=False)
class Message:
    """It changes in place when it is edited. Times are time.monotonic()."""

    id: int
    from_bot: bool
    text: str = ""
    entities: list = field(default_factory=list)
    markup: dict | None = None
    document_name: str | None = None
    document: bytes | None = None
    photo: bytes | None = None
    silent: bool = False
    thread: int | None = None
    previews: bool = False
    edits: int = 0
    deleted: bool = False
    sent_at: float = field(default_factory=time.monotonic)
    edited_at: float | None = None
    date: int = field(default_factory=lambda: int(time.time()))
    extra: dict = field(default_factory=dict)
    past_buttons: list = field(default_factory=list)

    @property
    def keyboard(self):
        return (self.markup or {}).get("inline_keyboard", [])

    @property
    def buttons(self):
        return [button["text"] for row in self.keyboard for button in row]

    @property
    def asks_reply(self):
        return bool((self.markup or {}).get("force_reply"))

    def styled(self, kind):
        """The stretches of text that have entities of this type."""
        data = self.text.encode("utf-16-le")
        spans = [(each["offset"], each["length"]) for each in self.entities if each["type"] == kind]
        return [data[start * 2 : (start + length) * 2].decode("utf-16-le") for start, length in spans]

    def saved(self):
        """A copy that later edits leave alone, like a screen that has not caught up."""
        return copy.deepcopy(self)

    def __str__(self):
        attached = [f"<{self.document_name}>"] if self.document_name else ["<photo>"] if self.photo else []
        others = [f"<{kind}>" for kind in ("voice", "sticker", "forward_origin") if kind in self.extra]
        rows = [" ".join(f"[{button['text']}]" for button in row) for row in self.keyboard]
        notes = {f"topic {self.thread}": self.thread, "silent": self.silent, "deleted": self.deleted}
        notes[f"edited {self.edits}×"] = self.edits
        head = ", ".join([f"#{self.id} {'bot' if self.from_bot else 'person'}", *filter(notes.get, notes)])
        return "\n    ".join([f"{head}:", *attached, *others, *self.text.splitlines(), *rows])


class Chat:
    def __init__(self, bot, user_id, name, language):
        self.bot = bot
        self.id = user_id
        self.user = {"id": user_id, "is_bot": False, "first_name": name, "language_code": language}
        self.history = []  # Both sides, with deleted messages.
        self.reactions = {}  # By message id.
        self.drafts = []
        self.actions = []
        self.topics = {}  # Names by thread id.
        self.menu_button = None
        self.blocked = False

    @property
    def messages(self):
        return [message for message in self.history if message.from_bot and not message.deleted]

    @property
    def deleted(self):
        return [message for message in self.history if message.deleted]

    def transcript(self):
        return "\n".join(map(str, self.history))

    def write(self, text, reply_to=None, thread=None, **extra):
        """`extra` goes into the raw message: entities, quote, media_group_id, sticker and the like."""
        if reply_to:
            extra["reply_to_message"] = self.raw(reply_to)
            thread = thread or reply_to.thread
        elif thread:
            start = {"message_id": thread, "forum_topic_created": {"name": self.topics.get(thread, "")}}
            extra["reply_to_message"] = start
        entities = extra.pop("entities", [])
        message = self.add(from_bot=False, text=text, thread=thread, entities=entities, extra=extra)
        self.bot.push({"message": self.raw(message)})
        return message

    def send_photo(self, content, caption="", album=None, size=None, **extra):
        small = self.bot.keep_file(b"thumbnail") | {"width": 90, "height": 60}
        large = self.bot.keep_file(content, size) | {"width": 1280, "height": 853}
        message = self.write(caption, photo=[small, large], **_album(album), **extra)
        message.photo = content
        return message

    def send_voice(self, content, seconds=3, caption="", size=None, **extra):
        voice = self.bot.keep_file(content, size) | {"duration": seconds, "mime_type": "audio/ogg"}
        return self.write(caption, voice=voice, **extra)

    def send_document(self, content, name="file.txt", caption="", mime="text/plain", album=None, size=None, **extra):
        """`size` claims a size, so that a test of a huge file needs no huge bytes."""
        document = self.bot.keep_file(content, size) | {"file_name": name, "mime_type": mime}
        message = self.write(caption, document=document, **_album(album), **extra)
        message.document_name, message.document = name, content
        return message

    def forward(self, text, from_name="Client", **extra):
        origin = {"type": "hidden_user", "sender_user_name": from_name, "date": int(time.time())}
        return self.write(text, forward_origin=origin, **extra)

    def edit(self, message, text):
        message.text, message.edits, message.edited_at = text, message.edits + 1, time.monotonic()
        self.bot.push({"edited_message": self.raw(message) | {"edit_date": int(time.time())}})

    def delete(self, message):
        message.deleted = True

    def create_bot(self, username):
        """Confirms Telegram's prompt to make a bot that this one manages."""
        made = self.bot.telegram.add_bot(username)
        self.bot.managed[made.id] = made
        self.bot.push({"managed_bot": {"user": self.user, "bot": made.user}})
        return made

    def press(self, message, label, by=None):
        """Taps without waiting and returns the query's id. A button that was edited away still works."""
        known = [button for row in message.keyboard for button in row] + message.past_buttons[::-1]
        matches = [each for each in known if each["text"] == label] or [each for each in known if label in each["text"]]
        assert matches, f"No button {label!r} on\n{message}"
        user = by.user if isinstance(by, Chat) else self.user | {"id": by or self.id}
        query = {"id": str(self.bot.serial()), "from": user, "chat_instance": str(self.id)}
        self.bot.taps[query["id"]] = None
        self.bot.push({"callback_query": query | {"message": self.raw(message), "data": matches[0]["callback_data"]}})
        return query["id"]

    async def tap(self, message, label, by=None, seconds=60):
        """Returns the bot's answer to the tap. `by` is another person's chat or user id."""
        query = self.press(message, label, by)
        await until(lambda: self.bot.taps[query] is not None, seconds, self._explain(f"an answer to {label!r}"))
        return self.bot.taps[query]

    async def sees(self, text=None, button=None, after=None, document=None, seconds=60):
        """The bot's newest message with this text, button and file name, later than the message `after`."""

        def fits(message):
            return (
                message.id > getattr(after, "id", after or 0)
                and (text is None or text in message.text)
                and (button is None or any(button in label for label in message.buttons))
                and (document is None or document in (message.document_name or ""))
            )

        wanted = self._explain(f"text={text!r} button={button!r} document={document!r}")
        return await until(lambda: next(filter(fits, reversed(self.messages)), None), seconds, wanted)

    def add(self, **fields):
        self.history.append(message := Message(id=self.bot.serial(), **fields))
        return message

    def find(self, message_id):
        return next((each for each in self.history if each.id == message_id and not each.deleted), None)

    def raw(self, message):
        raw = {
            "message_id": message.id,
            "date": message.date,
            "from": self.bot.user if message.from_bot else self.user,
            "chat": {"id": self.id, "type": "private", "first_name": self.user["first_name"]},
        }
        captioned = not message.extra.keys().isdisjoint({"photo", "document", "voice", "audio", "video"})
        if message.text:
            raw["caption" if captioned else "text"] = message.text
        if message.entities:
            raw["caption_entities" if captioned else "entities"] = message.entities
        if message.thread:
            raw |= {"message_thread_id": message.thread, "is_topic_message": True}
        if message.keyboard:
            raw["reply_markup"] = message.markup
        return raw | message.extra

    def _explain(self, wanted):
        return lambda: f"Waited for {wanted} in:\n{self.transcript()}"


def _album(album):
    return {"media_group_id": str(album)} if album else {}
