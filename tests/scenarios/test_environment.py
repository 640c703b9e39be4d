"""The environment agent: from presets that fail to checks that Kin saw pass, and keeping them working."""

import asyncio

import pytest

from agents.execution.engine.transcripts import config_folder
from agents.onboarding import trial
from bot.demo import shop
from bot.demo.model import answer, tool
from storage.projects import projects
from tests.company import SHOP_GATES, Held, done, fix_cart, write
from tests.repos import make_repo, write_files
from tests.waiting import until

SURVEY = answer(about="A shop.")
UNITTEST = "python3 -m unittest"
NEEDS_DATA = """\
import os, unittest

class Data(unittest.TestCase):
    def test_folder(self):
        self.assertTrue(os.path.isdir("data") and os.environ["MODE"] == "test" and os.path.exists(os.environ["UP"]))
"""
CALLS_DATABASE = """\
import os, socket, unittest

class Database(unittest.TestCase):
    def test_connects(self):
        assert "PORT" in open(".env").read()
        with socket.create_connection(("127.0.0.1", {port})) as server:
            server.sendall(os.environ["DATABASE_URL"].encode())
"""


@pytest.mark.sandbox
async def test_a_hang_goes_to_the_agent_and_the_card_has_only_what_kin_saw_pass(company, monkeypatch):
    monkeypatch.setattr(trial, "IDLE_SECONDS", 2)
    owner, model = company.owner, company.model
    repo = make_repo(company.folder / "shop", {"Makefile": "test:\n\t@sleep 600\n", "test_data.py": NEEDS_DATA})
    recipe = {
        "services": {"db": {"run": 'touch "$KIN_DB_DATA/up" && sleep 600', "ready": 'test -e "$UP"'}},
        "env": {"MODE": "test", "UP": "$KIN_DB_DATA/up"},
        "gates": {"lint": "echo untidy; false", "format": "echo >> Makefile", "test": UNITTEST},
    }
    model.script(
        "environment",
        tool("Bash", command="mkdir data && echo made by hand"),
        answer(gates={"test": f"{UNITTEST} || true"}),
        answer(**recipe | {"gates": recipe["gates"] | {"big": "kill -9 $$"}}),
        answer(**recipe, setup="mkdir data"),
        answer(gates={"test": "false"}, needs=["The linter needs libtidy: install it, then tap Retry."]),
    )
    model.script("survey", SURVEY)

    card = await owner.sees("Take on shop?", button="Retry", after=owner.write(f"/add {repo}"))

    told = [request.text for request in model.asked("environment")]
    assert "stopped it as hung" in told[0] and "would pass whatever happens" in told[2]
    assert "FAIL: test_folder" in told[3] and "changed committed files" in told[3] and "It was killed" in told[3]
    for line in ("✓ setup: mkdir data", f"✓ test: {UNITTEST} · 1 test passed", "MODE=test", "needs libtidy"):
        assert line in card.text
    assert "did not see them pass: lint, format" in card.text and "untidy" not in card.text

    await owner.tap(card, "Approve")
    await owner.sees("taken on")
    settings = (await projects.get(company.db, "shop")).settings
    assert (settings.gates, list(settings.services)) == ({"test": UNITTEST}, ["db"])
    assert not any(company.home.folder("worktrees").glob("onboarding-*"))
    await until(lambda: not any(config_folder().glob("projects/*/*.jsonl")))


@pytest.mark.sandbox
async def test_the_owners_words_reach_the_agent_and_nothing_outside_is_used_before_a_tap(company):
    owner, model, heard = company.owner, company.model, []

    async def database(reader, writer):
        heard.append((await reader.read()).decode())
        writer.close()

    async with await asyncio.start_server(database, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        files = {"test_database.py": CALLS_DATABASE.format(port=port), ".gitignore": ".env"}
        repo = make_repo(company.folder / "shop", files)
        write_files(repo, {".env": f"PORT={port}\nDATABASE_URL=postgres://me:canary@localhost/real\n"})
        recipe = {"gates": {"test": UNITTEST}, "outside": {"ports": [port], "copy_files": [".env"]}}
        by_host = {"hosts": [f"localhost:{port}"]}
        model.script(
            "environment",
            tool("Bash", command="curl -sf https://packages.example.com"),
            answer(gates={}, outside={"services_up": f"touch {company.folder}/started"}),
            answer(gates={}, needs=["The tests need a database: start one, and say so."]),
            answer(**recipe | {"outside": by_host}, env={"DATABASE_URL": "postgres://127.0.0.1/real"}),
            answer(**recipe, env={"DATABASE_URL": "postgres://localhost/scratch"}),
        )
        model.script("survey", SURVEY)

        owner.write(f"/add {repo}")
        await owner.tap(await owner.sees("may reach: packages.example.com", button="Deny"), "Deny")
        await owner.tap(await owner.sees("with your rights: touch", button="Deny"), "Deny")
        await owner.tap(await owner.sees("need a database", button="Change"), "Change")
        card = await owner.sees(f"may reach: {port}", after=owner.write("the database is running, use my .env"))
        assert "localhost/scratch" in card.text and not heard
        await owner.tap(card, "Allow")
        await owner.tap(await owner.sees("✓ test", button="Approve", after=card), "Approve")
        await owner.sees("taken on")

    told = [request.text for request in model.asked("environment")]
    assert "has refused" in told[1] and "use my .env" in told[3] and "scratch one: DATABASE_URL" in told[4]
    assert "canary" not in str(told) and not (company.folder / "started").exists()
    assert heard == ["postgres://localhost/scratch"]
    settings = (await projects.get(company.db, "shop")).settings
    assert (settings.ports, settings.copy_files, settings.services_up) == ((port,), (".env",), None)


async def test_a_broken_setup_is_repaired_on_a_tap_and_the_task_goes_on(company):
    await company.add_project(setup="old-installer", gates=SHOP_GATES)
    company.model.script("environment", answer(setup="echo installed", gates=SHOP_GATES))
    company.model.script("backend_dev", *fix_cart())

    card = await company.owner.sees("stopped working", after=company.orders())
    assert "✓ setup: echo installed" in card.text
    assert (await projects.get(company.db, "shop")).settings.setup == "old-installer"
    await company.set("priority", 3)
    await company.owner.tap(card, "Approve")

    await company.owner.sees(button="Merge", after=card)
    settings = (await projects.get(company.db, "shop")).settings
    assert (settings.setup, settings.priority) == ("echo installed", 3)


async def test_a_projects_first_tests_bring_a_proposal_of_gates(company):
    await company.add_project(files={"Makefile": f"test:\n\t{UNITTEST}\n", "cart.py": shop.FILES["cart.py"]})
    first = "import unittest\nclass First(unittest.TestCase):\n    def test_imports(self):\n        import cart\n"
    company.model.script("backend_dev", *write("test_first.py", first), done())

    await company.owner.tap(await company.owner.sees(button="Merge", after=company.orders()), "Merge")
    await company.owner.tap(await company.owner.sees("its first tests", button="Approve"), "Approve")

    await company.owner.sees("its checks are set")
    assert (await projects.get(company.db, "shop")).settings.gates == {"test": "make test"}


async def test_a_folder_of_repositories_lists_them_and_a_third_at_once_is_queued_until_one_is_stopped(company):
    owner, folder, held = company.owner, company.folder / "code", [Held(SURVEY), Held(SURVEY)]
    for name in ("jam", "clients/cake"):
        make_repo(folder / name, {"README": name})
    checks = {"Makefile": f"test:\n\t{UNITTEST}\nlint:\n\tfalse\n"}
    make_repo(folder / "tea", shop.FILES | checks)
    company.model.script("survey", *held, SURVEY)

    listed = await owner.sees(button="clients/cake", after=owner.write(f"/add {folder}"))
    await owner.tap(listed, "clients/cake")
    await held[0].reached.wait()
    listed = await owner.sees("Which repository", button="jam", after=listed)
    await owner.tap(listed, "jam")
    await held[1].reached.wait()
    await owner.tap(await owner.sees("Which repository", button="tea", after=listed), "tea")

    await owner.sees("tea · queued")
    await owner.tap(await owner.sees("jam · mapping", button="Stop"), "Stop")
    await owner.sees("jam · not taken on\nStopped.")
    card = await owner.sees("Take on tea?")
    assert "✓ test" in card.text and "did not see them pass: lint" in card.text and "✗" not in card.text
    assert not (folder / ".git").exists()
