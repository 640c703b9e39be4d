"""Keeping tasks and transcripts searchable by following the event log, and quoting what a search found."""

import asyncio
from functools import partial

from agents.departments import Department
from agents.workers import keep_up
from storage import events, search, state, steps, tasks
from storage.db import Database, Reader
from storage.events import Event
from storage.fulltext import index_text, query_terms
from storage.search import Passage

CURSOR = "search.followed"
KINDS = ("task.opened", "task.steered", "step.done", "run.said", "run.acted")
BATCH = 500
GATHER_SECONDS = 0.5
WORDS_BEFORE, WORDS_AFTER = 5, 14
WORDS_READ = 3000


def search_department(db: Database) -> Department:
    return Department(workers=(partial(keep_up, db, ["events"], partial(_turn, db)),))


async def _turn(db: Database) -> None:
    await catch_up(db)
    await asyncio.sleep(GATHER_SECONDS)  # Busy agents then cost one write between them, not one for each move.


async def catch_up(db: Database) -> None:
    """A batch and the cursor commit together, so a crash neither skips nor repeats anything."""
    followed, newest = int(await state.get(db, CURSOR) or 0), await events.last_id(db)
    for after in range(followed, newest, BATCH):
        through = min(after + BATCH, newest)
        passages = [await _passage(db, event) for event in await search.events_between(db, after, through, KINDS)]
        if passages or through - after == BATCH:
            stemmed = await asyncio.to_thread(_stemmed, passages)
            async with db.transaction() as tx:
                await search.add(tx, stemmed)
                await state.put(tx, CURSOR, through)


async def excerpt(db: Reader, event_id: int, query: str) -> str:
    """The words around the first match in a passage. Empty when only its title matched."""
    found = await search.events_between(db, event_id - 1, event_id, KINDS)
    return await asyncio.to_thread(_around_match, (await _passage(db, found[0])).body, query) if found else ""


def _around_match(body: str, query: str) -> str:
    words, terms = body.split()[:WORDS_READ], tuple(query_terms(query))
    for place, word in enumerate(words):
        if any(stem.startswith(terms) for stem in index_text(word).split()):
            start, end = max(place - WORDS_BEFORE, 0), place + WORDS_AFTER
            return "…" * (start > 0) + " ".join(words[start:end]) + "…" * (end < len(words))
    return ""


async def _passage(db: Reader, event: Event) -> Passage:
    data, title = event.data, ""
    parts = [data.get(name) for name in ("text", "tool", "target")]
    if event.kind == "task.opened" and (task := await tasks.find(db, event.task_id or "")):
        title, parts = f"{task.id} {task.title}", [task.brief, task.original, task.material]
    elif event.kind == "step.done" and (report := (await steps.get(db, data["step_id"])).report):
        parts = [report.summary, *(f"{finding.title} {finding.detail}" for finding in report.findings)]
    return Passage(
        event_id=event.id,
        task_id=event.task_id or "",
        title=title,
        body="\n".join(dict.fromkeys(filter(None, parts))),
        transcript=event.run_id is not None,
    )


def _stemmed(passages: list[Passage]) -> list[Passage]:
    return [
        one.model_copy(update={"title": index_text(one.title), "body": index_text(one.body)})
        for one in passages
        if one.title or one.body
    ]
