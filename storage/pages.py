"""Posts that are shown again: at another page, or further down the chat."""

from storage.db import Reader, Tx
from storage.outbox import Post


async def turn(tx: Tx, post: Post, page: int) -> None:
    """Its message is edited in place."""
    await tx.update("outbox", post.id, args=post.args | {"page": page}, revision=post.revision + 1)


async def holder(db: Reader, slot: str) -> Post | None:
    """The newest post that holds `slot` on any of the team's screens."""
    sql = """SELECT * FROM outbox WHERE slot = ? AND NOT collapsed AND channel IN ('owner', 'terminal', 'web')
             ORDER BY id DESC LIMIT 1"""
    return await db.one(Post, sql, slot)
