"""Many clients writing at once to a real `kin serve`: python -m tests.benchmarks.support [--help]

Telegram is the fake with its flood limits on, and the model is scripted. Both share this process.
"""

import argparse
import asyncio
import os
import re
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from agents.office import open_office
from bot.demo.model import ScriptedModel
from storage.home import Home
from tests.clients import PASS, connect, heard, says
from tests.company import Company
from tests.fakes.telegram import FakeTelegram
from tests.waiting import until

STATUS_EVERY = 1.5  # Telegram allows a chat one message a second, and the desk's cards need some of that.
MARK = re.compile(r"order number (\d+)")


def echo(request):
    """Repeats every client's mark that it was shown, so that a crossing would reach somebody."""
    return says(" ".join(f"About order number {mark}." for mark in sorted(set(MARK.findall(request.text)))))


def memory_of(process):
    """Proportional where the system says, since the CLI's processes share their code."""
    total = 0
    for one in [process, *process.children(recursive=True)]:
        with suppress(psutil.Error):
            used = one.memory_full_info()
            total += getattr(used, "pss", used.rss)
    return total


async def watch_memory(process, samples):
    while True:
        samples.append(await asyncio.to_thread(memory_of, process))
        await asyncio.sleep(0.5)


async def status_seconds(owner):
    asked = owner.write("/status")
    return (await owner.sees("Last 7 days", after=asked)).sent_at - asked.sent_at


async def ask_status(owner, samples):
    while True:
        samples.append(await status_seconds(owner))
        await asyncio.sleep(STATUS_EVERY)


def spread(seconds):
    cuts = statistics.quantiles(seconds, n=20, method="inclusive")
    return f"median {cuts[9] * 1000:.0f} ms, p95 {cuts[18] * 1000:.0f} ms, worst {max(seconds) * 1000:.0f} ms"


async def flood(company, process, bots, options):
    chats = [bots[number % len(bots)].chat(10_000 + number, f"Client{number}") for number in range(options.clients)]
    await until(lambda: all(bot.polling for bot in bots))
    await status_seconds(company.owner)
    began, memory, status = time.monotonic(), [], []
    for chat in chats:
        chat.write(f"Where is order number {chat.id}?")
    watchers = [
        asyncio.create_task(watch_memory(process, memory)),
        asyncio.create_task(ask_status(company.owner, status)),
    ]
    await until(lambda: all(chat.messages for chat in chats), 120)
    with suppress(AssertionError):
        await until(lambda: all(len(chat.messages) > 1 for chat in chats), options.seconds)
    for watcher in watchers:
        watcher.cancel()
    stored = await company.db.value("SELECT count(*) FROM client_messages WHERE author = 'client'")
    crossed = sum(bool(set(MARK.findall(heard(chat))) - {str(chat.id)}) for chat in chats)
    answered = sum(f"order number {chat.id}" in heard(chat) for chat in chats)
    print(f"{len(bots)} bots, {len(chats)} clients, {options.replies} mode, {time.monotonic() - began:.0f} s")
    print(f"stored {stored}, crossed {crossed}, replies from the agents sent {answered}")
    print(f"acknowledged: {spread([chat.messages[0].sent_at - began for chat in chats])}")
    print(f"refused by Telegram's limits: {sum(call.status == 429 for call in company.telegram.calls)}")
    print(f"/status, {len(status)} times: {spread(status)}")
    print(f"peak memory, with the agents' processes: {max(memory) / 2**20:.0f} MB")
    return stored == len(chats) and not crossed


async def main(options, scratch):
    async with FakeTelegram(flood_control=True) as telegram, ScriptedModel() as model:
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(
            PATH=path,
            HOME=str(scratch),
            KIN_TELEGRAM_API=telegram.url,
            KIN_DASHBOARD_PORT="0",
            ANTHROPIC_BASE_URL=model.url,
            ANTHROPIC_API_KEY="dummy-model-key",
        )
        (scratch / ".gitconfig").write_text("[user]\n\tname = Owner\n\temail = owner@example.com\n")
        for role, turn in (("support_guard", PASS), ("reply_guard", PASS), ("support", echo)):
            model.always(role, turn)
        async with open_office(Home.open()) as office:
            company, bots = Company(office, telegram, model, scratch), []
            for number in range(options.bots):
                await company.add_project(f"shop{number}")
                bots.append(await connect(office, telegram, f"shop{number}", replies=options.replies))
            async with company.daemon() as daemon:
                return await flood(company, psutil.Process(daemon.pid), bots, options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--bots", type=int, default=20)
    parser.add_argument("--clients", type=int, default=500)
    parser.add_argument("--replies", choices=["auto", "review"], default="auto")
    parser.add_argument("--seconds", type=float, default=60, help="how long to watch the agents work on the queue")
    with tempfile.TemporaryDirectory(prefix="kin-bench-") as folder:
        sys.exit(not asyncio.run(main(parser.parse_args(), Path(folder).resolve())))
