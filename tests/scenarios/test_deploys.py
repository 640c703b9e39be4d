"""A merge goes live on exactly its commit, once, and production is put back when it does not."""

import json
import os
import shutil

import psutil
import pytest

from agents.deploys import offers, running
from agents.deploys.events import TaskDeployed
from agents.deploys.views import list_deploys
from agents.runtime.approvals import decide
from agents.tasks.pipeline import lifecycle
from bot.demo import shop
from storage.auth import people
from storage.auth.people import KIN, LOCAL, AccessLevel, Person
from storage.deploys import deploys
from storage.deploys.deploys import DeployState
from storage.runtime import events
from storage.tasks import tasks
from storage.tasks.tasks import NewTask, Status
from tests.company import kin, start_kin
from tests.repos import commit_files, write_files
from tests.waiting import until


@pytest.fixture
async def server(company, tmp_path, monkeypatch):
    """A folder that stands for production. Its `journal` has a line for each command that ran."""
    monkeypatch.setattr(running, "HEALTH_SECONDS", 2)
    monkeypatch.setattr(running, "HEALTH_PAUSE", 0.05)
    folder = tmp_path / "server"
    write_files(folder, {"journal": ""})
    await company.add_project(
        files=shop.FILES | {".gitignore": ".env\nbuilt\n"},
        deploy=f'echo "deploy $KIN_COMMIT $KIN_PREVIOUS_COMMIT" >> {folder}/journal; cp -f cart.py {folder}',
    )
    return folder


def journal(server):
    return [line.split() for line in (server / "journal").read_text().splitlines()]


async def merge(company, files):
    """A task that has just been merged, without the team's work before it."""
    commit = commit_files(company.repo, files)
    async with company.db.transaction() as tx:
        task = await lifecycle.open_task(tx, LOCAL, NewTask(project_id="shop", title="Change", brief=""), draft=True)
        await lifecycle.finish(tx, await lifecycle.move(tx, task, Status.MERGING), commit)
    return commit


async def announced(company, *task_ids):
    return [len(await events.latest_of_task(company.db, one, TaskDeployed, 9)) for one in task_ids]


async def test_a_merge_is_deployed_on_exactly_its_commit_and_undo_offers_the_revert(company, server):
    owner = company.owner
    write_files(company.repo, {".env": "KEY=1\n"})
    await company.set("copy_files", [".env"])
    await company.set("setup", "cp .env built")
    await company.set("after_task", f'cat built > {server}/hook; echo "$KIN_TASK $KIN_COMMIT" >> {server}/hook')
    await company.set("health_check", f"test -e built && {{ test -e {server}/up || ! touch {server}/up; }}")
    await merge(company, {"NOTES.md": "Notes\n"})
    old = (await owner.sees(button="Deploy")).saved()
    merged = await merge(company, {"cart.py": "# second\n"})
    card = await owner.sees("SHOP-2", button="Deploy")
    commit_files(company.repo, {"cart.py": "# second\n", "later.txt": "Not offered"})

    assert "out of date" in await owner.tap(old, "Deploy")
    await owner.tap(card, "Deploy")
    done = await owner.sees("Deployed shop")
    assert journal(server) == [["deploy", merged]] and (server / "cart.py").read_text() == "# second\n"
    assert "SHOP-1" in done.text and not done.silent
    await until(lambda: (server / "hook").read_text() == f"KEY=1\nSHOP-2 {merged}\n")

    await owner.tap(done, "Undo SHOP-2")
    await owner.tap(await owner.sees("SHOP-2 is undone, but still live", button="Deploy"), "Deploy")
    await owner.sees("Deployed shop", after=done)
    assert journal(server)[1] == ["deploy", company.git("rev-parse", "main"), merged]
    assert (server / "cart.py").read_text() == shop.FILES["cart.py"]
    assert await announced(company, "SHOP-1", "SHOP-2") == [1, 1]


async def test_a_sick_release_is_rolled_back_and_a_task_undone_before_it_went_live_is_not_announced(
    company, server, monkeypatch
):
    monkeypatch.setattr(running, "HEALTH_PAUSE", running.HEALTH_SECONDS)
    owner = company.owner
    await company.set("health_check", f"! grep broken {server}/cart.py")
    await company.set("rollback", f'git show "$KIN_PREVIOUS_COMMIT:cart.py" > {server}/cart.py')
    await company.set("autonomy.deploy", True)
    await merge(company, {"cart.py": "# good\n"})
    first = await owner.sees("Deployed shop")
    assert "without asking" in first.text

    await merge(company, {"cart.py": "# broken\n"})
    card = await owner.sees("Rolled back")
    assert "health check failed" in card.text and "# broken" in card.text
    assert (server / "cart.py").read_text() == "# good\n"
    await owner.tap(card, "Log")
    assert b"== rollback ==" in (await owner.sees(document=".log")).document

    await owner.tap(card, "Undo SHOP-2")
    await owner.tap(await owner.sees("did not end well", button="Deploy"), "Deploy")
    await owner.sees("Deployed shop", after=card)
    assert await announced(company, "SHOP-1", "SHOP-2") == [1, 0]


async def test_an_approval_that_waited_its_turn_never_puts_an_older_commit_over_a_newer_one(company, server):
    older = company.git("rev-parse", "main")
    newer = commit_files(company.repo, {"cart.py": "# newer\n"})
    async with company.db.transaction() as tx:
        for commit in (newer, older):
            await offers.deploy_now(tx, LOCAL, "shop", commit)

    await company.owner.sees(f"A newer commit, {newer[:7]}, has been deployed since.")
    assert journal(server) == [["deploy", newer]]

    async with company.db.transaction() as tx:
        failing, _ = [await offers.deploy_now(tx, who, "shop", older) for who in (LOCAL, KIN)]
        await offers.offer(tx, await offers.request_deploy(tx, LOCAL, "shop"), newer)
        await offers.finish(tx, failing, DeployState.FAILED)
        assert [one.revision for one in await deploys.in_state(tx, [DeployState.OFFERED, DeployState.QUEUED])] == [
            newer
        ]


@pytest.mark.parametrize("standing", [AccessLevel.OWNER, AccessLevel.MEMBER])
async def test_merge_and_deploy_is_one_tap_for_an_owner_and_only_merges_for_a_member(company, server, standing):
    person, chat = Person(id=7, name="Ann", role=standing, projects=("shop",)), company.bot.chat(7)
    await company.ready_to_merge(route="hotfix")
    async with company.db.transaction() as tx:
        await people.save(tx, person)
        await decide(tx, person, (await company.reaches("ready")).approvals[0].id, "merge_and_deploy")

    if standing is AccessLevel.OWNER:
        await company.owner.sees("Deployed shop")
        assert shop.FIX in (server / "cart.py").read_text()
    else:
        card = await company.owner.sees(button="Not now")
        await chat.sees("Only the owner can deploy")
        assert "do not have the right" in await company.owner.tap(card, "Deploy", by=chat)
        await chat.sees("do not have the right", after=chat.write("/deploy shop"))
        assert not journal(server) and (await tasks.get(company.db, "SHOP-1")).merged
        assert await list_deploys(company.db, person.model_copy(update={"projects": ()})) == []


async def test_a_deploy_and_a_hook_cut_off_by_a_restart_or_a_stop_are_reported_and_not_repeated(company, server):
    owner = company.owner
    for name in ("deploy", "after_task"):
        await company.set(name, f"echo {name} $$ >> {server}/journal; sleep 600")
    await merge(company, {"NOTES.md": "Notes\n"})
    await owner.tap(await owner.sees(button="Deploy"), "Deploy")
    await until(lambda: len(journal(server)) == 2)

    await company.stop()
    await company.start()
    card = await owner.sees("is uncertain")
    await owner.sees("may or may not have finished")
    assert len(journal(server)) == 2 and await announced(company, "SHOP-1") == [0]

    await owner.tap(await owner.sees(button="Deploy", after=owner.write("/deploy shop")), "Deploy")
    await until(lambda: len(journal(server)) == 3)
    await merge(company, {"NOTES.md": "More\n"})
    await until(lambda: len(journal(server)) == 4)
    owner.write("/stop")
    await owner.sees("stopped with /stop", after=card)
    await owner.sees("Nothing is running")
    assert not any(psutil.pid_exists(int(pid)) for _, pid in journal(server))


async def test_the_command_line_exits_with_the_outcome_with_or_without_a_daemon(company, server):
    ran = await kin("deploy", "shop", "--json")
    assert (ran.code, json.loads(ran.out)["commit"]) == (0, company.git("rev-parse", "main"))

    await company.stop()
    await company.set("deploy", "echo error: no space; false")
    ran = await kin("deploy", "shop")
    assert ran.code == 4 and "error: no space" in ran.out and "No rollback command" in ran.out
    assert [one.state for one in await list_deploys(company.db, LOCAL, "shop")] == ["failed", "healthy"]

    await company.set("deploy", "sleep 600")
    deploying = await start_kin("deploy", "shop")
    await until(lambda: company.db.value("SELECT 1 FROM deploys WHERE state = 'deploying'"))
    assert "Stopped" in (await kin("stop")).out
    await deploying.communicate()
    assert deploying.returncode == 5

    await company.set("ops", {"slow": {"run": "sleep 600", "reads": True}})
    running = await start_kin("ops", "shop", "slow")
    await until(lambda: company.db.value("SELECT 1 FROM command_runs WHERE state = 'running'"))
    assert "Stopped" in (await kin("stop")).out
    assert b"stopped from the terminal" in (await running.communicate())[0] and running.returncode == 1


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="Git LFS is not installed")
async def test_a_deploy_gets_the_large_files_that_the_machine_lacks_or_does_not_run(company, server, tmp_path):
    remote = tmp_path / "remote.git"
    company.git("init", "--bare", remote)
    company.git("remote", "add", "origin", remote.as_uri())
    company.git("lfs", "install", "--local")
    commit_files(company.repo, {".gitattributes": "*.bin filter=lfs -text\n", "logo.bin": "A picture"})
    company.git("push", "origin", "main")
    await company.set("deploy", f"cp logo.bin {server}")

    shutil.rmtree(company.repo / ".git/lfs")
    assert (await kin("deploy", "shop")).code == 0
    assert (server / "logo.bin").read_text() == "A picture"

    shutil.rmtree(remote)
    assert (await kin("deploy", "shop")).code == 0, "with every file here, the remote is not needed"
    shutil.rmtree(company.repo / ".git/lfs")
    assert (await kin("deploy", "shop")).code == 1
    assert (server / "logo.bin").read_text() == "A picture"


async def test_a_rebased_task_goes_live_and_what_a_release_wrote_outlasts_its_folder(company, server):
    owner = company.owner
    await merge(company, {"NOTES.md": "Notes\n"})
    await owner.sees(button="Deploy")
    company.git("reset", "--hard", "HEAD~")
    commit_files(company.repo, {"pulled.txt": "A colleague's"})
    company.git("cherry-pick", (await tasks.get(company.db, "SHOP-1")).merged)
    for number in range(3):
        commit_files(company.repo, {"version": str(number)})
        sent = owner.write("/deploy shop")
        await owner.tap(await owner.sees(button="Deploy", after=sent), "Deploy")
        done = await owner.sees("Deployed shop", after=sent)
        if not number:
            [release] = company.home.root.glob("worktrees/shop.deploy/[0-9]")
            write_files(release, {"uploads/cat.png": "A cat", "app.log": "Started", "db": "Rows", "db-wal": "More"})
            os.utime(release / "db", (0, 0))
    assert await announced(company, "SHOP-1") == [1]
    [kept] = company.home.root.glob("deploys/shop/*/written")
    assert [path.read_text() for path in kept.rglob("*.*")] == ["A cat"] and not release.exists()
    assert str(kept) in done.text and (kept / "db").exists() and (kept / "db-wal").exists()


async def test_a_hook_and_named_commands_get_the_real_files_and_only_reading_goes_on_without(company, server):
    owner = company.owner
    company.git("config", "filter.cipher.smudge", "sed s/U2FsdGVk/plain/")
    await company.set("after_task", f"cp api.key {server}")
    await company.set("ops", {"look": {"run": "cat api.key", "reads": True}, "push": {"run": "cat api.key"}})
    await merge(company, {".gitattributes": "*.key filter=cipher\n", "api.key": "U2FsdGVk-key\n"})
    await until(lambda: (server / "api.key").exists() and (server / "api.key").read_text() == "plain-key\n")
    await owner.sees("plain-key", after=owner.write("/run shop look"))

    company.git("config", "--remove-section", "filter.cipher")
    await owner.sees("U2FsdGVk-key", after=owner.write("/run shop look"))
    await owner.tap(await owner.sees(button="Run", after=owner.write("/run shop push")), "Run")
    await owner.sees("would still be encrypted: api.key")
