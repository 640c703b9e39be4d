import asyncio

from agents.runtime import queue
from agents.runtime.parking import Parked
from agents.runtime.queue import AgentJob, AgentQueue, CrashCounter, next_suspect
from storage.runtime import waits


async def test_only_an_attempt_that_never_ended_counts_as_a_crash(db):
    crashes, began, ends, parks = CrashCounter("job"), asyncio.Event(), asyncio.Event(), []

    async def run():
        began.set()
        await ends.wait()
        raise Parked

    async def on_park(tx):
        parks.append(True)

    async def due(running):
        return [AgentJob("job", crashes, run, on_failure=None, holders=("job",), on_park=on_park)]

    [attempt] = (await AgentQueue(db, due).runnable(frozenset())).values()
    running = asyncio.create_task(attempt())
    await began.wait()
    assert await crashes.load(db) == 1  # What a crash at this moment would leave.
    running.cancel()
    await asyncio.wait([running])
    assert await crashes.load(db) == 0

    ends.set()
    await attempt()
    assert (await crashes.load(db), parks) == (0, [True])


async def test_suspects_wait_for_a_steady_kin_and_then_take_turns_across_queues(db, monkeypatch):
    began, ends = asyncio.Queue(), asyncio.Event()

    async def attempt(name):
        async def run():
            began.put_nowait(name)
            await ends.wait()

        async def due(running):
            return [AgentJob(name, CrashCounter(name), run, on_failure=None, holders=(name,))]

        [job] = (await AgentQueue(db, due).runnable(frozenset())).values()
        await job()

    async def counts():
        return [await CrashCounter(name).load(db) for name in ("one", "other")]

    async with db.transaction() as tx:
        for name in ("one", "other"):
            await CrashCounter(name).store(tx, 4)
    await attempt("one")  # A restart loop from another cause would strike now.
    assert began.empty() and await waits.holders(db) == {"one"} and await counts() == [4, 4]

    monkeypatch.setitem(queue.STEADY_SECONDS, 4, 0)
    async with db.transaction() as tx:
        await next_suspect(tx)
    running = asyncio.create_task(attempt("one"))
    await began.get()
    await attempt("other")  # A crash now is the first one's alone.
    assert began.empty() and await waits.holders(db) == {"other"} and await counts() == [5, 4]

    ends.set()
    await running
    await attempt("other")
    assert began.get_nowait() == "other" and await counts() == [0, 0]
