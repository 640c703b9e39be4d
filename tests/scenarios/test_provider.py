"""A hold is only as wide as its cause, and real money is counted whoever pays."""

import json
import time
from pathlib import Path

import pytest

from agents.auth import pairing
from agents.execution import payers, provider
from bot.demo.model import answer, empty, error, refusal, together
from bot.doctor.accounts import check_guests
from bot.doctor.diagnosis import CheckWarning
from storage.auth import people
from storage.auth.people import AccessLevel, Person
from storage.billing import account, spending
from storage.runtime.waits import Reason
from tests.clients import open_desk, says
from tests.company import Held, done, kin, step
from tests.waiting import until

FINAL = {"x-should-retry": "false"}
HELLO = answer(reply="Hello again.", actions=[])
CAP = "You have reached your specified API usage limits. You will regain access on 2099-02-01 at 00:00 UTC."


@pytest.fixture(autouse=True)
def no_try_by_the_clock(monkeypatch):
    monkeypatch.setattr(provider, "RESUME_GAP", 0.05)
    monkeypatch.setattr(provider, "FIRST_WAIT", dict.fromkeys(account.CAUSES, 600))


@pytest.fixture
def subscription(clean_environment, monkeypatch):
    """What `claude auth login` leaves."""
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    (folder := Path.home() / ".claude").mkdir()
    tokens = {"accessToken": "dummy-token", "expiresAt": 4e12, "scopes": ["user:inference"], "subscriptionType": "max"}
    (folder / ".credentials.json").write_text(json.dumps({"claudeAiOauth": tokens}))
    (Path.home() / ".claude.json").write_text(json.dumps({"oauthAccount": {"emailAddress": "private@example.org"}}))


def quota(**fields):
    fields = {"status": "rejected", "reset": str(int(time.time()) + 86400), **fields}
    return {f"anthropic-ratelimit-unified-{name.replace('_', '-')}": value for name, value in fields.items()}


async def test_a_spending_cap_holds_until_a_restart_or_try_now_finds_it_gone(company):
    owner, model = company.owner, company.model
    model.always("intake", error(400, CAP))
    owner.write("hello?")
    first = await owner.sees("specified API usage limits", button="Try now")
    await owner.sees("Your message is kept")

    await company.stop()
    await company.start()
    await until(lambda: company.db.value("SELECT failures = 2 FROM holds"))

    await owner.tap(first, "Try now")
    second = await owner.sees("specified API usage limits", button="Try now", after=first)
    model.always("intake", HELLO)
    await owner.tap(second, "Try now")
    await owner.sees("Hello again.")
    await owner.sees("That is over.")
    assert not (first.buttons or second.buttons)


async def test_a_message_that_the_provider_always_fails_is_passed_but_an_outage_splits_nothing(company):
    owner, model = company.owner, company.model
    model.always("intake", error(500, headers=FINAL))
    await owner.sees("Your message is kept", after=owner.write("deploy it"))
    owner.write("no, wait")
    await until(lambda: company.db.value("SELECT count(*) = 2 FROM waits"))
    model.always("intake", lambda asked: error(500, headers=FINAL) if "poison" in asked.text else HELLO)
    await owner.sees("Hello again.", after=owner.write("hello?"))
    assert "deploy it\nno, wait\nhello?" in model.asked("intake")[-1].text

    await owner.sees("Your message is kept", after=(sent := owner.write("some poison")))
    await owner.sees("Hello again.", after=owner.write("and now?"))
    card = await owner.sees("though it answered a later one", button="Retry")
    assert "some poison" in card.text and "and now?" not in card.text
    await owner.sees("Hello again.", after=owner.write("still there?"))
    assert all(hold.lifted for hold in await account.holds(company.db))

    owner.edit(sent, "some cake")
    await until(lambda: "some cake" in model.asked("intake")[-1].text.rpartition("# New")[2] and not card.buttons)


async def test_messages_that_fail_together_twice_can_be_retried_one_by_one(company):
    owner, model = company.owner, company.model
    model.script("intake", held := Held(HELLO))
    model.always("intake", lambda asked: refusal() if "poison" in asked.text else HELLO)
    owner.write("some poison")
    await held.reached.wait()
    owner.write("some cake")
    await owner.tap(both := await owner.sees("some poison\nsome cake", button="Retry"), "Retry")
    await owner.tap(await owner.sees("some cake", button="Retry", after=both), "Retry")
    await owner.sees("Hello again.")


async def test_a_task_that_the_provider_always_fails_waits_alone(company):
    owner, model = company.owner, company.model
    desk = await open_desk(company, replies="auto")
    model.always("pm", error(500, headers=FINAL))
    owner.write("/new shop First")
    owner.write("/new shop Second")
    for task in ("SHOP-1", "SHOP-2"):
        assert (await company.reaches("waiting", task)).waiting is Reason.OVERLOAD
    model.always("support", says("We are open."))
    await desk.chat(50).sees("We are open.", after=desk.chat(50).write("Are you open?"))
    model.always("intake", empty())
    owner.write("hello?")
    await until(lambda: company.db.value("SELECT count(*) = 3 FROM waits"))
    assert await account.hold(company.db) is None

    model.always("intake", HELLO)
    await owner.tap(await owner.sees("overloaded", button="Try now"), "Try now")
    await owner.sees("Hello again.")


async def test_a_limit_on_one_model_leaves_the_chat_alone_and_offers_the_other(subscription, company):
    owner, model = company.owner, company.model
    await company.add_project()
    limit = error(429, headers=quota(representative_claim="seven_day_opus"))
    model.always("backend_dev", lambda request: limit if "opus" in request.model else done())
    company.orders(step("1", "backend_dev", model="opus"))
    card = await owner.sees("Only work on opus waits", button="Use sonnet")
    model.script("intake", HELLO)
    await owner.sees("Hello again.", after=owner.write("hello?"))
    await owner.tap(card, "Use sonnet")
    await company.reaches("ready")
    assert "sonnet" in model.asked("backend_dev")[-1].model


async def test_budgets_apply_to_extra_usage_from_its_first_request(subscription, company):
    owner, model = company.owner, company.model
    company.app.config.change("budgets.month", 0.0001)
    model.script("intake", HELLO)
    await owner.sees("Hello again.", after=owner.write("one"))
    extra = quota(representative_claim="five_hour", overage_status="allowed")
    model.always("intake", together(answer(reply="On credit.", actions=[]), headers=extra))
    owner.write("two")
    await owner.sees("this is real money")
    await owner.sees("On credit.")
    assert await spending.charged_since(company.db, 0) == pytest.approx(model.bills[1], rel=0.01)

    owner.write("three")
    card = await owner.sees("This month's budget is used up")
    assert len(model.requests) == 2
    await owner.tap(card, card.buttons[0])
    await owner.sees("On credit.", after=card)


async def test_work_for_others_runs_on_the_guest_key_with_holds_of_its_own(subscription, company):
    owner, model, member = company.owner, company.model, company.bot.chat(7, "Member")
    await company.add_project()
    async with company.db.transaction() as tx:
        await people.save(tx, Person(id=7, name="Member", role=AccessLevel.MEMBER, projects=("shop",)))
    await owner.sees("kin guest-key set")
    with pytest.raises(CheckWarning, match="individual use"):
        await check_guests(company.app)

    assert "guest-dummy" not in (await kin("guest-key", "set", stdin="guest-dummy-key\r\n")).out
    model.always("pm", error(400, CAP))
    member.write("/new shop Fix it")
    await owner.sees("Only work for clients and teammates waits")
    model.script("intake", HELLO)
    await owner.sees("Hello again.", after=owner.write("hello?"))

    guest, own = model.asked("pm")[0], model.asked("intake")[0]
    assert (guest.headers["x-api-key"], guest.headers.get("Authorization")) == ("guest-dummy-key", None)
    assert own.headers["Authorization"] == "Bearer dummy-token"
    assert "private@example.org" in json.dumps(own.body)
    assert "private@example.org" not in json.dumps(guest.body)

    model.always("pm", answer(route="feature", summary="The plan.", steps=[step("1", "backend_dev")]))
    model.always("backend_dev", done())
    await payers.set_guest_key(company.app, "guest-other-key")
    await company.reaches("ready")
    assert await spending.charged_since(company.db, 0) == pytest.approx(sum(model.bills[1:]), rel=0.01)
    client = (await open_desk(company, "cafe", replies="auto")).chat(50)
    model.always("support", says("We are open."))
    await client.sees("We are open.", after=client.write("Are you open?"))
    assert {one.headers.get("x-api-key") for one in model.requests[-3:]} == {"guest-other-key"}
    assert sum("kin guest-key set" in message.text for message in owner.messages) == 1


@pytest.mark.parametrize(
    ("turn", "why", "most"), [(empty(), "only empty answers", 12), (refusal(), "safety grounds", 2)]
)
async def test_a_step_that_gets_nothing_fails_with_its_cause_and_retry(company, turn, why, most):
    await company.add_project()
    company.model.always("backend_dev", turn)
    company.orders()
    await company.owner.sees(why, button="Retry")
    assert len(company.model.asked("backend_dev")) <= most


async def test_pairing_asks_for_the_time_zone(company):
    await company.stop()
    async with company.db.transaction() as tx:
        await people.set_configured_owner(tx, None)
        link = await pairing.invite(tx, people.LOCAL, AccessLevel.OWNER)
        await pairing.join(tx, link.partition("=")[2], company.owner.id, "Owner", "en")
    await company.start()
    owner = company.owner
    owner.write("GMT+3", reply_to=await owner.sees("Which time zone are you in?"))
    owner.write("new york", reply_to=await owner.sees("I know no time zone"))
    await owner.sees("Kin now follows America/New_York")
    assert company.app.config.now.zone.key == "America/New_York"
