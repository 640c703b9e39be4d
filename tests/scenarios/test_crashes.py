"""kill -9 and SIGTERM, on the real daemon."""

import asyncio
import signal
from dataclasses import replace

import pytest

from agents.execution.abandoned import close_abandoned_runs
from agents.runtime.queue import CrashCounter
from agents.tasks.pipeline import lifecycle
from bot.demo.model import answer, prose, tool
from storage.billing import costs, runs
from storage.chat import messages
from storage.phrases import phrase
from storage.tasks import steps, tasks
from storage.tasks.tasks import Status
from tests.company import Held, done, step, write
from tests.processes import processes_under
from tests.repos import make_repo
from tests.waiting import until

LOOK = "echo looked-$((6*7))"


async def test_after_kill_9_nothing_is_left_running_lost_or_paid_for_twice(company):
    owner, model = company.owner, company.model
    await company.add_project()
    model.script("debugger", done("Found it."))
    model.script(
        "backend_dev", *write("half.txt", "1"), tool("Bash", command="touch begun; setsid sleep 300; sleep 300")
    )
    async with company.daemon() as daemon:
        company.orders(step("1", "debugger"), step("2", "backend_dev", "1"))
        await until(lambda: list(company.home.root.glob("worktrees/SHOP-1/*/begun")))
        daemon.kill()
        await until(lambda: not processes_under(company.home.root))
    owner.write("are you there?")

    model.script("intake", answer(reply="Back again.", actions=[]))
    model.script("backend_dev", done())
    await company.start()
    await owner.sees("Back again.")
    card = await owner.sees(button="Merge")

    assert [len(model.asked(role)) for role in ("pm", "debugger", "intake")] == [1, 1, 1]
    resumed = model.asked("backend_dev")[-1]
    assert "You were interrupted" in resumed.text and "half.txt" in str(resumed.body)
    assert [file.path for file in (await company.reaches("ready")).check.files] == ["begun", "half.txt"]
    assert sum((await costs.by_project(company.db, 0)).values()) == pytest.approx(model.billed)

    await company.stop()
    await company.start()
    await owner.tap(card, "Merge")
    await owner.sees("merged as")


async def test_what_several_agents_spent_unseen_by_a_dying_kin_is_booked_once(company):
    model, frozen = company.model, asyncio.Event()
    await company.add_project()

    async def long_answer(request):
        await frozen.wait()
        return replace(prose("A long thought. " * 2000), pause=asyncio.Event().wait)

    model.always("debugger", lambda asked: long_answer if "looked-42" in asked.text else tool("Bash", command=LOOK))
    async with company.daemon() as daemon:
        company.orders(*(step(name, "debugger") for name in "123"))
        await until(lambda: len(model.asked("debugger")) == 6)
        daemon.send_signal(signal.SIGSTOP)
        frozen.set()
        journals = company.home.root / "journals"
        await until(lambda: sum(b"A long thought" in one.read_bytes() for one in journals.iterdir()) == 3)
        daemon.kill()
        await until(lambda: not processes_under(company.home.root))
    assert sum((await costs.by_project(company.db, 0)).values()) < model.billed - 2 * min(model.bills[-3:])

    for _ in range(2):
        await close_abandoned_runs(company.app)
        assert sum((await costs.by_project(company.db, 0)).values()) == pytest.approx(model.billed, abs=1e-4)
    assert not journals.exists() and not await runs.still_open(company.db)


async def test_a_response_that_begins_after_kin_has_died_is_booked(company):
    model = company.model
    await company.add_project()
    model.script("pm", held := Held(replace(prose("A thought."), pause=asyncio.Event().wait)))
    async with company.daemon() as daemon:
        company.owner.write("/new shop Fix it")
        await held.reached.wait()
        daemon.kill()
        await asyncio.sleep(1)  # A slow model: the launcher notices Kin's death well before the response begins.
        held.release.set()
        await until(lambda: not processes_under(company.home.root))
    await close_abandoned_runs(company.app)
    assert sum((await costs.by_project(company.db, 0)).values()) == pytest.approx(model.bills[0], rel=0.01)


async def test_sigterm_ends_a_running_gate_and_exits_cleanly(company):
    await company.add_project(gates={"slow": "touch begun; trap '' TERM; sleep 300"})
    company.model.script("backend_dev", *write("a.txt", "1"), done())
    async with company.daemon() as daemon:
        company.orders()
        await until(lambda: list(company.home.root.glob("worktrees/SHOP-1/gates/begun")))
        daemon.send_signal(signal.SIGTERM)
        assert await daemon.wait() == 0
    assert not processes_under(company.home.root)
    assert (await tasks.get(company.db, "SHOP-1")).status is Status.CHECKING


async def test_a_merge_that_moved_the_branch_just_before_a_crash_is_not_made_again(company):
    await company.add_project()
    await company.ready_to_merge()
    commit = (await company.reaches("ready")).check.commit
    await company.stop()
    async with company.db.transaction() as tx:
        await lifecycle.move(tx, await tasks.get(tx, "SHOP-1"), Status.MERGING)
    company.git("merge", "--ff-only", commit)
    company.git("commit", "--allow-empty", "-m", "The owner went on")

    await company.start()
    assert (await company.reaches("done")).merged == commit
    assert company.git("rev-list", "--count", "main") == "3"


async def test_a_step_cut_off_by_a_crash_does_not_hide_its_neighbours_failure(company):
    await company.add_project()
    company.model.always("debugger", held := Held(done()))
    company.orders(step("1", "debugger"), step("2", "debugger"))
    await held.reached.wait()
    await company.stop()
    async with company.db.transaction() as tx:
        cut_off, failed = await steps.of_task(tx, "SHOP-1")
        await steps.change(tx, cut_off.id, status="running")
        await steps.change(tx, failed.id, status="failed", failure=phrase("It broke."))

    await company.start()
    await company.owner.sees("It broke.", button="Retry")


@pytest.mark.parametrize("where", ["pm", "backend_dev"])
async def test_work_that_keeps_bringing_kin_down_stops_and_says_so(company, where):
    await company.add_project()
    company.model.script(where, held := Held(done()))
    company.orders()
    await held.reached.wait()
    await company.stop()
    async with company.db.transaction() as tx:
        for one in await steps.of_task(tx, "SHOP-1"):
            await steps.change(tx, one.id, status="running")
            await CrashCounter(f"step:{one.id}").store(tx, 5)
        await tasks.change(tx, "SHOP-1", crashes=5 if where == "pm" else 0)

    await company.start()
    await company.owner.sees("Kin went down 5 times", button="Retry")
    assert len(company.model.asked(where)) == 1


@pytest.mark.sandbox
async def test_a_project_that_was_being_added_during_the_crashes_is_not_dropped(company):
    company.model.always("survey", answer(about="A shop."))
    async with company.db.transaction() as tx:
        for stage in ("opening", "surveying"):
            await CrashCounter(f"onboarding:1:{stage}").store(tx, 5)
    owner = company.owner
    card = owner.write(f"/add {make_repo(company.folder / 'tea', {'Makefile': 'test:;true'})}")
    for _ in range(2):
        await owner.tap(card := await owner.sees("Kin went down 5 times", button="Retry", after=card), "Retry")
    await owner.sees("Take on tea?")


async def cut_off_message(company, crashes):
    """Leaves a message as that many crashes in a row would, and starts Kin again."""
    company.model.script("intake", held := Held(done()))
    company.model.always("intake", answer(reply="Read at last.", actions=[]))
    company.owner.write("Hello")
    await held.reached.wait()
    [message] = await messages.pending(company.db)
    assert await CrashCounter(message.holder).load(company.db) == 1
    await company.stop()
    async with company.db.transaction() as tx:
        await CrashCounter(message.holder).store(tx, crashes)
    await company.start()


async def test_a_message_that_keeps_bringing_kin_down_waits_for_retry_and_is_not_typed_again(company):
    await cut_off_message(company, 5)
    card = await company.owner.sees("Kin went down 5 times", button="Retry")
    assert "Hello" in card.text and len(company.model.asked("intake")) == 1 and not await messages.pending(company.db)
    await company.owner.tap(card, "Retry")
    await company.owner.sees("Read at last.")
    assert "Hello" in company.model.asked("intake")[-1].text


async def test_a_message_under_suspicion_holds_back_no_later_one(company):
    await cut_off_message(company, 4)
    await company.owner.sees("went down several times while working on this. Your message is kept")
    company.owner.write("Are you there?")
    await company.owner.sees("Read at last.")
    assert "Hello\nAre you there?" in company.model.asked("intake")[-1].text
