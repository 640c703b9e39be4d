"""The full-text index of tasks and transcripts. A passage has the id of the event that brought it."""

import sqlite3
from collections.abc import Iterable

from storage.db import Reader, Tx
from storage.events import Event
from storage.fulltext import any_term, match_query
from storage.record import Record
from storage.scopes import Scope

MOST_PASSAGES = 1000
_SCORES = {"task_index": "bm25(task_index, 5, 1, 0)", "transcript_index": "-rowid"}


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
                f"REPLACE INTO {table} (rowid, title, body, task_id, project) SELECT {columns},"
                " (SELECT hex(project_id) FROM tasks WHERE id = json_extract(value, '$[3]')) FROM json_each(?)",
                rows,
            )


async def find(db: Reader, projects: Scope, query: str) -> dict[str, int]:
    """Each task's best passage: titles, briefs and reports by rank, then transcripts, newest first.

    Passages with every word are wanted. Only when there is none will any word do.
    """
    any_word = match_query(query) if projects != () else None
    among = f"project: ({any_term(name.encode().hex() for name in projects)}) AND " if projects else ""
    found: dict[str, int] = {}
    for words in dict.fromkeys([any_word.replace(" OR ", " AND "), any_word] if any_word else []):
        for table, score in _SCORES.items():
            for task_id, event_id in await _passages(db, table, score, f"{among}{{title body}}: ({words})"):
                found.setdefault(task_id, event_id)
        if found:
            break
    return found


async def _passages(db: Reader, table: str, score: str, match: str) -> list[sqlite3.Row]:
    """The newest matches, best first.

    Whole words come first, because for the beginning of a word FTS5 reads every match before it gives the first.
    """
    newest = f"FROM {table} WHERE {table} MATCH ? ORDER BY rowid DESC LIMIT {MOST_PASSAGES}"
    whole = match.replace("*", "")
    enough = await db.value(f"SELECT count(*) FROM (SELECT rowid {newest})", whole) == MOST_PASSAGES
    sql = f"SELECT task_id, id FROM (SELECT task_id, rowid AS id, {score} AS score {newest}) ORDER BY score"
    return await db.rows(sql, whole if enough else match)
