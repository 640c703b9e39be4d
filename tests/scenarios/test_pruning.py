"""The daily backup, and what is forgotten with time."""

import threading
import time

from agents.execution.engine.transcripts import config_folder
from agents.execution.workspace.repository import Repository
from agents.execution.workspace.worktree import Worktree
from agents.integrations.events import IssueWanted
from agents.maintenance.daily import DAILY_KEPT
from agents.maintenance.pruning import DAY, prune
from agents.production.shell import run_merged
from agents.projects import secrets
from agents.projects.projects import remove_project
from agents.runtime.calls import Call
from agents.schedules.firing import run_now
from agents.support import bots
from agents.tasks.steering_operations import cancel_task
from bot.demo.model import tool
from storage.auth.people import LOCAL
from storage.chat import messages
from storage.chat.messages import NewMessage
from storage.maintenance import pruning
from storage.projects import projects
from storage.runtime import approvals
from storage.runtime.events import publish
from storage.runtime.outbox import OWNER
from storage.support import conversations, desks, tickets
from storage.support.tickets import ClientReport
from tests.company import SHOP_GATES, Held, done
from tests.repos import write_files
from tests.waiting import until


async def kinds(db):
    return {row[0] for row in await db.rows("SELECT kind FROM events")}


async def test_old_traces_go_and_decisions_and_unfinished_things_stay(company, monkeypatch, tmp_path):
    db, home, clock = company.db, company.home, time.time
    monkeypatch.setattr(pruning, "BATCH", 2)
    await company.add_project(gates=SHOP_GATES)
    await company.owner.tap(await company.ready_to_merge(), "Merge")
    await company.owner.sees("merged as")
    await until(lambda: db.value("SELECT closed FROM tasks"))
    await company.stop()
    old, waiting, outside = home.root / "uploads/old", home.root / "uploads/waiting", tmp_path / "own"
    stuck = home.root / "uploads/stuck"
    relayed = home.root / "uploads/relayed"
    logs = [home.root / name for name in ("logs/onboarding-1/test.log", "deploys/shop/1/deploy.log", "shown/x.diff")]
    write_files(tmp_path, dict.fromkeys((old, waiting, outside, relayed, *logs), "x"))
    async with db.transaction() as tx:
        await messages.add(tx, NewMessage(address=OWNER, text="", attachments=(stuck, old, outside)), None)
        await messages.add(tx, NewMessage(address=OWNER, text="", attachments=(waiting,)), 1)
        await publish(tx, IssueWanted())
        client = await conversations.add(tx, "shop", "Ann", "en")
        await messages.add(tx, NewMessage(address=OWNER, text="", attachments=(relayed,)), None)
        await tickets.add(
            tx, "shop", client.id, "SHOP-1", ClientReport(title="", brief="", words="", pictures=(relayed,))
        )
        for _ in range(3):
            await run_now(tx, company.app.config.now, LOCAL, "morning-digest")
        await secrets.offer(Call(company.app, tx, LOCAL), "", {"SMTP_PASSWORD": "hunter2"})
        await desks.add_offer(tx, person_id=LOCAL.id, bot_id=5, sealed="a token")
        await bots.place(tx, (await desks.unchecked_offers(tx))[0], "shop_bot", "a token")
    await Worktree(Repository(company.repo), home.root / "worktrees/question-1.look/code").show("main")

    downloads, python, unused = (home.root / "cache" / name for name in ("a.deploy/npm", "a.deploy/python", "b.deploy"))
    write_files(home.root, {downloads / "x": "", python / "x": "", unused / "x": "", "worktrees/a.deploy/1/app": ""})

    def traces():
        return [*config_folder().glob("projects/*/*.jsonl"), *home.root.glob("tasks/*/logs/*")]

    before, posts = await kinds(db), await db.value("SELECT count(*) FROM outbox")
    await prune(company.app)
    assert await kinds(db) == before and len(traces()) >= 2
    assert downloads.exists() and unused.exists()
    assert all(path.exists() for path in (old, *logs, home.root / "worktrees/question-1.look"))
    assert "hunter2" in home.secrets.read_text() and len(await approvals.pending(db)) == 2

    monkeypatch.setattr(time, "time", lambda: clock() + 31 * DAY)
    await prune(company.app)
    assert before - await kinds(db) == {"run.acted"}
    assert not traces() and not await db.value("SELECT count(*) FROM inbox")
    assert "hunter2" not in home.secrets.read_text() and not await approvals.pending(db)
    assert not await db.value("SELECT count(*) FROM bot_offers")

    assert (downloads.exists(), python.exists(), unused.exists()) == (False, True, False)
    assert len(company.git("worktree", "list").splitlines()) == 1
    assert [path.name for path in home.root.glob("worktrees/*")] == ["a.deploy"]

    monkeypatch.setattr(time, "time", lambda: clock() + 400 * DAY)
    stuck.mkdir()  # It cannot be unlinked, and must not keep the rest from going.
    await prune(company.app)
    left = await kinds(db)
    assert {"approval.asked", "approval.decided", "task.merged", IssueWanted.kind} <= left and "step.done" not in left
    assert 0 < await db.value("SELECT count(*) FROM outbox") < posts
    assert (old.exists(), waiting.exists(), outside.exists()) == (False, True, True)
    assert relayed.exists() and not any(path.exists() for path in logs)
    assert await db.value("SELECT count(*) FROM schedule_runs") == 1


async def test_the_daily_round_backs_up_and_clears_a_worktree_only_once_its_work_is_saved(company):
    db, home = company.db, company.home
    repo = await company.add_project()
    working = Held(done())
    company.model.script("backend_dev", tool("Write", file_path="idea.txt", content="unsaved"), working)
    company.orders()
    await working.reached.wait()
    away = repo.rename(repo.with_name("away"))
    async with db.transaction() as tx:
        await cancel_task(Call(company.app, tx, LOCAL), task="SHOP-1")
    await until(lambda: db.value("SELECT closed FROM tasks"))
    await company.stop()
    await prune(company.app)
    assert (home.root / "worktrees/SHOP-1/0/idea.txt").exists()

    away.rename(repo)
    write_files(
        home.root, {f"backups/daily-2020-01-{day:02}.zip": "" for day in range(1, 10)} | {"backups/kin-1.zip": ""}
    )
    await company.start()
    await until(lambda: not (home.root / "worktrees/SHOP-1").exists())
    assert company.git("show", "refs/kin/SHOP-1-step-1:idea.txt").strip() == "unsaved"
    daily = sorted(home.root.glob("backups/daily-*"))
    assert len(daily) == DAILY_KEPT and daily[-1].stat().st_size and (home.root / "backups/kin-1.zip").exists()


async def test_a_long_daily_backup_does_not_hold_up_kins_exit(company, monkeypatch):
    threads = []
    monkeypatch.setattr("agents.maintenance.daily.back_up", lambda *_: threads.append(threading.current_thread()))
    await company.stop()
    await company.add_project()
    await company.start()
    [backing_up] = await until(lambda: threads)
    assert backing_up.daemon


async def test_a_removed_project_leaves_no_copy_of_its_keys(company):
    write_files(await company.add_project(copy_files=[".env"]), {".env": "KEY=1"})
    await run_merged(company.app, await projects.get(company.db, "shop"), "true", seconds=60)
    await prune(company.app)
    assert any(company.home.root.rglob(".env"))
    async with company.db.transaction() as tx:
        await remove_project(tx, LOCAL, "shop")
    await prune(company.app)
    assert not any(company.home.root.rglob(".env")) and len(company.git("worktree", "list").splitlines()) == 1
