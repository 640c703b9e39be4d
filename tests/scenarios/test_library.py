"""What a team learns is kept and used: documents, decisions that the PM names, and plans with slips in them."""

from agents.roster.roster import load_roster
from agents.tasks.plans import checks_last
from bot.demo.model import answer, tool
from storage.config.home import Home
from storage.memory import memory
from storage.memory.memory import NewDecision
from storage.tasks import library
from storage.tasks.steps import StepSpec
from tests.company import done, fix_cart, step
from tests.waiting import until


def hands_over(name, content):
    return tool("mcp__kin__hand_over", name=name, content=content), done("Rivals are dear.")


async def test_accepted_research_is_found_sent_again_and_given_to_later_tasks(company):
    owner, model = company.owner, company.model
    await company.add_project()
    model.script("market_researcher", *hands_over("rivals.md", "Acme charges 40 zloty for shipping."))
    card = await owner.sees(button="Accept", after=company.orders(step("1", "market_researcher"), title="Rivals"))
    later = {"kind": "create_task", "project": "shop", "title": "Copy", "brief": "Write it.", "after": ["SHOP-1"]}
    model.script("intake", answer(reply="", actions=[later]))
    model.script("copywriter", done(), done())
    company.plans(step("1", "copywriter"))
    owner.write("then write the copy")
    await company.reaches("waiting", "SHOP-2")
    await owner.tap(card, "Accept")
    await company.reaches("ready", "SHOP-2")
    assert "40 zloty" in model.asked("copywriter")[0].text and "Rivals are dear." in model.asked("pm")[1].text

    async def indexed():
        return await library.matching(company.db, ("shop",), "charging", 5, for_owner=True)

    await until(indexed)
    assert not await library.matching(company.db, ("api",), "charging", 5, for_owner=True)
    sent = owner.write("/docs shop zloty")
    assert b"Acme" in (await owner.sees(document="rivals.md", after=sent)).document
    await owner.sees("/SHOP_1 · Rivals", after=sent)
    await owner.tap(await owner.sees("Documents", after=(sent := owner.write("/docs"))), "#1")
    await owner.sees(document="rivals.md", after=sent)
    await owner.sees("/SHOP_1 Rivals", after=owner.write("/search zloty"))

    company.orders(step("1", "copywriter", documents=[1, 99]), title="A banner")
    await company.reaches("ready", "SHOP-3")
    assert "#1 rivals.md (SHOP-1: Rivals)" in model.asked("pm")[2].text
    assert "40 zloty" in model.asked("copywriter")[1].text


async def test_a_plan_with_slips_is_mended_and_names_what_a_step_must_know(company):
    model = company.model
    await company.add_project()
    async with company.db.transaction() as tx:
        await memory.add_decision(
            tx, "shop", NewDecision(kind="decision", title="Idempotency keys", body="Per order. " * 30)
        )
        for number in range(80):
            await memory.add_decision(tx, "shop", NewDecision(kind="decision", title=f"Note {number}", body="x " * 99))
    company.plans(step("1", "backend_dev"), route="bugfix")
    company.plans(step("1", "backend_dev", depends_on=[]))
    model.script("backend_dev", *fix_cart())
    model.script("reviewer", done())
    model.script("wrap_up", answer(tagged=[{"id": 81, "tags": ["двойное списание"]}, {"id": 1, "tags": ["unasked"]}]))
    sent = company.orders(step("r", "reviewer"), step("1", "backend_dev", decisions=[1, 500]), title="Billed twice")
    await company.owner.tap(await company.owner.sees(button="Merge", after=sent), "Merge")

    first, second, third = model.asked("pm")
    assert "#1 Idempotency keys\n" in first.text and "Per order." not in first.text
    assert "route" in second.last_result and "additional properties" in third.last_result
    assert "Per order." in model.asked("backend_dev")[0].text and "Fixed the coupon." in model.asked("reviewer")[0].text

    async def tagged():
        return await memory.search_decisions(company.db, "shop", "списания")

    assert [one.id for one in await until(tagged)] == [81] and not (await memory.get_decision(company.db, 1)).tags


def test_a_review_moves_after_the_work_unless_work_builds_on_it(tmp_path):
    roles = load_roster(Home(tmp_path), None).roles

    def needs(*steps):
        return [one.needs for one in checks_last([StepSpec(**each) for each in steps], roles)]

    audit, fix, again = step("a", "security"), step("f", "backend_dev", "a"), step("z", "security", "a")
    assert needs(audit, fix, again) == [(), ("a",), ("a", "f")]
    assert needs(step("r", "reviewer"), step("1", "copywriter")) == [("1",), ()]
    assert needs(audit, step("d", "debugger")) == [(), ()]
