"""How soon the chat shows that Kin has heard, idle and with agents at work, and how many agents a machine carries."""

import asyncio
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
CROWDS = (8, 16, 32, 48)
THINKING_SECONDS = 2  # A model takes at least this long over a turn.
WATCHED_SECONDS = 10
ROOM = {"KIN_LIMITS__AGENTS": "100", "KIN_LIMITS__AGENTS_PER_PROJECT": "100", "KIN_BUDGETS__RUN": "0.5"}


class Crew:
    """Sandboxed developers, a task each, who think and run a command for ever."""

    def __init__(self, company):
        self.company, self.size = company, 0
        self.turnarounds, self._answered_at = Times(), {}
        company.model.always("backend_dev", self._turn)

    async def grow_to(self, size):
        for number in range(self.size, size):
            self.company.orders(step("1", "backend_dev"), title=f"Keep busy {number}")
            await until(lambda number=number: len(self._answered_at) > number)
        self.size = size

    async def _turn(self, request):
        agent = request.headers["X-Claude-Code-Session-Id"]
        if answered_at := self._answered_at.setdefault(agent, None):
            self.turnarounds.append(request.arrived - answered_at)
        await asyncio.sleep(THINKING_SECONDS)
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
    """It stops at the first crowd that doubles the time of a turn, or would not fit in memory."""
    async with bench_company() as company:
        await company.add_project()
        team, crew = await Team.of(company, 6, gap=0.3), Crew(company)
        async with serving(company, **ROOM) as daemon:
            for size in CROWDS:
                await crew.grow_to(size)
                memory = await _watch(sheet, daemon, crew, team)
                if crew.turnarounds.median > THINKING_SECONDS * 1000:
                    return
                if psutil.virtual_memory().available / MB < memory:
                    sheet.note("Stopped", "the next crowd may not fit in memory")
                    return


async def _watch(sheet, daemon, crew, team):
    crew.turnarounds.clear()
    psutil.cpu_percent()
    status, began, before = Times(), time.monotonic(), daemon.cpu_seconds()
    while time.monotonic() < began + WATCHED_SECONDS:
        if (chat := await team.next()) is not crew.company.owner:  # That chat's pacing is used up by the tasks' cards.
            status.append(await seconds_to_answer(chat, "/status"))
    own, machine = (daemon.cpu_seconds() - before) / (time.monotonic() - began), psutil.cpu_percent()
    memory = await asyncio.to_thread(family_memory, daemon.process)
    sheet.note(f"{crew.size} agents", f"machine {machine:.0f}% busy, daemon {own:.0%} of a core, {memory:,.0f} MB")
    sheet.note("  a command, from the model's turn to the next request", crew.turnarounds)
    sheet.note("  /status", status)
    return memory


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
