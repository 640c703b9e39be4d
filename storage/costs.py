"""What runs cost, added up. A run counts at the moment it started."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from storage.db import Reader

_RUNS = "runs INDEXED BY runs_for_costs"
_IN_PROJECTS = "(?1 IS NULL OR project_id IN (SELECT value FROM json_each(?1)))"


class Spending(NamedTuple):
    """Of one role, on one model, in one project."""

    project: str | None
    role: str
    model: str
    usd: float
    runs: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int


async def spending(db: Reader, projects: tuple[str, ...] | None, since: float, until: float) -> list[Spending]:
    """`projects` None means all of them, and work that belongs to none."""
    sql = f"""SELECT project_id, role, model, total(usd), count(*),
                     sum(input_tokens), sum(output_tokens), sum(cached_tokens)
              FROM {_RUNS} WHERE started_at >= ?2 AND started_at < ?3 AND {_IN_PROJECTS} GROUP BY 1, 2, 3"""
    return [Spending(*row) for row in await db.rows(sql, projects, since, until)]


async def between(db: Reader, projects: tuple[str, ...] | None, moments: Sequence[float]) -> list[float]:
    """The dollars spent from each moment to the next."""
    sql = f"""SELECT (SELECT total(usd) FROM {_RUNS} WHERE started_at >= json_extract(span.value, '$[0]')
                      AND started_at < json_extract(span.value, '$[1]') AND {_IN_PROJECTS})
              FROM json_each(?2) AS span ORDER BY span.key"""
    return [row[0] for row in await db.rows(sql, projects, list(pairwise(moments)))]


async def first_run(db: Reader) -> float | None:
    started: float | None = await db.value("SELECT min(started_at) FROM runs")
    return started
