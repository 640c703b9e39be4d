"""A database as an earlier release left it opens whole."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC

import pytest

from agents.execution.costs import cost_report
from agents.roster.roster import Rosters
from agents.support import views
from agents.tasks.quality import judge_checks, quality_report
from storage.auth.people import LOCAL
from storage.billing import account
from storage.db import open_database
from storage.db.schema import MIGRATIONS, migrate
from storage.support import channels, client_files, conversations
from storage.tasks import search

RELEASED = {12: "3dd1e9dbbc48ff06", 13: "55d4698355191531", 22: "e2867f6a2525469e"}
"""The last migration of each release, and a digest of all up to it."""

DAY = 1_790_000_000
PAST = f"""
INSERT INTO projects VALUES ('my-shop', '/shop', 'main', '{{}}', 0, 0), ('vault', '/vault', 'main', '{{}}', 0, 0);
INSERT INTO tasks (id, prefix, number, project_id, title, brief, original, material, attachments, source, address,
                   created_by, priority, status, merged, created_at, finished_at)
SELECT upper(id) || '-1', upper(id), 1, id, 'Coupons', '', '', '', '[]', 'team', '{{}}', 0, 0, 'done', 'c', {DAY},
       {DAY} + 100 * length(id) FROM projects;
INSERT INTO runs (role, model, project_id, task_id, allowance, usd, input_tokens, started_at) VALUES
    ('intake', 'haiku', NULL, NULL, 5, 1, 10, {DAY}),
    ('backend_dev', 'opus', 'my-shop', 'MY-SHOP-1', 5, 2, 20, {DAY}),
    ('reviewer', 'opus', 'my-shop', 'MY-SHOP-1', 5, 4, 40, {DAY} + 1);
INSERT INTO checks SELECT NULL, 'MY-SHOP-1', json_object('gates', json_array(json_object(
    'passed', value, 'broken', 0, 'fails_on_base', 0))), {DAY} + 2 FROM json_each('[0, 1]');
INSERT INTO events (at, kind, task_id, run_id, data) VALUES
    (0, 'step.reopened', 'MY-SHOP-1', NULL, '{json.dumps({"why": "gates"})}'), (0, 'run.said', 'VAULT-1', 1, '{{}}');
INSERT INTO task_index (rowid, title, body, task_id) VALUES (1, 'coupon', '', 'MY-SHOP-1');
INSERT INTO transcript_index (rowid, title, body, task_id) VALUES (2, '', 'a stale coupon', 'VAULT-1');
"""


def scripts_up_to(last):
    return [script for script in sorted(MIGRATIONS.glob("*.sql")) if int(script.name[:3]) <= last]


@pytest.mark.parametrize("last", RELEASED)
def test_a_released_migration_never_changes(last):
    text = "".join(script.read_text(encoding="utf-8") for script in scripts_up_to(last))
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == RELEASED[last]


async def test_costs_quality_and_search_of_the_first_release_survive_the_upgrade(home, tmp_path):
    (old := tmp_path / "migrations").mkdir()
    for script in scripts_up_to(12):
        shutil.copy(script, old)
    migrate(home.database, old)
    with closing(sqlite3.connect(home.database)) as connection:
        connection.executescript(PAST)

    async with open_database(home.database) as db:
        await judge_checks(db, Rosters(home))
        for period in ("all", "2026-09"):
            cost = await cost_report(db, LOCAL, UTC, period)
            assert (cost.usd, cost.input_tokens, sum(day.usd for day in cost.by_day)) == (7, 70, 7)
            assert [(one.name, one.usd, one.runs) for one in cost.by_project] == [("my-shop", 6, 2), (None, 1, 1)]
            quality = await quality_report(db, LOCAL, UTC, period)
            assert [(one.name, one.checks, one.failed) for one in quality.by_role] == [("backend_dev", 2, 1)]
            assert (quality.by_rounds, quality.median_seconds, quality.longest_seconds) == ((1, 1, 0, 0), 600, 700)
            assert (await quality_report(db, LOCAL, UTC, period, "vault")).by_rounds == (1, 0, 0, 0)
        assert await search.find(db, None, "coupons") == {"MY-SHOP-1": 1, "VAULT-1": 2}
        assert await search.find(db, ("my-shop",), "coupons") == {"MY-SHOP-1": 1}

        async with db.transaction() as tx:
            await tx.execute("DELETE FROM events")
        assert await search.find(db, None, "stale") == {}
        assert (await quality_report(db, LOCAL, UTC, "all")).mean_rounds == 1.5


CLIENTS = """
INSERT INTO client_bots VALUES (77, 'my-shop', 'shop_bot', 'sealed token', NULL);
INSERT INTO conversations (id, project_id, bot_id, chat, relay, name, language, standing, usd, active_at) VALUES
    (1, 'my-shop', 77, 5000000001, NULL, 'Анна', 'ru', 'taken', 0.25, 9),
    (2, 'my-shop', NULL, NULL, '{}', '', 'en', 'open', 0, 8),
    (3, 'my-shop', 77, 6, NULL, 'Erased', 'en', 'open', 0, 7);
DELETE FROM conversations WHERE id = 3;
INSERT INTO client_messages (id, conversation_id, project_id, author, text, fate, picture, file_id, created_at) VALUES
    (1, 1, 'my-shop', 'client', 'Сумма', 'passed', '/shot.png', NULL, 1),
    (2, 1, 'my-shop', 'support', 'Old', 'sent', NULL, NULL, 2),
    (3, 1, 'my-shop', 'team', 'Arrived', 'sent', NULL, NULL, 3),
    (4, 1, 'my-shop', 'team', 'Lost', 'sent', NULL, NULL, 4),
    (5, 1, 'my-shop', 'support', 'Fixed', 'sent', NULL, NULL, 5),
    (6, 1, 'my-shop', 'client', '', 'pending', NULL, 'f', 6),
    (7, 2, 'my-shop', 'support', 'Copy', 'sent', NULL, NULL, 7);
INSERT INTO tickets (id, project_id, conversation_id, task_id, title, brief, words, pictures, created_at)
VALUES (1, 'my-shop', 1, 'MY-SHOP-1', 'Total', '', 'Сумма', '["/shot.png"]', 1);
INSERT INTO outbox (id, address, channel, chat, kind, args, ring, sent_revision, ended, created_at)
SELECT column1, '{}', 'client:my-shop:77', 5000000001, column2, column3, 1, column4, column5, 8 FROM (VALUES
    (1, 'answer', '{"message": 3}', 1, 0), (2, 'answer', '{"message": 4}', 0, 1),
    (3, 'answer', '{"message": 5, "fixes": 1}', 0, 0), (4, 'line', '{"line": {"template": "Thanks"}}', 0, 0));
INSERT INTO deliveries (post_id, piece, bot_id, chat, message_id, content, buttons)
VALUES (1, 'text 0', 77, 1, 1, '', '');
"""


@pytest.mark.parametrize("last", [12, 13])
async def test_conversations_survive_the_move_to_channels_and_unsent_replies_still_go(home, tmp_path, last):
    (old := tmp_path / "migrations").mkdir()
    for script in scripts_up_to(last):
        shutil.copy(script, old)
    migrate(home.database, old)
    with closing(sqlite3.connect(home.database)) as connection:
        connection.executescript(PAST.partition("INSERT INTO runs")[0] + CLIENTS)

    async with open_database(home.database) as db:
        [bot] = await channels.every(db)
        assert (bot.id, bot.account, bot.name, bot.sealed) == ("client:my-shop:77", "77", "@shop_bot", "sealed token")
        anna = await views.conversation_view(db, LOCAL, (await conversations.in_thread(db, bot.id, "5000000001")).id)
        assert (anna.label, anna.language, anna.standing, anna.usd) == ("Анна #1", "ru", "taken", 0.25)
        assert [(one.text, one.delivery) for one in anna.messages] == [
            *[("Сумма", None), ("Old", None), ("Arrived", "delivered"), ("Lost", "failed")],
            *[("Fixed", "waiting"), ("", None), ("Thanks", "waiting")],
        ]
        assert (anna.messages[0].picture, anna.messages[4].fixes) == (anna.tickets[0].pictures[0], 1)
        assert [one.file_id for one in await client_files.unfetched(db, bot.id)] == ["f"]
        relayed = await views.conversation_view(db, LOCAL, 2)
        assert (relayed.channel, relayed.relay.channel, relayed.messages[0].delivery) == (None, "owner", "to_copy")

        async with db.transaction() as tx:
            assert (await conversations.add(tx, "my-shop", "New", "en")).id == 4
            assert not await tx.rows("PRAGMA foreign_key_check")
            await tx.execute("DELETE FROM conversations")
            assert not await tx.rows("SELECT id FROM client_messages UNION SELECT id FROM tickets")


async def test_a_hold_and_the_work_behind_it_survive_the_upgrade(home, tmp_path):
    (old := tmp_path / "migrations").mkdir()
    for script in scripts_up_to(13):
        shutil.copy(script, old)
    migrate(home.database, old)
    held = account.Hold(reason="usage_limit", until=4e9, resets_at=4e9, failures=2, changed_at=DAY)
    stored = held.model_dump_json(include={"reason", "until", "resets_at", "failures", "probe", "changed_at", "lifted"})
    with closing(sqlite3.connect(home.database)) as connection, connection:
        connection.execute("INSERT INTO state VALUES ('account.hold', ?)", [stored])
        connection.execute("INSERT INTO waits (holder, reason) VALUES ('message:1', 'usage_limit')")

    async with open_database(home.database) as db:
        [wait] = await account.held_back(db)
        assert await account.hold(db) == held.model_copy(update={"id": wait.hold_id})
