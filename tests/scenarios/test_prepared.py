"""Tasks borrow worktrees where setup has already run, and the gates still see only the commit."""

import os
import sys
from contextlib import suppress

import pytest

from agents.tasks.events import TaskMoved, TaskSteered
from agents.tasks.pipeline.lifecycle import record
from agents.tasks.prepared.room import Allotment, Demand, allot
from bot.demo import shop
from bot.demo.model import tool
from storage.tasks import tasks, usage
from storage.tasks.tasks import NewTask, Status
from tests.company import SHOP_GATES, done, fix_cart, write
from tests.waiting import until

WANTED = 4 if sys.platform == "linux" else 2
STAMP = "date +%s%N > {}/stamp"
INSTALL = f"mkdir node_modules && cp requirements.txt node_modules/lib && {STAMP.format('node_modules')}"
FILES = shop.FILES | {"requirements.txt": "one\n", "docs/a.md": "A.\n", ".gitignore": "node_modules\nleftover\n"}


def installed(company, text="one\n"):
    """The stamp of each prepared worktree that has that installed."""
    stamps = set()
    for stamp in company.home.root.glob("prepared/shop/*/node_modules/stamp"):
        with suppress(OSError):
            stamps |= {stamp.read_text()} if (stamp.parent / "lib").read_text() == text else set()
    return stamps - {""}


async def test_a_project_in_use_installs_only_for_a_new_manifest_and_no_task_sees_anothers_leftovers(company):
    owner, model = company.owner, company.model
    seen = "cat node_modules/stamp; ls -R . docs/.git; true"
    await company.add_project(files=FILES, setup=f"rm -rf node_modules; {INSTALL}", gates={"seen": seen, **SHOP_GATES})
    await until(lambda: installed(company))  # The first task is expected.
    hidden = "mkdir docs/.git; touch docs/.git/leftover; mkfifo docs/leftover"
    litter = tool("Bash", command=f"touch leftover node_modules/leftover; {hidden}; echo more > more.txt")
    model.script("backend_dev", litter, done())
    await owner.tap(await owner.sees(button="Merge", after=company.orders()), "Merge")
    await company.reaches("done")
    before = await until(lambda: len(stamps := installed(company)) >= WANTED and stamps)

    model.script("backend_dev", tool("Bash", command=seen), *write("test_coupon.py", shop.NEW_TEST), *fix_cart())
    card = await owner.sees("fails before, passes after", button="Merge", after=company.orders(route="debug"))
    check = (await company.reaches("ready", "SHOP-2")).check
    for output in (model.asked("backend_dev")[3].last_result, check.gates[0].output()):
        assert f"{output.split()[0]}\n" in before and "more.txt" in output and "leftover" not in output
    assert installed(company) == before
    await owner.tap(card, "Merge")
    await company.reaches("done", "SHOP-2")

    model.script("backend_dev", *write("requirements.txt", "two\n"), done())
    await company.set("gates.seen", "grep two node_modules/lib")
    await owner.tap(await owner.sees("seen ✓", button="Merge", after=company.orders()), "Merge")
    await until(lambda: len(installed(company, "two\n")) >= WANTED)

    await company.reaches("done", "SHOP-3")
    voice = company.home.folder("cache", ".voice")
    os.utime(voice, (0, 0))
    company.app.config.change("limits.cache_gb", 1e-9)
    await company.set("about", "A shop.")
    await until(lambda: not any(company.home.root.glob("[pc]*e*/shop")))
    assert len(company.git("worktree", "list").splitlines()) == 1 and voice.exists()


async def test_the_first_install_runs_alone_so_that_the_others_find_its_downloads(company):
    download = '{ touch node_modules/cold; sleep 2; mkdir -p "$XDG_CACHE_HOME/wheel"; }'
    setup = f'{INSTALL}; [ -d "$XDG_CACHE_HOME/wheel" ] || {download}'
    await company.add_project(files=FILES, setup=setup, gates=SHOP_GATES)
    company.model.script("backend_dev", *fix_cart())
    await company.owner.sees(button="Merge", after=company.orders())
    await until(lambda: len(installed(company)) >= WANTED)
    assert len(list(company.home.root.glob("prepared/shop/*/node_modules/cold"))) == 1


def test_the_disk_goes_to_open_tasks_first_and_then_to_the_most_recent_projects():
    def demand(**more):
        return Demand(**{"wanted": 4, "lent": 0, "worktree_bytes": 10, "cache_bytes": 20, "working": False} | more)

    shares = allot([demand(), demand(), demand(), demand(working=True, lent=1)], 125)
    assert list(shares) == [Allotment(4, True), Allotment(1, True), Allotment(0, False), Allotment(1, True)]


async def test_a_tasks_duration_is_the_time_that_the_owner_waited(db):
    async with db.transaction() as tx:
        task = await tasks.add(tx, NewTask(project_id=None, title="Fix", brief="Fix."), 0)
        history = [
            (0, TaskMoved(status=Status.PLANNING, was=Status.DRAFT)),
            (2, TaskMoved(status=Status.RUNNING, was=Status.PLANNING)),
            (10, TaskSteered(what="pause")),
            (100, TaskSteered(what="resume")),
            (120, TaskMoved(status=Status.READY, was=Status.CHECKING)),
            (900, TaskMoved(status=Status.RUNNING, was=Status.READY)),
            (903, TaskMoved(status=Status.READY, was=Status.CHECKING)),
        ]
        for seconds, event in history:
            await record(tx, task, event.model_copy(update={"at": task.created_at + seconds}))
    assert await usage.seconds_waited(db, task) == pytest.approx(10 + 20 + 3)
