"""How soon the chat shows that Kin has heard, idle and with agents at work, and how many agents a machine carries."""

import asyncio
import random
import time
from collections import defaultdict

import psutil

from bot.demo.model import tool
from tests.benchmarks.measuring import MB, Times, family_memory
from tests.benchmarks.rig import GREETING, Team, bench_company, reply_to, seconds_to_answer, serving
from tests.company import step
from tests.waiting import until

ROUNDS = 20
BUSY_AGENTS = 8
CROWDS = (8, 16, 32, 64)
THINKING_SECONDS = 2  # The mean of a turn. A real model is slower, so these agents are unusually busy.
WATCHED_SECONDS = 10
SATURATED_PERCENT = 95
LIMITS = ("LIMITS__AGENTS", "LIMITS__AGENTS_PER_PROJECT", "BUDGETS__PROJECT_DAY", "BUDGETS__MONTH")
ROOM = {f"KIN_{name}": "10000" for name in LIMITS}


class Crew:
    """Sandboxed developers, a task each, who think and run a command for ever."""

    def __init__(self, company):
        self.company, self.size, self._chance = company, 0, random.Random(1)
        self.turnarounds, self._answered_at = Times(), {}
        company.model.always("backend_dev", self._turn)

    async def grow_to(self, size):
        for number in range(self.size, size):
            self.company.orders(step("1", "backend_dev"), title=f"Keep busy {number}")
        await until(lambda: len(self._answered_at) >= size, 300)
        self.size = size
        await asyncio.sleep(THINKING_SECONDS * 2)  # The last to start have run their first command.

    async def _turn(self, request):
        agent = request.headers["X-Claude-Code-Session-Id"]
        if answered_at := self._answered_at.setdefault(agent, None):
            self.turnarounds.append(request.arrived - answered_at)
        await asyncio.sleep(THINKING_SECONDS * self._chance.uniform(0.5, 1.5))
        self._answered_at[agent] = time.monotonic()
        return tool("Bash", command=f"git status --short && echo {request.turn}")


async def reactions(sheet):
    async with bench_company() as company:
        await company.add_project()
        team = await Team.of(company, 5, gap=0.4)
        async with serving(company, **ROOM) as daemon:
            await daemon.settle()
            for what, times in (await _probe(company, team)).items():
                sheet.at_most(f"{what}, idle, median", times.median, 20, "ms", times)
            await Crew(company).grow_to(BUSY_AGENTS)
            await _cards_sent(company)
            for what, times in (await _probe(company, team)).items():
                sheet.at_most(f"{what}, {BUSY_AGENTS} agents, p95", times.p95, 100, "ms", times)


async def capacity(sheet):
    """It stops at the first crowd that takes all the processor's time, or half the memory."""
    async with bench_company() as company:
        await company.add_project()
        team, crew = await Team.of(company, 6, gap=0.3), Crew(company)
        async with serving(company, **ROOM) as daemon:
            for size in CROWDS:
                await crew.grow_to(size)
                busy, memory = await _watch(sheet, daemon, crew, team)
                if busy >= SATURATED_PERCENT or psutil.virtual_memory().available / MB < memory:
                    sheet.note("What gave out first", "the processor" if busy >= SATURATED_PERCENT else "memory")
                    return


async def _watch(sheet, daemon, crew, team):
    crew.turnarounds.clear()
    psutil.cpu_percent()
    status, began, before = Times(), time.monotonic(), daemon.cpu_seconds()
    while time.monotonic() < began + WATCHED_SECONDS:
        if (chat := await team.next()) is not crew.company.owner:  # That chat's pacing is used up by the tasks' cards.
            status.append(await seconds_to_answer(chat, "/status", "Last 7 days"))
    own, machine = (daemon.cpu_seconds() - before) / (time.monotonic() - began), psutil.cpu_percent()
    memory = await asyncio.to_thread(family_memory, daemon.process)
    sheet.note(f"{crew.size} agents", f"machine {machine:.0f}% busy, daemon {own:.0%} of a core, {memory:,.0f} MB")
    sheet.note("  a command, from the model's turn to the next request", crew.turnarounds)
    sheet.note("  /status", status)
    return machine, memory


async def _cards_sent(company):
    await until(lambda: company.db.value("SELECT NOT count(*) FROM outbox WHERE NOT sent_revision"))
    await asyncio.sleep(4)  # The chat gets its burst back.


async def _probe(company, team):
    found, telegram = defaultdict(Times), company.telegram
    for _ in range(ROUNDS):
        chat = await team.next()
        asked = chat.write("hello")
        await reply_to(chat, asked, GREETING)
        found["Message to first reaction"].append(telegram.called("setMessageReaction")[-1].at - asked.sent_at)
        found["/status"].append(await seconds_to_answer(await team.next(), "/status", "Last 7 days"))
        chat = await team.next()
        card = await chat.sees(button="", after=chat.write("/cost"))
        await asyncio.sleep(0.1)
        pressed_at = time.monotonic()
        await chat.tap(card, card.buttons[0])
        found["A button's answer"].append(telegram.called("answerCallbackQuery")[-1].at - pressed_at)
    return found
