"""What the check before a run costs with 50,000 runs in this month: python -m tests.benchmarks.admission"""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

from agents.budgets import applying
from agents.office import open_office
from agents.runner import Charge, Runner
from storage import projects, runs, spending, tasks
from storage.home import Home
from storage.project_settings import ProjectSettings
from storage.record import Record
from storage.tasks import NewTask

RUNS, PROJECTS, DAYS = 50_000, 20, 30


async def measure(home):
    async with open_office(home) as office:
        now = time.time()
        async with office.db.transaction() as tx:
            await projects.save(tx, "p0", home.root, "main", ProjectSettings())
            task = await tasks.add(tx, NewTask(project_id="p0", title="Work", brief=""), 0)
            for number in range(RUNS):
                # They lie ahead, so that they count towards this month whatever today's date is.
                started_at, project_id = now + number / RUNS * DAYS * 86400, f"p{number % PROJECTS + 1}"
                row = {"role": "dev", "model": "m", "allowance": 1, "usd": 0.001, "ending": "answered"}
                await tx.insert("runs", **row, project_id=project_id, started_at=started_at)
        settings, checks = office.config.now, []
        for _ in range(200):
            began = time.perf_counter()
            await applying(office.db, settings, "p0", task.id)
            await spending.reservations(office.db, 0)
            checks.append(time.perf_counter() - began)
        print(f"Check: median {statistics.median(checks) * 1000:.2f} ms, best {min(checks) * 1000:.2f} ms")
        runner, took = Runner(office, engine=None), []
        job = runner.staff_job("intake", "", Record)
        for _ in range(200):
            began = time.perf_counter()
            ticket = await runner.admission.enter(job, Charge("task", "p0", task.id))
            took.append(time.perf_counter() - began)
            async with office.db.transaction() as tx:
                await runs.end(tx, ticket.run_id, "overloaded")
        print(f"Check, reservation and commit: median {statistics.median(took) * 1000:.2f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Home.open(Path(folder))))
