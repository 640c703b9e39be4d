"""When schedules are due, and what a firing leaves, with the time passed in."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from agents.analyses import orders
from agents.projects.projects import add_project, change_setting, valid_settings
from agents.roster.roster import Rosters
from agents.runtime.approvals import APPROVE, ask
from agents.runtime.calls import Call
from agents.schedules.changes import add_schedule, carry_out, propose, set_paused
from agents.schedules.cron import upcoming
from agents.schedules.digest import DAY
from agents.schedules.entries import valid_spec
from agents.schedules.firing import fire_due, run_now
from agents.schedules.operations import list_schedule_runs
from agents.schedules.recipes import add_recipe, recipes
from agents.schedules.views import list_schedules
from storage.auth.people import KIN, LOCAL, Person
from storage.config.settings import Settings
from storage.errors import Forbidden, KinError, NotFound
from storage.phrases import phrase
from storage.runtime import approvals, outbox, waits
from storage.runtime.approvals import Proposal
from storage.runtime.waits import Reason, Wait
from storage.schedules import schedules
from storage.tasks import tasks
from storage.tasks.tasks import Source

BERLIN = ZoneInfo("Europe/Berlin")


def at(local):
    return datetime.fromisoformat(local).replace(tzinfo=BERLIN).timestamp()


@pytest.fixture
async def tx(db, tmp_path):
    async with db.transaction() as tx:
        await add_project(tx, LOCAL, "shop", tmp_path, "main", valid_settings({}))
        yield tx


async def daily(tx, **spec):
    made = await add_schedule(tx, LOCAL, "shop", valid_spec(**{"cron": "0 9 * * *", **spec}))
    await schedules.change(tx, made.id, since=at("2026-06-01 08:00"))
    return made.id


async def fire(tx, key, *times, zone=BERLIN):
    for time in times:
        await fire_due(tx, Settings(timezone=zone), key, at(time))


async def statuses(tx, key):
    return [run.status for run in reversed(await list_schedule_runs(Call(None, tx, LOCAL), schedule=str(key)))]


async def posts(tx, kind):
    return [post for post in await outbox.since(tx, ["owner"], 0) if post.kind == kind]


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("0 9 * * 1", "2026-03-22 12:00+01:00", ["03-23 09:00+0100", "03-30 09:00+0200", "04-06 09:00+0200"]),
        ("0 9 * * 7", "2026-06-01 00:00+02:00", ["06-07 09:00+0200", "06-14 09:00+0200", "06-21 09:00+0200"]),
        ("0 9 13 * fri", "2026-06-06 00:00+02:00", ["06-12 09:00+0200", "06-13 09:00+0200", "06-19 09:00+0200"]),
        ("30 2 * * *", "2026-03-28 00:00+01:00", ["03-28 02:30+0100", "03-29 03:00+0200", "03-30 02:30+0200"]),
        ("30 2 * * *", "2026-10-24 00:00+02:00", ["10-24 02:30+0200", "10-25 02:30+0200", "10-26 02:30+0100"]),
        ("30 2 * * *", "2026-10-25 02:10+01:00", ["10-26 02:30+0100", "10-27 02:30+0100", "10-28 02:30+0100"]),
    ],
)
def test_cron_means_what_it_does_everywhere_across_both_clock_changes(cron, after, expected):
    times = upcoming(valid_spec(cron=cron, action="digest"), BERLIN, datetime.fromisoformat(after).timestamp())
    assert [f"{time:%m-%d %H:%M%z}" for time in times] == expected


async def test_an_occurrence_runs_once_and_missed_ones_catch_up_at_most_once(tx):
    key = await daily(tx, action="remind", text="Stand up")
    await fire(tx, key, "2026-06-01 08:59", "2026-06-01 09:10", "2026-06-01 09:10", "2026-06-01 09:11")
    assert await statuses(tx, key) == ["sent"]

    await fire(tx, key, "2026-06-09 12:00", "2026-06-09 12:01")
    assert await statuses(tx, key) == ["sent", "missed", "sent"]
    assert len(await posts(tx, "reminder")) == 2

    await fire(tx, key, "2026-06-09 12:02", "2026-06-10 09:30", zone=ZoneInfo("Europe/London"))
    assert len(await posts(tx, "reminder")) == 2
    await fire(tx, key, "2026-06-10 10:00", zone=ZoneInfo("Europe/London"))
    assert len(await posts(tx, "reminder")) == 3


async def test_a_stale_run_is_missed_but_a_one_off_reminder_always_arrives(tx):
    weekly = await daily(tx, cron="0 9 * * 1", action="remind", text="Weekly")
    once = await daily(tx, action="remind", text="Call the bank", once=True)
    for key in (weekly, once):
        await fire(tx, key, "2026-06-04 12:00", "2026-06-05 12:00")
    assert await statuses(tx, weekly) == ["missed"]
    assert [post.args["text"] for post in await posts(tx, "reminder")] == ["Call the bank"]


async def test_a_run_is_skipped_with_its_reason_and_a_failing_one_is_reported_once(tx):
    key = await daily(tx, action="task", text="Every Monday, review open bugs")
    broken = await daily(tx, action="analyse", focus="growth")
    for one in (broken, key):
        await fire(tx, one, "2026-06-01 09:00", "2026-06-02 09:00")
    assert [(task.id, task.source) for task in await tasks.unclosed(tx)] == [("SHOP-1", "schedule")]
    with pytest.raises(KinError, match="still going, as SHOP-1"):
        await run_now(tx, Settings(), LOCAL, key)
    await change_setting(tx, LOCAL, "shop", "paused", True)
    await fire(tx, key, "2026-06-03 09:00")
    assert [str(run.reason) for run in await list_schedule_runs(Call(None, tx, LOCAL), schedule=str(key), limit=2)] == [
        "The project shop is paused.",
        "Its last run is still going, as SHOP-1.",
    ]
    assert await statuses(tx, broken) == ["failed", "failed"]
    assert len(await posts(tx, "notice")) == 1


async def test_the_default_digest_is_silent_until_there_is_news_and_names_a_quiet_project_once(tx):
    default = await schedules.get(tx, "morning-digest")
    for day in range(1, 18):
        await fire_due(tx, Settings(timezone=ZoneInfo("UTC")), default.id, default.since + day * DAY)
    assert (await statuses(tx, default.id)).count("no_news") == 16
    assert len(await posts(tx, "digest")) == 1


async def test_only_an_owner_in_person_changes_schedules_and_others_see_only_their_own(tx):
    key = await daily(tx, action="digest")
    member = Person(id=5, name="Mia", role="member", projects=("shop",))
    for actor in (KIN, member):
        with pytest.raises(Forbidden):
            await add_schedule(tx, actor, "shop", valid_spec(cron="@daily", action="digest"))
        with pytest.raises(Forbidden):
            await set_paused(tx, actor, key, paused=True)
    assert [one.id for one in await list_schedules(tx, BERLIN, member)] == [key]
    with pytest.raises(NotFound):
        await list_schedule_runs(Call(None, tx, member), schedule="morning-digest")


async def test_recipes_arrive_switched_off_with_the_owners_changes_and_a_broken_one_says_why(tx, home):
    folder, rosters = home.folder("prompts", "recipes"), Rosters(home)
    (folder / "weekly-tests.yaml").write_text("cron: 0 6 * * 5")
    (folder / "mine.yaml").write_text("description: Mine\ncron: 0 25 * * *\naction: digest")
    added = {name: await add_recipe(tx, rosters, LOCAL, "shop", name) for name in recipes(rosters, "shop")}
    assert [one.paused for one in added.values()] == [True] * 6
    assert (added["weekly-tests"].spec.cron, added["weekly-tests"].spec.focus) == ("0 6 * * 5", "tests")
    with pytest.raises(KinError, match="already has it"):
        await add_recipe(tx, rosters, LOCAL, "shop", "weekly-tests")
    with pytest.raises(KinError, match=r"mine.yaml, line 2: .*bad hour"):
        await add_recipe(tx, rosters, LOCAL, "shop", "mine")


async def test_a_digest_does_not_ring_again_for_what_still_waits(tx):
    default = await schedules.get(tx, "morning-digest")
    await ask(tx, Proposal(kind="question", prompt=phrase("Well?"), choices=(APPROVE,)))
    for day in (1, 2, 3):
        await fire_due(tx, Settings(timezone=ZoneInfo("UTC")), default.id, default.since + day * DAY)
    assert [post.ring for post in await posts(tx, "digest")] == [True, False, False]


async def test_a_one_off_is_never_skipped_in_silence_nor_run_twice_for_two_cards(tx):
    spec = valid_spec(cron="0 9 1 1 *", action="task", text="Renew the certificate", once=True)
    for _ in range(2):
        await propose(tx, LOCAL, "shop", spec, BERLIN, outbox.OWNER, Source.TEAM)
    await change_setting(tx, LOCAL, "shop", "paused", True)
    for card in await approvals.pending(tx):
        await carry_out(tx, card.model_copy(update={"choice": APPROVE.key, "decided_by": LOCAL.id}))
        made = await schedules.get(tx, "task")
        await fire_due(tx, Settings(timezone=BERLIN), made.id, card.created_at + 400 * DAY)
    assert await statuses(tx, made.id) == ["skipped"]
    [notice] = await posts(tx, "notice")
    assert "is paused" in str(notice.args)


async def test_asking_for_an_analysis_that_a_timer_started_takes_it_out_of_the_background(tx):
    await fire(tx, await daily(tx, action="analyse", focus="security"), "2026-06-01 09:00")
    await waits.add(tx, Wait(holder="report:1", reason=Reason.USAGE_LIMIT))
    report = await orders.analyse(tx, LOCAL, orders.subject_of("shop", "security"))
    assert (report.id, report.background, await waits.holders(tx)) == (1, False, set())
    with pytest.raises(KinError, match="already under way"):
        await orders.analyse(tx, LOCAL, orders.subject_of("shop", "security"))


def test_a_key_in_a_schedule_is_struck_out():
    spec = valid_spec(cron="@daily", action="task", title="Try sk-ant-0123456789", text="Use sk-ant-0123456789")
    assert (spec.title, spec.text) == ("Try [secret]", "Use [secret]")
