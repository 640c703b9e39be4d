"""Receiving a client's message, before any agent sees it: limits, keywords and the acknowledgement."""

import re
import time
from dataclasses import dataclass, replace

from agents.support import delivery, files, holding, leaks, lines, notices, outbound, ticketing, transcript
from agents.support.events import ClientWrote
from agents.support.files import Kept
from agents.support.languages import language_of
from storage.config.passwords import without_passwords
from storage.config.secrets import redact
from storage.db import Tx
from storage.durations import DAY, HOUR
from storage.phrases import Phrase, phrase, verbatim
from storage.runtime import outbox
from storage.runtime.events import publish
from storage.support import client_files, conversations, desks, shared_rows, tickets
from storage.support.channels import Channel
from storage.support.conversations import (
    Author,
    ClientDisposition,
    ClientMessage,
    Conversation,
    ConversationState,
    FileKind,
)
from storage.support.desks import Replies, SupportDesk
from storage.support.tickets import TicketStage

LONGEST_MESSAGE = 4096
LONGEST_MAIL = 20_000
LONGEST_QUOTE = 500
MOST_FILES = 10
CLIENT_A_MINUTE = 20
CLIENT_A_DAY = 300
AGENTS_A_CLIENT_A_DAY = 50
AGENTS_A_PROJECT_AN_HOUR = 600
BURST_SECONDS = 20
LONGEST_NAME = 40
TAKEN_OVER = phrase("You have taken over this conversation.")
_GREETING = re.compile(r"/(start|help)(@\w+)?(\s+[\w-]+)?")
_FOR_THE_AGENTS = (ClientDisposition.PENDING, ClientDisposition.SCREENED)


@dataclass(frozen=True)
class IncomingFile:
    """Something that came with a message. Without a `kind`, it is of a sort that Kin does not take."""

    name: str
    kind: FileKind | None = None
    file_id: str = ""
    size: int = 0
    seconds: int = 0


@dataclass(frozen=True)
class Incoming:
    peer: str
    name: str
    language: str | None
    text: str
    enclosures: tuple[IncomingFile, ...] = ()
    origin: str | None = None
    quote: str = ""
    edited: bool = False
    thread: str = ""
    """Starts a conversation of its own, unless it is empty or the message `continues` one."""
    continues: int | None = None
    subject: str = ""


async def receive(tx: Tx, channel: Channel, incoming: Incoming) -> None:
    if await conversations.is_blocked(tx, channel.id, incoming.peer):
        return
    now = time.time()
    today = await conversations.written_since(tx, channel.id, incoming.peer, now - DAY)
    if len(today) >= CLIENT_A_DAY or sum(at > now - 60 for at in today) >= CLIENT_A_MINUTE:
        last = await conversations.last_of_peer(tx, channel.id, incoming.peer)
        if last and last.warned_at < now - 60:
            await conversations.change(tx, last.id, warned_at=now)
            await outbound.tell(tx, last, lines.TOO_FAST, even_if_taken=True)
        return
    conversation = await _conversation(tx, channel, incoming)
    await delivery.resume(tx, conversation)
    text, quote = (redact(without_passwords(one)) for one in (incoming.text.strip(), incoming.quote))
    incoming = replace(incoming, text=text, quote=quote[:LONGEST_QUOTE])
    if incoming.edited and (earlier := await conversations.written_as(tx, conversation.id, incoming.origin or "")):
        if incoming.text in ("", earlier.text):
            return
        if earlier.fate in _FOR_THE_AGENTS:  # Nobody has acted on the old words, so only the new ones count.
            await conversations.change_message(tx, earlier.id, text=incoming.text, fate=ClientDisposition.PENDING)
            await _route(tx, conversation, len(today))
            return
        incoming = replace(incoming, enclosures=())
    await _sort(tx, conversation, incoming, len(today))


async def _sort(tx: Tx, conversation: Conversation, incoming: Incoming, today: int) -> None:
    desk = await desks.get(tx, conversation.project_id)
    enclosures, refusals = await _within_limits(tx, conversation, incoming.enclosures)
    incoming = replace(incoming, enclosures=enclosures)
    longest = LONGEST_MESSAGE if outbound.in_chat(conversation) else LONGEST_MAIL
    if conversation.standing is ConversationState.TAKEN:
        await _store(tx, conversation, incoming, ClientDisposition.DEFERRED)
        await holding.raise_matter(tx, conversation, TAKEN_OVER, "deferred")
    elif _GREETING.fullmatch(incoming.text) and not enclosures:
        await _store(tx, conversation, incoming, ClientDisposition.ANSWERED)
        await outbound.tell(tx, conversation, verbatim(desk.welcome) if desk.welcome else lines.WELCOME)
    elif len(incoming.text) > longest:
        await _store(tx, conversation, replace(incoming, text=incoming.text[:longest]), ClientDisposition.ANSWERED)
        await outbound.tell(tx, conversation, lines.TOO_LONG)
    elif not (incoming.text or any(one.kind for one in enclosures)):
        await _store(tx, conversation, incoming, ClientDisposition.ANSWERED)
        refusals = refusals or [lines.UNREADABLE]
    else:
        line = await _acknowledgement(tx, conversation, desk)
        await _store(tx, conversation, incoming, ClientDisposition.PENDING)
        if await _route(tx, conversation, today) and line:
            await outbound.tell(tx, conversation, line)
    for refusal in {one.template: one for one in refusals}.values():
        await outbound.tell(tx, conversation, refusal, even_if_taken=True)


async def hand_back(tx: Tx, conversation: Conversation) -> None:
    """Gives the agents what no person answered."""
    await holding.lapse_matter(tx, conversation, "deferred")
    await _route(tx, conversation, 0)


async def fetched(tx: Tx, message_id: int, kept: Kept | None) -> None:
    """Stores the file of a message, or tells the client that it could not be read."""
    if (message := await conversations.message(tx, message_id)) is None:
        return
    conversation = await conversations.get(tx, message.conversation_id)
    place = "picture" if kept and kept.kind is FileKind.PICTURE else "file"
    found = {place: kept.path, "file_kind": kept.kind, "file_text": kept.text} if kept else {}
    await conversations.change_message(tx, message.id, file_id=None, **found)
    unheard = message.file_kind is FileKind.VOICE and not (kept and kept.text)
    if kept is None or (unheard and conversation.standing is ConversationState.OPEN):
        await outbound.tell(tx, conversation, lines.UNHEARD if unheard else lines.UNREADABLE, even_if_taken=True)
        if not message.text and message.fate is ClientDisposition.PENDING:
            await conversations.settle(tx, [message], ClientDisposition.ANSWERED)
    if message.fate is ClientDisposition.PENDING:
        await _route(tx, conversation, 0)  # A transcript may hold a keyword.
    elif held := await shared_rows.pending_in(tx, conversation.slot):
        await notices.announce(tx, held[-1], repeats=True)
    await outbox.redraw(tx, conversation.slot)


async def still_broken(tx: Tx, channel: Channel, peer: str, ticket_id: int) -> None:
    """The button under a reply about a fix. It works once, and only for the client who got that reply."""
    conversation = await conversations.in_thread(tx, channel.id, peer)
    ticket = await tickets.find(tx, ticket_id)
    if not (conversation and ticket) or ticket.conversation_id != conversation.id:
        return
    if ticket.stage is TicketStage.ANSWERED and conversation.standing is not ConversationState.BLOCKED:
        await ticketing.reopen(tx, ticket, "")
        await outbound.tell(tx, conversation, lines.REOPENED)


async def _conversation(tx: Tx, channel: Channel, incoming: Incoming) -> Conversation:
    if incoming.continues:
        known = await conversations.find(tx, incoming.continues)
    else:
        known = await conversations.in_thread(tx, channel.id, incoming.peer, incoming.thread)
    language = language_of(incoming.text, incoming.language, known.language if known else None)
    if known is None:
        name = " ".join(re.findall(r"[\w'’-]+", incoming.name))[:LONGEST_NAME]  # So it cannot be a link or a command.
        place = {"medium": channel.medium, "channel": channel.id, "peer": incoming.peer, "thread": incoming.thread}
        return await conversations.add(tx, channel.project_id, name, language, subject=incoming.subject, **place)
    if language != known.language:
        await conversations.change(tx, known.id, language=language)
    return known.model_copy(update={"language": language})


async def _within_limits(
    tx: Tx, conversation: Conversation, enclosures: tuple[IncomingFile, ...]
) -> tuple[tuple[IncomingFile, ...], list[Phrase]]:
    """The enclosures, of which those that will not be fetched keep only their names, and what to tell the client."""
    room = await files.room_left(tx, conversation) if enclosures else 0
    taken, refusals = [], [lines.NO_MORE_FILES] if enclosures[MOST_FILES:] else []
    for one in enclosures[:MOST_FILES]:
        unreadable = one.kind is None or one.size > files.LARGEST
        if unreadable or one.seconds > files.LONGEST_SPEECH or one.size > room:
            refusals.append(
                lines.UNREADABLE if unreadable else lines.NO_MORE_FILES if one.size > room else lines.UNHEARD
            )
            one = IncomingFile(one.name)
        room -= one.size
        taken.append(one)
    return tuple(taken), refusals


async def _route(tx: Tx, conversation: Conversation, today: int) -> bool:
    """Leaves the unanswered messages to the agents and returns True, or hands those that need one to a person."""
    await conversations.settle(tx, await conversations.deferred(tx, conversation.id), ClientDisposition.PENDING)
    batch = [one for one in await conversations.pending(tx, conversation.id) if one.fate is ClientDisposition.PENDING]
    keywords = (await desks.get(tx, conversation.project_id)).keywords
    flagged = {one: word for one in batch if (word := leaks.keyword_in(transcript.own_words(one), keywords))}
    if flagged:
        await conversations.settle(tx, _with_their_files(batch, flagged), ClientDisposition.HANDED)
        await holding.hand_over(tx, conversation, phrase("They wrote “{keyword}”.", keyword=[*flagged.values()][-1]))
    elif batch and (why := await _over_the_rates(tx, conversation, today)):
        await conversations.settle(tx, batch, ClientDisposition.DEFERRED)
        await holding.hand_over(tx, conversation, why, "deferred")
    else:
        return True
    return False


def _with_their_files(batch: list[ClientMessage], flagged: dict[ClientMessage, str]) -> list[ClientMessage]:
    origins = {one.origin for one in flagged if one.origin}
    return [one for one in batch if one in flagged or one.origin in origins]


async def _over_the_rates(tx: Tx, conversation: Conversation, today: int) -> Phrase | None:
    if today >= AGENTS_A_CLIENT_A_DAY:
        return phrase("They wrote more than {most} messages in a day.", most=AGENTS_A_CLIENT_A_DAY)
    if await conversations.taken_on_since(tx, conversation.project_id, time.time() - HOUR) > AGENTS_A_PROJECT_AN_HOUR:
        return phrase("This desk got more than {most} messages in an hour.", most=AGENTS_A_PROJECT_AN_HOUR)
    return None


async def _acknowledgement(tx: Tx, conversation: Conversation, desk: SupportDesk) -> Phrase | None:
    """In a chat, receipt is confirmed at once, and a burst only once. Mail may be spam, so the guard sees it first."""
    if not outbound.in_chat(conversation):
        return None
    now = time.time()
    last = await conversations.messages(tx, conversation.id, 1, fates=(*_FOR_THE_AGENTS, ClientDisposition.PASSED))
    if not last or last[0].created_at < now - outbound.VISIT_SECONDS:
        return lines.RECEIVED
    if last[0].fate in _FOR_THE_AGENTS:
        return lines.ADDED if last[0].created_at < now - BURST_SECONDS else None
    return lines.ADDED if desk.replies is Replies.REVIEW else None


async def _store(tx: Tx, conversation: Conversation, incoming: Incoming, fate: ClientDisposition) -> None:
    """A row holds one file, so a message with several becomes several rows, of which the first has the words."""
    for number, one in enumerate(incoming.enclosures or (None,)):
        fields: dict[str, object] = {} if number else {"quote": incoming.quote, "edited": incoming.edited}
        if one:
            fields["file_name"] = files.harmless_name(one.name)
        if one and one.kind and fate is not ClientDisposition.ANSWERED:
            fields |= {"file_kind": one.kind, "file_id": one.file_id, "file_bytes": one.size}
            tx.written.add(client_files.arrived_in(conversation.channel or ""))
        words = "" if number else incoming.text[:LONGEST_MAIL]
        await conversations.say(tx, conversation, Author.CLIENT, words, fate, origin=incoming.origin, **fields)
    await publish(tx, ClientWrote(project_id=conversation.project_id, client=conversation.id))
