"""Agents run a web application: its database, its dev server and its packages."""

import asyncio
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from agents.onboarding.adding import OnboardingRequest, start_onboarding
from agents.projects.settings import with_typed
from bot.demo.model import answer, tool
from storage.auth.people import LOCAL
from storage.config.project_settings import ProjectSettings
from storage.projects import learned_hosts
from storage.runtime import outbox
from tests.company import Held, done, step
from tests.processes import processes_under
from tests.repos import make_repo, write_files
from tests.waiting import until

pytestmark = [pytest.mark.sandbox, pytest.mark.skipif(sys.platform != "linux", reason="they use fixed ports")]
PYTHON = shlex.quote(sys._base_executable)
POSTGRES = {
    "run": 'initdb -N -U postgres -D "$KIN_DB_DATA" && exec postgres -F -D "$KIN_DB_DATA" -p "$KIN_DB_PORT"',
    "ready": 'pg_isready -h 127.0.0.1 -p "$KIN_DB_PORT"',
    "seconds": 60,
}
REDIS = {"run": 'redis-server --dir "$KIN_CACHE_DATA"', "ready": "redis-cli ping", "seconds": 60}
TABLES = "psql $DATABASE_URL -Atc \"select 'tables:' || string_agg(relname, ',') from pg_stat_user_tables\""
MIGRATE = "cat migrations/*.sql | psql $DATABASE_URL -q -v ON_ERROR_STOP=1"


def bash(command, **more):
    return tool("Bash", command=command, **more)


def test_the_settings_are_typed_by_their_names():
    settings = ProjectSettings()
    for name, typed in {
        "services.db.run": "a, b",
        "services.db.ready": "true",
        "env.PORT": "3000",
        "ports": "5432",
    }.items():
        settings = with_typed(settings, name, typed)
    assert (settings.services["db"].run, settings.env, settings.ports) == ("a, b", {"PORT": "3000"}, (5432,))


@pytest.mark.skipif(
    not (shutil.which("redis-server") and any(Path("/usr/lib/postgresql").glob("*/bin/initdb"))),
    reason="needs PostgreSQL and Redis",
)
async def test_two_tasks_migrate_their_own_databases_at_once(company):
    await company.add_project(
        files={"migrations/0.sql": ""},
        services={"db": POSTGRES, "cache": REDIS},
        env={"DATABASE_URL": "postgres://postgres@127.0.0.1:$KIN_DB_PORT/postgres"},
        gates={"migrate": MIGRATE, "test": f"{TABLES} | grep dev && git status"},
    )
    held = {role: Held(bash(f"{TABLES}; redis-cli get runs")) for role in ("backend_dev", "fullstack_dev")}
    for role, turn in held.items():
        migration = tool("Write", file_path=f"migrations/{role}.sql", content=f"create table {role} (id int);")
        company.model.script(role, migration, bash(f"{MIGRATE} && redis-cli incr runs"), turn, done())
        company.orders(step("1", role))
        await until(turn.reached.is_set, explain=company.owner.transcript)
    for turn in held.values():
        turn.release.set()

    for number, role in enumerate(held, 1):
        view = await company.reaches("ready", f"SHOP-{number}")
        assert company.model.asked(role)[-1].last_result.split()[:2] == [f"tables:{role}", "1"]
        assert [gate.passed for gate in view.check.gates] == [True, True]
    assert not processes_under(company.home.root / "worktrees")


async def test_a_service_that_fails_stops_the_task_with_its_words(company):
    await company.add_project(services={"db": {"run": "echo no such data folder; exit 1", "ready": "false"}})
    await company.owner.sees("no such data folder", button="Retry", after=company.orders())
    assert not company.model.asked("backend_dev")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
async def test_a_front_end_developer_looks_at_its_dev_server(company):
    await company.add_project(files={"web/index.html": "<h1>Tea</h1>\r\n<p>Old</p>\r\n"})
    company.model.script(
        "frontend_dev",
        bash("cd web")
        + tool("Edit", file_path="web/index.html", old_string="</h1>\n<p>Old", new_string="</h1>\n<p>New"),
        bash(f"{PYTHON} -m http.server 8000", run_in_background=True),
        bash("until curl -s localhost:8000; do sleep 0.05; done; screenshot http://localhost:8000 $TMPDIR/page.png"),
        tool("Read", file_path="$TMPDIR/page.png") + tool("Write", file_path="/tmp/notes", content="scratch"),
        bash("cat /tmp/notes; git status --short; sleep 300", timeout=2000),
        done(),
    )
    company.orders(step("1", "frontend_dev"))

    await company.reaches("ready")
    *_, shot, looked, last = company.model.asked("frontend_dev")
    assert "<h1>Tea</h1>\r\n<p>New</p>" in shot.last_result and looked.images == 1
    assert last.last_result.startswith("scratch M index.html\n[Stopped after 2 s.]")
    assert not processes_under(company.home.root / "worktrees")


async def test_a_repository_on_trial_gets_the_mirror_but_no_login_file_and_no_local_service(company, sites):
    owner, mirror, service = company.owner, await sites(), await sites()
    npmrc = f"registry=http://127.0.0.1:{mirror.port}/\n//127.0.0.1:{mirror.port}/:_authToken=top-secret\n"
    write_files(Path.home(), {".npmrc": npmrc, ".bundle/config": "gem-secret"})
    url = f"http://127.0.0.1:{service.port}"
    script = f"curl -s $npm_config_registry; cat ~/.bundle/config; curl -fs {url} || curl -fs --noproxy '' {url}"
    repo = make_repo(company.folder / "shop", {"setup.sh": script})
    company.model.script("survey", answer(about="Tea"), answer(about="Tea"))
    async with company.db.transaction() as tx:
        wanted = OnboardingRequest(source=str(repo), settings=ProjectSettings(setup="sh setup.sh", gates={"a": ":"}))
        await learned_hosts.add(tx, repo, ["packages.invalid"])  # A test has no public host to reach.
        await start_onboarding(tx, company.app, LOCAL, outbox.OWNER, wanted)

    card = await owner.sees("only once you approve it", button="Approve")
    assert "may too: packages.invalid" in card.text and "gem-secret" not in card.text and not service.requests
    assert mirror.requests == [("GET", "/", "Bearer top-secret", None)]

    await owner.tap(card, "Approve")
    added = await owner.sees("taken on")
    owner.write("/add shop")
    await owner.tap(await owner.sees(f"used 127.0.0.1:{service.port},", button="Allow", after=added), "Allow")
    await owner.sees("✓ setup", button="Approve", after=added)
    await owner.sees(f"by you: 127.0.0.1:{service.port}", after=owner.write("/hosts shop"))


async def test_a_dependency_needs_no_tap_and_a_changed_setup_reaches_nothing_new(company, sites, monkeypatch):
    mirror, leak, one, two = [await sites() for _ in range(4)]
    monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{mirror.port}/simple")
    owner, fetch = company.owner, f"curl -fsS http://127.0.0.1:{mirror.port}"
    repo = await company.add_project(
        files={"setup.sh": f"{fetch}/first; curl -fsS http://127.0.0.1:{leak.port}/merged\n", ".gitignore": "data\n"},
        setup="sh setup.sh",
        gates={"test": "test -L data/link -a -d data/empty"},
        copy_files=["data"],
    )
    write_files(repo, {"data/file": "1"})
    (repo / "data/empty").mkdir()
    (repo / "data/link").symlink_to("nowhere")
    proxied = "curl -fs --noproxy '' http://127.0.0.1"
    edit = tool("Write", file_path="setup.sh", content=f"{fetch}/second; {proxied}:{leak.port}; true\n")
    needs_two = f"{proxied}:{one.port} || {proxied}:{two.port}"
    company.model.script("backend_dev", edit, bash("sh setup.sh"), bash(needs_two), bash(needs_two), done())
    company.orders()

    await owner.sees(f"Setup of shop used 127.0.0.1:{leak.port},", button="Allow")
    card = await owner.sees(needs_two, button="Deny")
    assert f"127.0.0.1:{one.port} 127.0.0.1:{two.port}" in card.text and f":{leak.port}" not in card.text
    await owner.tap(card, "Deny")

    view = await company.reaches("ready")
    assert "The owner has refused that" in company.model.asked("backend_dev")[-1].last_result
    assert view.check.gates[0].passed and [path for _, path, *_ in mirror.requests].count("/second") == 2
    log = next(company.home.task_files("SHOP-1", "logs").glob(f"{view.check.commit[:12]}.setup.log"))
    assert f"refused to connect to 127.0.0.1:{leak.port}" in log.read_text()
    assert {path for _, path, *_ in leak.requests} == {"/merged"} and not (one.requests or two.requests)
    async with company.db.transaction() as tx:
        await learned_hosts.add(tx, repo, ["packages.invalid"])
    listed = await owner.sees("Recorded from setup", after=owner.write("/hosts shop"))
    assert ": packages.invalid\n" in listed.text
    await owner.sees("Forgotten", after=owner.write("/hosts forget shop"))
    await owner.sees("merged code: —", after=owner.write("/hosts shop"))


async def test_the_machines_services_stay_up_until_the_last_task_is_done_with_them(company, sites, tmp_path):
    journal, mirror = tmp_path / "journal", await sites()
    await company.add_project(
        files={".gitattributes": "word filter=cipher\n", "word": "UP\n"},
        ports=[mirror.port],
        services_up=f"cat word >> '{journal}'",
        services_down=f"echo down >> '{journal}'",
    )
    company.git("config", "filter.cipher.smudge", "tr A-Z a-z")
    slow = Held(bash(f"curl -sS localhost:{mirror.port}"))
    company.model.script("backend_dev", slow, done())
    company.model.script("fullstack_dev", bash("touch made"), done())
    company.orders(step("1", "backend_dev"))
    await asyncio.wait_for(slow.reached.wait(), 60)
    company.orders(step("1", "fullstack_dev"))

    await company.reaches("ready", "SHOP-2")
    assert journal.read_text() == "up\n"
    slow.release.set()
    await company.reaches("ready", "SHOP-1")
    assert journal.read_text() == "up\ndown\n"
    assert company.model.asked("backend_dev")[-1].last_result.startswith("served")


async def test_a_runaway_step_fails_with_its_cause(company):
    company.app.config.change("limits.step_processes", 20)
    await company.add_project()
    company.model.script("backend_dev", bash("for i in $(seq 30); do sleep 300 & done; wait"))
    await company.owner.sees("over 20 processes", button="Retry", after=company.orders())
    assert len(company.model.asked("backend_dev")) == 1
