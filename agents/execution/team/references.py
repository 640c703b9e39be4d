"""What a task is given of earlier work: documents from the library, and the ways of a project that it should follow."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from agents.runtime.rights import Right, may
from storage.auth import people
from storage.auth.people import LOCAL
from storage.config.home import Home
from storage.db import Reader
from storage.projects import projects
from storage.projects.projects import Project
from storage.tasks import documents, library, tasks
from storage.tasks.library import LibraryDocument
from storage.tasks.tasks import Task

LISTED = 20
MOST_MODELS = 2
_LIKE = r"\b(?:same|like|similar|match\w*|modell?ed|как|же|аналог\w*|подоб\w*|образц\w*)\b(?:[^\w.!?\n]+\w+){0,7}?\W+"


async def shelf(db: Reader, task: Task) -> list[LibraryDocument]:
    """The documents to list for the PM: those that match the task, and then the newest."""
    if task.project_id is None:
        return []
    within, for_owner = (task.project_id,), not task.for_teammate
    matching = await library.matching(db, within, f"{task.title}\n{task.brief}", LISTED // 2, for_owner=for_owner)
    found = dict.fromkeys([*matching, *await library.newest(db, within, LISTED, for_owner=for_owner)])
    return [one for one in found if not one.is_picture][:LISTED]


async def borrowed(db: Reader, task: Task, named: Iterable[int]) -> list[LibraryDocument]:
    """The documents of the tasks that this one waited for, and those of its project that the PM named."""
    earlier = [one for need in await tasks.needs(db, task.id) for one in (need, *await tasks.children(db, need.id))]
    found = [one for need in earlier if need.status is tasks.Status.DONE for one in await library.of_task(db, need.id)]
    found += [one for one in [await library.get(db, number) for number in named] if one.project_id == task.project_id]
    return [one for one in dict.fromkeys(found) if not (one.owner_only and task.for_teammate)]


def lend(home: Home, task_id: str, document: LibraryDocument) -> Path | None:
    """Copies it to where the task's agents may read it. None if its file is gone."""
    if not (source := documents.path(home, document)).exists():
        return None
    return Path(shutil.copyfile(source, home.task_files(task_id, "library") / f"{document.task_id}-{document.name}"))


async def models_for(db: Reader, task: Task) -> list[Project]:
    """The projects named as in "the same stack as the shop", if whoever asked may see them."""
    asker = await people.get(db, task.created_by) if task.created_by > 0 else LOCAL
    if asker is None or task.source.untrusted:
        return []
    said = f"{task.brief[:5000]}\n{task.original[:5000]}"
    others = [one for one in await projects.active(db) if one.id != task.project_id and may(asker, Right.READ, one.id)]
    named = [one for one in others if one.id in said.lower()]
    return [one for one in named if re.search(rf"{_LIKE}{re.escape(one.id)}\b", said, re.IGNORECASE)][:MOST_MODELS]
