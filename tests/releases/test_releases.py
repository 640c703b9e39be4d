"""A home and a backup that each release left in the middle of its work open whole, and the work goes on.

record.py made the archives. In each, SHOP-1 is merged, SHOP-2 is ready, SHOP-3 has asked a question, SHOP-4 is a
client's ticket with a reply to approve, and SHOP-5 was killed in its step.
"""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from storage.billing import costs
from tests.clients import PASS
from tests.company import done, kin, open_company, write
from tests.fakes.telegram_chat import Message
from tests.releases.record import FOLDER
from tests.repos import git
from tests.storage.test_upgrades import RELEASED

every_release = pytest.mark.parametrize("schema", RELEASED)


def unpack(schema, folder):
    with tarfile.open(Path(__file__).with_name(f"schema-{schema}.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return json.loads((folder / "seen.json").read_text(encoding="utf-8"))


def relocate(folder):
    """Rewrites the paths in git's links and in the database, as if the release had run in this folder."""
    for link in (*folder.glob("shop/.git/worktrees/*/gitdir"), *folder.glob("user/.kin/worktrees/*/*/.git")):
        if link.is_file():  # A sandbox that was killed leaves the folder that it mounted on.
            link.write_text(link.read_text().replace(str(FOLDER), str(folder)))
    with closing(sqlite3.connect(folder / "user/.kin/kin.db")) as connection, connection:
        columns = connection.execute(
            "SELECT tables.name, columns.name"
            " FROM pragma_table_list AS tables, pragma_table_info(tables.name) AS columns"
            " WHERE tables.type = 'table' AND tables.name NOT LIKE 'sqlite%' AND tables.name != 'events'"
        )
        for table, column in columns.fetchall():
            sql = f'UPDATE "{table}" SET "{column}" = replace("{column}", ?1, ?2) WHERE instr("{column}", ?1)'
            connection.execute(sql, [str(FOLDER), str(folder)])


async def resume(company, seen):
    """Puts the old cards back on the owner's phone, and starts Kin. Returns the client's chat."""
    help_bot = company.telegram.add_bot("shop_help_bot")
    company.bot.next_update_id, help_bot.next_update_id = seen["next_updates"]
    company.owner.history += [Message(from_bot=True, **card) for card in seen["cards"]]
    while company.bot.serial() < max(card["id"] for card in seen["cards"]):
        pass
    company.model.always("reply_guard", PASS)
    company.model.script("backend_dev", *write("refunds.txt", "1"), done())
    company.model.script("frontend_dev", *write("rounding.txt", "down"), done())
    client = help_bot.chat(1, "Анна")
    await company.start()
    return client


async def assert_whole(company, seen):
    assert sum((await costs.by_project(company.db, 0)).values()) == pytest.approx(seen["billed"])
    assert "# Prices are in dollars." in company.home.config.read_text(encoding="utf-8")
    assert company.app.config.now.budgets.month == 321
    assert (await company.reaches("done")).merged == git(company.folder / "shop", "rev-parse", "main")


async def finish(company, client):
    owner = company.owner
    await owner.tap(await owner.sees("We passed it on.", button="Approve"), "Approve")
    await client.sees("We passed it on.")
    await owner.tap(await owner.sees("Round up?", button="Down"), "Down")
    await company.reaches("ready", "SHOP-3")
    assert "A: Down" in company.model.asked("frontend_dev")[0].text
    refunds = await company.reaches("ready", "SHOP-5")
    await owner.tap(await owner.sees("Add the terms", button="Merge"), "Merge")
    await company.reaches("done", "SHOP-2")
    assert (company.folder / "shop/terms.txt").read_text(encoding="utf-8") == "Условия\n"
    await company.reaches("draft", "SHOP-4")
    for command, text in (
        ("/decisions shop", "Redis"),
        ("/backlog shop", "Тёмная тема"),
        ("/schedules", "Digest · shop"),
    ):
        await owner.sees(text, after=owner.write(command))
    assert not company.model.asked("pm")
    return [file.path for file in refunds.check.files]


@every_release
async def test_a_home_goes_on_where_the_release_was_killed(schema, monkeypatch, tmp_path):
    seen = unpack(schema, tmp_path)
    relocate(tmp_path)
    async with open_company(monkeypatch, tmp_path) as company:
        await assert_whole(company, seen)
        assert await finish(company, await resume(company, seen)) == ["begun", "half.txt", "refunds.txt"]


@every_release
async def test_a_backup_goes_on_in_another_home_from_its_last_commits(schema, monkeypatch, tmp_path):
    seen = unpack(schema, tmp_path)
    monkeypatch.setenv("KIN_HOME", str(tmp_path / "new-home"))
    for command in (("restore", tmp_path / "backup.zip"), ("project", "move", "shop", tmp_path / "shop")):
        assert not (ran := await kin(*command)).code, ran.err
    async with open_company(monkeypatch, tmp_path) as company:
        await assert_whole(company, seen)
        assert await finish(company, await resume(company, seen)) == ["refunds.txt"]
