"""How fast status, lists, costs and search answer in a large company: python -m tests.benchmarks.figures"""

import asyncio
import random
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from agents.costs import cost_report
from agents.search import catch_up
from agents.views import task_page
from bot.cards.canvas import Canvas
from bot.cards.cost import draw_cost
from bot.cards.status import draw_status
from bot.locales.words import Words
from storage import outbox
from storage.db import open_database
from storage.home import Home
from storage.people import LOCAL, Person, Standing
from storage.settings import Settings

PROJECTS, TASKS, OPEN, RUNS, EVENTS, INDEXED = 100, 10_000, 100, 50_000, 1_000_000, 20_000
YEAR = 365 * 24 * 3600
WORDS = ["coupon", *(f"word{number}x" for number in range(2000))]


def fill(path):
    """A year of work. The newest events are left for the real indexer; the rest are copied in as stems."""
    chance, now = random.Random(1), time.time()
    sayings = [" ".join(chance.choices(WORDS, k=10) + ["test"] * (number % 2)) for number in range(5000)]

    def task_id(number):
        return f"P{number % PROJECTS}-{number}"

    with closing(sqlite3.connect(path)) as db, db:
        settings = '{"about": "A shop", "gates": {"test": "pytest -q"}}'
        db.executemany(
            "INSERT INTO projects VALUES (?, '/p', 'main', ?, 0, 0)", [(f"p{n}", settings) for n in range(PROJECTS)]
        )
        db.executemany(
            "INSERT INTO tasks (id, prefix, number, project_id, title, brief, original, material, attachments, source,"
            " address, created_by, priority, status, created_at)"
            " VALUES (?, 'P', ?, ?, ?, ?, '', '', '[]', 'team', '{}', 0, 0, ?, ?)",
            [
                (
                    task_id(n),
                    n,
                    f"p{n % PROJECTS}",
                    sayings[n % 5000],
                    sayings[-n % 5000] * 8,
                    "running" if n < OPEN else "done",
                    now - n,
                )
                for n in range(TASKS)
            ],
        )
        db.executemany(
            "INSERT INTO runs (role, model, project_id, allowance, usd, ending, started_at)"
            " VALUES (?, ?, ?, 5, ?, 'done', ?)",
            [
                (
                    f"role{chance.randrange(12)}",
                    chance.choice("abc"),
                    f"p{n % PROJECTS}",
                    chance.random(),
                    now - YEAR * n / RUNS,
                )
                for n in reversed(range(RUNS))
            ],
        )
        db.executemany(
            "INSERT INTO events (at, kind, task_id, run_id, data) VALUES (0, 'run.said', ?, 1, json_object('text', ?))",
            ((task_id(n // 100), sayings[n % 5000]) for n in range(EVENTS)),
        )
        db.execute(
            "INSERT INTO transcript_index (rowid, body, task_id)"
            " SELECT id, json_extract(data, '$.text'), task_id FROM events WHERE id <= ?",
            [EVENTS - INDEXED],
        )
        db.execute("INSERT INTO events (at, kind, task_id, data) SELECT 0, 'task.opened', id, '{}' FROM tasks")
        db.execute("INSERT INTO state VALUES ('search.followed', ?)", [EVENTS - INDEXED])


async def main(folder):
    async with open_database(folder / "kin.db") as db:
        await asyncio.to_thread(fill, folder / "kin.db")
        began = time.perf_counter()
        await catch_up(db)
        print(f"indexing: {(INDEXED + TASKS) / (time.perf_counter() - began):,.0f} events a second")
        async with db.transaction() as tx:
            post = await outbox.get(tx, await outbox.post(tx, outbox.OWNER, "status"))
        canvas = Canvas(db, Home(folder), Settings(), LOCAL, Words())
        member, zone = Person(id=1, name="", role=Standing.MEMBER, projects=("p7",)), canvas.settings.zone
        for name, call in {
            "/status": partial(draw_status, canvas, post),
            "/cost with its chart": partial(draw_cost, canvas, post),
            **{f"costs, {one}": partial(cost_report, db, LOCAL, zone, one) for one in ("7d", "30d", "all")},
            "20 tasks": partial(task_page, db, LOCAL, status="done", offset=5000),
            "search, a rare word": partial(task_page, db, LOCAL, query="coupon"),
            "search, a word in half of all events": partial(task_page, db, LOCAL, query="test"),
            "the same for a member": partial(task_page, db, member, query="test"),
        }.items():
            took = []
            for _ in range(11):
                began = time.perf_counter()
                await call()
                took.append((time.perf_counter() - began) * 1000)
            print(f"{name}: median {statistics.median(took):.1f} ms, best {min(took):.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
