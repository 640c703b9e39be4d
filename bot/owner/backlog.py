"""The backlog in the chat."""

from functools import partial

from agents.backlog import add_note, archive_note, note_to_task, note_view
from bot.owner.arguments import first_word, project_and_rest
from bot.owner.desk import Command, Handler, Visit
from storage import outbox
from storage.backlog import Search, Stage
from storage.db import Tx
from storage.phrases import KinError, Phrase, phrase


def backlog_commands() -> list[Command]:
    return [
        Command("note", phrase("Keep an idea: /note shop dark mode #ui"), _note),
        Command("backlog", phrase("Find notes: /backlog shop #ui dark"), _backlog),
    ]


def backlog_taps() -> dict[str, Handler]:
    return {
        "note_show": _show,
        "note_task": _to_task,
        "note_archive": partial(_archive, archived=True),
        "note_restore": partial(_archive, archived=False),
    }


async def _note(tx: Tx, visit: Visit, arg: str) -> None:
    project_id, text = await project_and_rest(tx, visit.person, arg, or_only=True)
    if not text:
        raise KinError("Say what to note: /note shop dark mode #ui")
    await _show(tx, visit, str((await add_note(tx, visit.person, project_id, text)).id))


async def _backlog(tx: Tx, visit: Visit, arg: str) -> None:
    project_id, words = await project_and_rest(tx, visit.person, arg)
    first, rest = first_word(words)
    status = {Stage.ARCHIVED.value: Stage.ARCHIVED, Stage.DONE.value: Stage.DONE}.get(first.lower())
    search = Search(project_id=project_id, words=rest if status else words, status=status)
    await outbox.post(tx, visit.address, "backlog", page=0, search=search)


async def _show(tx: Tx, visit: Visit, arg: str) -> None:
    note = await note_view(tx, visit.person, arg)
    await outbox.post(tx, visit.address, "note", slot=note.slot, ring=False, note_id=note.id)


async def _to_task(tx: Tx, visit: Visit, arg: str) -> Phrase:
    return phrase("Opened {task}", task=(await note_to_task(tx, visit.person, arg, visit.address)).id)


async def _archive(tx: Tx, visit: Visit, arg: str, *, archived: bool) -> None:
    await archive_note(tx, visit.person, arg, archived=archived)
