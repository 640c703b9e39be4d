"""Clients' files: their disk quota, checking what a file really is, and deleting old ones."""

import asyncio
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from agents.runtime.clipping import clip
from agents.support.texts import decoded
from storage.config.secrets import redact
from storage.db import Database, Reader
from storage.durations import DAY
from storage.support import client_files, conversations
from storage.support.conversations import Conversation, FileKind

LARGEST = 10 * 2**20
CLIENT_A_DAY = 20 * 2**20
PROJECT_A_DAY = 100 * 2**20
MOST_PIXELS = 25_000_000
LONGEST_SPEECH = 300
EXCERPT = 4000
KEPT_DAYS = 30
_SUFFIXES = {"JPEG": ".jpg", "PNG": ".png", "WEBP": ".webp"}


@dataclass(frozen=True)
class Kept:
    kind: FileKind
    path: Path
    text: str = ""
    """A recording's transcript, or an excerpt of a text file."""


def harmless_name(name: str) -> str:
    """A stranger chose the name, so it keeps nothing that could leave a folder or act in a message."""
    return re.sub(r"[^\w.-]", "_", PurePosixPath(name).name)[-60:].lstrip(".") or "file"


async def room_left(db: Reader, conversation: Conversation) -> int:
    own, everyones = await client_files.bytes_since(db, conversation, time.time() - DAY)
    return min(CLIENT_A_DAY - own, PROJECT_A_DAY - everyones)


def admit(download: Path, secrets: Sequence[str] = ()) -> Kept | None:
    """Gives an image, a PDF or a text file the extension of its real format, and deletes any other file.

    It blocks, so call it in a thread.
    """
    if suffix := _image_suffix(download):
        return Kept(FileKind.PICTURE, download.replace(download.with_suffix(suffix)))
    content = download.read_bytes()
    if content.startswith(b"%PDF-"):
        return Kept(FileKind.DOCUMENT, download.replace(download.with_suffix(".pdf")))
    download.unlink()
    if not (text := decoded(content)):
        return None
    (path := download.with_suffix(".txt")).write_text(text := redact(text, secrets), "utf-8")
    return Kept(FileKind.DOCUMENT, path, clip(text, EXCERPT))


def _image_suffix(download: Path) -> str | None:
    from PIL import Image  # Slow to import.

    with (
        suppress(Exception),  # A damaged file can make Pillow raise anything, and would be fetched again for ever.
        Image.open(download, formats=list(_SUFFIXES)) as image,
    ):
        image.verify()
        if image.width * image.height <= MOST_PIXELS:
            return _SUFFIXES.get(image.format or "", ".jpg")
    return None


async def expire(db: Database) -> None:
    for message in await client_files.unneeded(db, time.time() - KEPT_DAYS * DAY):
        if message.attachment:
            await asyncio.to_thread(message.attachment.unlink, missing_ok=True)
        async with db.transaction() as tx:
            await conversations.change_message(tx, message.id, picture=None, file=None)
