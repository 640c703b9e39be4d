"""Each project's library: the documents of its finished tasks.

They are searched through the index of tasks, where a document's row has the negative of its id.
"""

from collections.abc import Sequence

from storage.db import Reader, Tx
from storage.db.fulltext import index_text, match_query
from storage.db.scopes import Scope, within
from storage.errors import NotFound
from storage.tasks.documents import Document
from storage.tasks.tasks import Source


class LibraryDocument(Document):
    project_id: str | None
    task_title: str
    source: Source
    owner_only: bool
    finished_at: float | None


_SELECT = (
    "SELECT documents.*, project_id, tasks.title AS task_title, source, owner_only, finished_at"
    " FROM documents CROSS JOIN tasks ON tasks.id = documents.task_id"
)


async def get(db: Reader, document_id: int) -> LibraryDocument:
    """Also one whose task is still open."""
    if found := await db.one(LibraryDocument, f"{_SELECT} WHERE documents.id = ?", document_id):
        return found
    raise NotFound("There is no document {document}.", document=document_id)


async def of_task(db: Reader, task_id: str) -> list[LibraryDocument]:
    return await db.all(LibraryDocument, f"{_SELECT} WHERE task_id = ? ORDER BY documents.id", task_id)


async def newest(db: Reader, projects: Scope, limit: int, offset: int = 0, *, for_owner: bool) -> list[LibraryDocument]:
    sql = f"""{_SELECT} WHERE {within(projects)} AND status = 'done' AND owner_only <= ?2
              ORDER BY documents.id DESC LIMIT ?3 OFFSET ?4"""
    return await db.all(LibraryDocument, sql, projects, for_owner, limit, offset)


async def matching(
    db: Reader, projects: Scope, query: str, limit: int, offset: int = 0, *, for_owner: bool
) -> list[LibraryDocument]:
    """Best match first."""
    if not (words := match_query(query)):
        return []
    sql = f"""
    WITH hits AS MATERIALIZED (
        SELECT -rowid AS id, bm25(task_index, 5, 1, 0) AS score FROM task_index WHERE task_index MATCH ?2 AND rowid < 0
    ) {_SELECT} JOIN hits ON hits.id = documents.id WHERE {within(projects)} AND owner_only <= ?3
    ORDER BY score LIMIT ?4 OFFSET ?5"""
    return await db.all(LibraryDocument, sql, projects, f"{{title body}}: ({words})", for_owner, limit, offset)


async def unindexed(db: Reader, limit: int) -> list[LibraryDocument]:
    sql = f"{_SELECT} WHERE status = 'done' AND NOT EXISTS (SELECT 1 FROM task_index WHERE rowid = -documents.id)"
    return await db.all(LibraryDocument, f"{sql} LIMIT ?", limit)


async def index(tx: Tx, stemmed: Sequence[tuple[LibraryDocument, str]]) -> None:
    """Each body must have been through `index_text`."""
    for one, body in stemmed:
        sql = "REPLACE INTO task_index (rowid, title, body, task_id, project) VALUES (?, ?, ?, ?, hex(?))"
        await tx.execute(sql, -one.id, index_text(f"{one.name} {one.task_title}"), body, one.task_id, one.project_id)
