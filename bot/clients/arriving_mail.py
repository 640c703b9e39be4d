"""Taking in a mailbox's new mail, each once. A From line proves nothing, so a conversation is a thread."""

import asyncio
import hashlib
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from loguru import logger

from agents.support import delivery, files, inbound
from agents.support.inbound import Incoming, IncomingFile
from bot.chat.notifications import tell_trouble
from bot.mail.imap import BATCH, Inbox, Listed
from bot.mail.isolated import read_isolated
from bot.mail.reading import Bounce, MailFile, MailHeader, read_bounce, read_header
from storage.config.home import Home
from storage.config.sealing import unseal
from storage.config.secrets import redact
from storage.db import Database, Tx
from storage.durations import DAY
from storage.errors import KinError
from storage.phrases import Phrase, phrase
from storage.support import channels, client_files, conversations, replies
from storage.support.channels import Channel
from storage.support.conversations import FileKind
from storage.support.mailboxes import MailCursor

LARGEST_MAIL = 25 * 2**20


def spool_of(home: Home, channel: Channel) -> Path:
    """Where attachments wait between the reading of their mail and their fetching."""
    return home.root / "clients" / f"spool-{hashlib.blake2b(channel.id.encode(), digest_size=6).hexdigest()}"


async def delete_unused_spools(db: Database, home: Home) -> None:
    """Those of removed mailboxes. The folders are listed first, so that a new mailbox's is never among them."""
    found = set((home.root / "clients").glob("spool-*"))
    for folder in found - {spool_of(home, one) for one in await channels.every(db)}:
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)


@dataclass(frozen=True)
class MailReader:
    db: Database
    home: Home
    channel: Channel

    async def catch_up(self, inbox: Inbox) -> None:
        """A mail's effects, its fingerprint and the cursor commit together."""
        if (stored := await channels.cursor(self.db, self.channel.id)) is None:
            return  # The mailbox has just been removed.
        cursor = MailCursor.model_validate(stored)
        validity, uids = await inbox.uids_after(cursor.uid, cursor.validity)
        for start in range(0, len(uids), BATCH):
            for listed in await inbox.describe(batch := uids[start : start + BATCH]):
                # An old mail also gets a new UID when someone moves it back to the inbox.
                is_old = listed.arrived_at < cursor.connected_at - DAY
                if not (is_old or await channels.has_read(self.db, self.channel.id, listed.fingerprint)):
                    await self._take(inbox, listed, cursor.model_copy(update={"validity": validity, "uid": listed.uid}))
            async with self.db.transaction() as tx:
                await channels.advance(
                    tx, self.channel.id, cursor.model_copy(update={"validity": validity, "uid": batch[-1]})
                )
        await self._clear_spool()

    async def _take(self, inbox: Inbox, listed: Listed, cursor: MailCursor) -> None:
        raw = await inbox.read(listed.uid, whole=listed.size <= LARGEST_MAIL)
        try:
            found = await self._understand(raw, listed) if raw else None
        except OSError as error:  # The mail stays in the box, and is read again.
            raise KinError("Cannot save the file: {cause}.", cause=error.strerror) from None
        except Exception:
            logger.exception("Mail {} of {} could not be read", listed.uid, self.channel.name)
            found = phrase(
                "Kin could not read a mail to {name}, or its sender. It is still in the inbox.", name=self.channel.name
            )
        async with self.db.transaction() as tx:
            if isinstance(found, Incoming):
                await inbound.receive(tx, self.channel, found)
            elif isinstance(found, Bounce):
                await self._bounced(tx, found)
            elif found:
                await tell_trouble(tx, found)
            await channels.advance(tx, self.channel.id, cursor, [listed.fingerprint])

    async def _understand(self, raw: bytes, listed: Listed) -> Incoming | Bounce | Phrase | None:
        """A phrase is what the owner is told of a mail that Kin does not take."""
        header = await asyncio.to_thread(read_header, raw, self.channel.account)
        if header.automatic:
            if header.is_report:
                return await asyncio.to_thread(read_bounce, raw)
            notice = phrase(
                "A mail to {name} came from a robot on someone's behalf, as from a contact form."
                " Kin answers no such mail, so look for it in the inbox.",
                name=self.channel.name,
            )
            return notice if header.on_behalf_of else None
        if header.sender is None:
            raise ValueError("Its From line does not hold one plain address")
        continues = await self._continued(header)
        incoming = Incoming(
            peer=header.sender,
            name=header.name or header.sender.partition("@")[0],
            language=None,
            text="",
            enclosures=(IncomingFile("mail"),),
            origin=header.message_id,
            thread=listed.fingerprint,
            continues=continues,
            subject=redact(header.subject),
        )
        fits = listed.size <= LARGEST_MAIL
        whole = (
            await read_isolated(raw, is_reply=bool(continues), known=await self._said_in(continues)) if fits else None
        )
        if whole is None:
            return incoming  # With nothing that Kin takes, so the client is told.
        text, attached = whole
        enclosures = await asyncio.to_thread(self._spool, listed, attached)
        return replace(incoming, text=text if continues else f"{header.subject}\n\n{text}", enclosures=enclosures)

    async def _continued(self, header: MailHeader) -> int | None:
        """Someone to whom a reply was forwarded knows its id too, and gets a conversation of their own."""
        answered = await replies.with_origin(self.db, self.channel.id, header.answers)
        client = await conversations.find(self.db, answered.conversation_id) if answered else None
        return client.id if client and client.peer == header.sender else None

    async def _said_in(self, conversation_id: int | None) -> str:
        """With any secret that a reply held, so that the quoted history does not bring it back as news."""
        said = await conversations.messages(self.db, conversation_id, -1) if conversation_id else []
        return "\n".join(unseal(self.home, one.sealed) if one.sealed else one.text for one in said)

    def _spool(self, listed: Listed, attached: list[MailFile]) -> tuple[IncomingFile, ...]:
        folder, enclosures = spool_of(self.home, self.channel), []
        for number, one in enumerate(attached):
            name, size = f"{listed.fingerprint}-{number}", len(one.content)
            if number < inbound.MOST_FILES and size <= files.LARGEST:
                folder.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(one.content)
            enclosures.append(IncomingFile(one.name, FileKind.VOICE if one.is_sound else FileKind.DOCUMENT, name, size))
        return tuple(enclosures)

    async def _clear_spool(self) -> None:
        if spooled := list(spool_of(self.home, self.channel).glob("*")):
            needed = {one.file_id for one in await client_files.unfetched(self.db, self.channel.id)}
            for path in spooled:
                if path.name not in needed:
                    path.unlink(missing_ok=True)

    async def _bounced(self, tx: Tx, bounce: Bounce) -> None:
        if message := await replies.with_origin(tx, self.channel.id, [bounce.message_id]):
            cause = phrase("The mail bounced. {cause}", cause=bounce.cause)
            await delivery.failed(tx, await conversations.get(tx, message.conversation_id), message, cause)
