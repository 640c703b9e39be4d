"""How fast each page and list answers in a large company, and the server's memory: python -m tests.benchmarks.web"""

import asyncio
import json
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil
from loguru import logger

from agents.office import open_office
from agents.pipeline import lifecycle
from agents.search import catch_up
from bot.dashboard.service import serve_dashboard
from bot.dashboard.site import Site
from bot.serve import build
from storage import tasks
from storage.checks import ChangedFile, Check, GateResult
from storage.home import Home
from storage.people import LOCAL, Standing
from tests.benchmarks.figures import OPEN, TASKS, YEAR, fill
from tests.web import signed_in

TASK = "P7-7"
PAGES = f"""/ /approvals /tasks /tasks?q=coupon /tasks?q=test /tasks/{TASK} /projects/p7 /projects/p7?tab=decisions
/costs /costs?period=all /quality /quality?period=all /support /chat /audit"""
LISTS = f"""projects tasks tasks?status=done&offset=5000 tasks?q=test tasks/{TASK} tasks/{TASK}/events runs
runs?project=p7 runs/1/events?after=500000 approvals decisions tickets reports schedules backlog deploys cost
cost?period=all quality limits audit"""
PATHS = [*PAGES.split(), *(f"/api/{path}" for path in LISTS.split())]


def add_work(folder):
    """Each task gets three steps, five runs and a check with a diff of 1,000 lines. They merge over a year."""
    diff, log = folder / "task.diff", folder / "gate.log"
    diff.write_text("diff --git a/a.py b/a.py\n@@ -1,0 +1,1000 @@\n" + "+total = price * count  # <b>\n" * 1000)
    log.write_text("a test passed\n" * 5000)
    gate = GateResult(name="test", command="pytest -q", passed=True, seconds=9, excerpt="", log=log)
    files = [ChangedFile(path=f"src/{number}.py", added=200, removed=0, deleted=False) for number in range(5)]
    check = Check(base="a" * 40, head="b" * 40, commit="c" * 40, files=files, diff=diff, gates=[gate])
    with closing(sqlite3.connect(folder / "kin.db")) as db, db:
        db.execute("UPDATE tasks SET created_at = created_at - number * ?", [YEAR / TASKS])
        db.execute("UPDATE tasks SET finished_at = created_at + 600, merged = 'c' WHERE status = 'done'")
        for number, role in enumerate(("debugger", "tester", "backend_dev")):
            spec = json.dumps({"id": f"{number}", "role": role, "brief": "Do it.", "needs": [f"{number - 1}"]})
            db.execute("INSERT INTO steps (task_id, spec, status) SELECT id, ?, 'done' FROM tasks", [spec])
        db.execute(
            "UPDATE runs SET step_id = 1, task_id = (SELECT id FROM tasks WHERE prefix = 'P' AND number = ? - 1"
            " - (runs.id - 1) / 5)",
            [TASKS],
        )
        db.execute("INSERT INTO checks SELECT NULL, id, ?, created_at + 500 FROM tasks", [check.model_dump_json()])
        db.execute(
            "INSERT INTO events (at, kind, task_id, person_id, data) SELECT 0, 'task.steered', id, 0, '{}' FROM tasks"
        )


async def seed(office):
    await asyncio.to_thread(fill, office.home.database)
    await asyncio.to_thread(add_work, office.home.root)
    await catch_up(office.db)
    async with office.db.transaction() as tx:
        for task in (await tasks.in_status(tx, [tasks.Status.RUNNING]))[: OPEN // 4]:
            await lifecycle.offer_start(tx, task)


async def measure(web, path):
    took = []
    for _ in range(11):
        began = time.perf_counter()
        answer = await web(path)
        took.append((time.perf_counter() - began) * 1000)
    return f"{statistics.median(took):6.1f} ms" if answer.status == 200 else f"{answer.status:>9}"


async def main(folder):
    logger.remove()
    async with open_office(Home(folder)) as office:
        serving = asyncio.create_task(serve_dashboard(Site(office, build(office).chat), 0))
        owner, member = await signed_in(office.db, LOCAL.id), await signed_in(office.db, 7, Standing.MEMBER, "p7")
        before, began = psutil.Process().memory_info().rss, time.perf_counter()
        await owner.ok("/")
        grown = (psutil.Process().memory_info().rss - before) / 2**20
        print(f"first visit: {time.perf_counter() - began:.2f} s, {grown:.0f} MB more memory")
        await seed(office)
        print("    owner    member  (medians of 11, over HTTP)")
        for path in PATHS:
            print(await measure(owner, path), await measure(member, path), "", path)
        serving.cancel()
        await asyncio.wait([serving])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
