"""The backlog: writing a note down, finding it again, and making it a task."""

import re
from collections.abc import Iterable

from agents.runtime.reading import check_page, scope
from agents.runtime.rights import Right, require, seen
from agents.schedules.events import NoteChange, NoteChanged
from storage.auth.people import Person
from storage.config.secrets import redact
from storage.db import Reader, Tx
from storage.errors import KinError
from storage.projects import projects
from storage.runtime import outbox
from storage.runtime.events import publish
from storage.schedules import backlog
from storage.schedules.backlog import BacklogNote, NoteStatus, Search
from storage.tasks.tasks import Source

MAX_TEXT = 10_000
MAX_TAGS = 20
MAX_TAG = 40
# Not an issue's number, and not a colour such as #ff0000.
HASHTAG = re.compile(r"(?<!\S)#(?![0-9a-fA-F]{6}\b)([^\W\d][\w-]*)")


def tidy_tags(tags: Iterable[str]) -> tuple[str, ...]:
    words = ("-".join(tag.casefold().replace("#", " ").split()) for given in tags for tag in given.split(","))
    return tuple(dict.fromkeys(filter(None, words)))


async def add_note(
    tx: Tx,
    actor: Person,
    project_id: str | None,
    text: str,
    tags: Iterable[str] = (),
    material: str = "",
    source: Source = Source.TEAM,
) -> BacklogNote:
    """Hashtags in the text are tags too."""
    project_id = (await projects.get(tx, project_id)).id if project_id else None
    require(actor, Right.WORK, project_id)
    if not 0 < len(text := redact(text.strip())) <= MAX_TEXT:
        raise KinError("A note needs a text, of up to {most} characters.", most=MAX_TEXT)
    tags = tidy_tags([*tags, *HASHTAG.findall(text)])
    if len(tags) > MAX_TAGS or any(len(tag) > MAX_TAG for tag in tags):
        raise KinError("A note may have {most} tags, of up to {length} characters.", most=MAX_TAGS, length=MAX_TAG)
    note_id = await backlog.add(tx, project_id, text, tags, material, source, actor.id)
    return await publish_change(tx, actor, note_id, "added")


async def note_view(db: Reader, person: Person, note_id: int | str) -> BacklogNote:
    return await seen(person, backlog.get(db, note_id))


async def find_notes(
    db: Reader, person: Person, search: Search, *, limit: int = 50, offset: int = 0
) -> list[BacklogNote]:
    """Newest first. Hashtags among the words are tags."""
    tags = tidy_tags([*search.tags, *HASHTAG.findall(search.words)])
    search = search.model_copy(update={"tags": tags, "words": HASHTAG.sub("", search.words)})
    check_page(limit, offset)
    return await backlog.found(db, await scope(db, person, search.project_id), search, limit, offset)


async def publish_change(tx: Tx, actor: Person, note_id: int, change: NoteChange) -> BacklogNote:
    note = await backlog.get(tx, note_id)
    task_id = note.task_id if note.status is NoteStatus.PLANNED else None
    await publish(
        tx, NoteChanged(change=change, project_id=note.project_id, task_id=task_id, person_id=actor.id, note_id=note.id)
    )
    await outbox.redraw(tx, note.slot)
    return note
