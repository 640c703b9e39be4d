"""Kills `kin serve` at random under a mixed load, then audits what is left: python -m tests.chaos.run [KILLS] [SEED]

The seed fixes the load and the faults. Where each kill lands also depends on the machine's timing.
"""

import asyncio
import random
import re
import statistics
import sys
import time
from collections import Counter

from agents.runtime.queue import STEADY_SECONDS
from storage.billing import costs
from storage.chat import messages
from storage.runtime import events
from storage.tasks import tasks
from storage.tasks.tasks import Status
from tests.chaos.clients import Clients
from tests.chaos.forking import fork_server
from tests.chaos.load import PING, REDIS, Model, People
from tests.chaos.production import Production
from tests.company import OWNER_ID, ROOT, scratch_company
from tests.mail import mail_servers
from tests.processes import processes_under
from tests.sites import Site
from tests.waiting import until

LONGEST_LIFE = 4.5
STEADY_LIFE = 2 * min(STEADY_SECONDS.values())  # Added to every tenth life, so that suspects run and are killed too.
UNFINISHED = {
    "taps": "SELECT id, kind FROM approvals WHERE state = 'pending' AND (kind = 'deploy' OR choices LIKE '%Retry%')",
    "clients' messages": "SELECT id, fate FROM client_messages WHERE fate IN ('pending', 'screened')",
    "replies to clients": "SELECT id FROM client_messages WHERE delivery = 'waiting'",
    "updates": "SELECT id FROM inbox WHERE raw IS NOT NULL",
    "cards": "SELECT id, kind FROM outbox WHERE revision > sent_revision AND NOT ended",
    "runs": "SELECT id, role FROM runs WHERE ending IS NULL",
    "waits": "SELECT holder, reason FROM waits",
}


class Chaos:
    def __init__(self, company, seed):
        self.company, self.db, self.chance = company, company.db, random.Random(seed)
        self.outside = random.Random(f"outside {seed}")
        self.deploys = company.folder / "deploys.log"
        self.killed_in, self.killed_services, self.slowest_exit = Counter(), 0, 0

    async def run(self, kills):
        login = {"KIN_TELEGRAM_TOKEN": self.company.bot.token, "KIN_OWNER_ID": str(OWNER_ID)}
        async with (
            fork_server(ROOT, self.company.folder / "serve.log", **login) as self.forks,
            mail_servers() as post,
            Site().served() as site,
        ):
            await self.set_up(post, site)
            for number in range(1, kills + 1):
                await self.live_and_die(STEADY_LIFE if number % 10 == 0 else 0)
            self.model.stormy = post.hang_up_after_data = False
            await self.company.start()  # At Telegram's real pace, one chat's backlog of cards alone takes ten minutes.
            await until(self.all_done, 120 + 3 * kills, self.still_awaited)
            await self.company.stop()
            return await self.audit(kills)

    async def set_up(self, post, site):
        company = self.company
        await company.stop()
        for name in ("task", "project_day", "month"):
            company.app.config.change(f"budgets.{name}", 10_000)
        self.model = Model(company.model, random.Random(self.chance.random()))
        self.clients = Clients(company, post, self.outside)
        self.people = People(company, self.clients, random.Random(self.chance.random()))
        self.production = Production(company, site, self.outside)
        await company.add_project(
            services={"cache": REDIS},
            gates={"test": f"sleep 0.1; {PING}"},
            deploy=f"echo once >> '{self.deploys}'; sleep 0.2",
            **self.production.settings,
        )
        await self.clients.open_desk()
        self.people.jobs = 1
        company.owner.write("Please do job-1")

    async def live_and_die(self, steady):
        chance, people = self.chance, self.people
        lifetime, at_start, after_tap = chance.uniform(0.1, LONGEST_LIFE), chance.random() < 0.1, chance.random() < 0.4
        delay = chance.uniform(0, 0.3)
        people.write()
        await self.clients.upset_mail()
        await self.production.upset()
        async with self.forks.daemon() as daemon:
            await until(lambda: at_start or "Kin is running" in self.forks.said, explain=lambda: self.forks.said)
            people.upset_telegram()
            people.write()
            ends = time.monotonic() + steady
            while time.monotonic() < ends:
                people.tap()
                await asyncio.sleep(0.2)
            ends = time.monotonic() + lifetime
            while time.monotonic() < ends and not (people.tap() and after_tap):  # noqa: ASYNC110
                await asyncio.sleep(0.02)
            await asyncio.sleep(delay)
            assert daemon.is_running(), f"Kin died by itself: {self.forks.said}"
            running = processes_under(self.company.home.root)
            self.killed_services += sum("redis-server" in "".join(one["cmdline"][:1]) for one in running)
            daemon.kill()
            killed = time.monotonic()
            await until(lambda: not processes_under(self.company.home.root), 10, self.left_over)
            self.slowest_exit = max(self.slowest_exit, time.monotonic() - killed)
        self.killed_in.update({task.status.value for task in await tasks.in_status(self.db, tasks.WORKING)})

    def left_over(self):
        return str(processes_under(self.company.home.root))

    async def all_done(self):
        await asyncio.sleep(0.2)  # Its queries share a process with the Kin that is finishing the work.
        self.people.tap()
        awaited = {
            "a calm production": not await self.production.is_calm(),
            "tasks": [
                f"{task.id} {task.status} {task.waiting or ''}".strip() for task in await tasks.unclosed(self.db)
            ],
            "the owner's messages": [one.text for one in await messages.pending(self.db)],
            "jobs with no task": max(self.people.jobs - await self.db.value("SELECT count(*) FROM tasks"), 0),
            "unheard clients": max(len(self.clients) - await self.db.value("SELECT count(*) FROM conversations"), 0),
        } | {name: [tuple(row) for row in await self.db.rows(sql)] for name, sql in UNFINISHED.items()}
        self.awaited = {name: what for name, what in awaited.items() if what}
        return not self.awaited

    def still_awaited(self):
        return "Waiting for:" + "".join(f"\n- {name}: {what}" for name, what in self.awaited.items())

    async def audit(self, kills):
        company, jobs = self.company, [f"job-{number}" for number in range(1, self.people.jobs + 1)]
        opened = await tasks.newest(self.db, limit=100_000)
        assert sorted(task.title for task in opened) == sorted(jobs), "one task a message"
        assert {task.status for task in opened} == {Status.DONE}, "no task is stuck"
        assert sorted(re.findall(r"job-\d+", company.git("log", "--format=%B", "main"))) == sorted(jobs), (
            "one merge each"
        )
        expected = {f"{job}.backend_dev" for job in jobs} | {f"{job}.frontend_dev" for job in jobs if int(job[4:]) % 3}
        assert {name for name in company.git("ls-files").split() if name.startswith("job")} == expected, "all the work"
        assert company.git("status", "--porcelain") == "" and not processes_under(company.home.root)
        assert await self.db.value("PRAGMA integrity_check") == "ok"
        log = (company.home.root / "logs" / "kin.log").read_text()
        assert "Traceback" not in log, log[log.index("Traceback") - 300 :][:4000]

        decided = await self.db.all(events.Event, "SELECT * FROM events WHERE kind = 'approval.decided'")
        deploys = len(self.deploys.read_text().split()) if self.deploys.exists() else 0
        assert deploys <= sum(one.data["about"] == "deploy" for one in decided), "no deploy without its own tap"
        return {
            "kills": kills,
            "kills by what tasks were doing": dict(self.killed_in),
            "services running at a kill": self.killed_services,
            "slowest end of all processes, s": round(self.slowest_exit, 2),
            "tasks merged": len(jobs),
            "deploys": deploys,
            "Telegram faults": self.people.faults,
            "model faults": self.model.faults,
            **await self.clients.audit(),
            **await self.production.audit(),
            **await self.audit_cost(kills),
        }

    async def audit_cost(self, kills):
        model = self.company.model
        unbooked = model.billed - sum((await costs.by_project(self.db, 0)).values())
        cut_off = await self.db.value("SELECT count(*) FROM runs WHERE ending IN ('interrupted', 'stopped')")
        allowed = kills * statistics.mean(model.bills)
        assert abs(unbooked) <= allowed, f"the cost adds up, within one request a kill: ${unbooked:.4f} is not booked"
        return {
            "runs cut off": cut_off,
            "billed, $": round(model.billed, 4),
            "not booked, in average requests": round(unbooked / statistics.mean(model.bills), 1),
        }


async def main(kills=200, seed=1):
    async with scratch_company() as company:
        for name, value in (await Chaos(company, seed).run(kills)).items():
            print(f"{name}: {value}")


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
