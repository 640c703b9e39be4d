"""The full-text index of tasks and transcripts. A passage has the id of the event that brought it."""

from collections.abc import Iterable

from storage.db import Reader, Tx
from storage.events import Event
from storage.fulltext import match_query
from storage.record import Record

MOST_PASSAGES = 1000
_TASKS = "task_id IN (SELECT id FROM tasks WHERE project_id IN (SELECT value FROM json_each(?2)))"
# Each index's filter and order. A transcript's passage lasts as long as its event, whose id tells the task without
# a read of the passage. The plus keeps FTS5 from making one search for each id.
_INDEXES = {
    "task_index": (_TASKS, "bm25(task_index, 5, 1)"),
    "transcript_index": (f"+rowid IN (SELECT id FROM events WHERE {_TASKS})", "transcript_index.rowid DESC"),
}


class Passage(Record):
    event_id: int
    task_id: str
    title: str = ""
    body: str
    transcript: bool = False


async def events_between(db: Reader, after: int, through: int, kinds: Iterable[str]) -> list[Event]:
    sql = """SELECT * FROM events NOT INDEXED WHERE id > ? AND id <= ? AND task_id IS NOT NULL
             AND kind IN (SELECT value FROM json_each(?)) ORDER BY id"""
    return await db.all(Event, sql, after, through, tuple(kinds))


async def add(tx: Tx, stemmed: Iterable[Passage]) -> None:
    """Their titles and bodies have been through `index_text`."""
    passages = list(stemmed)
    for table, transcript in (("task_index", False), ("transcript_index", True)):
        if rows := [
            (one.event_id, one.title, one.body, one.task_id) for one in passages if one.transcript is transcript
        ]:
            columns = ", ".join(f"json_extract(value, '$[{place}]')" for place in range(4))
            await tx.execute(
                f"REPLACE INTO {table} (rowid, title, body, task_id) SELECT {columns} FROM json_each(?)", rows
            )


async def find(db: Reader, projects: tuple[str, ...] | None, query: str) -> dict[str, int]:
    """Each task's best passage: titles, briefs and reports by rank, then transcripts, newest first.

    Passages with every word are wanted. Only when there is none will any word do.
    """
    any_word = match_query(query)
    found: dict[str, int] = {}
    for match in dict.fromkeys([any_word.replace(" OR ", " AND "), any_word] if any_word else []):
        for table, (within, order) in _INDEXES.items():
            sql = f"""SELECT task_id, rowid FROM {table} WHERE {table} MATCH ?1 AND (?2 IS NULL OR {within})
                      ORDER BY {order} LIMIT {MOST_PASSAGES}"""
            for task_id, event_id in await db.rows(sql, match, projects):
                found.setdefault(task_id, event_id)
        if found:
            break
    return found
