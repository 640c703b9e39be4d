"""Questions about code, and what Intake is told of a large portfolio."""

from bot.demo.model import answer, prose, tool
from storage.chat import code_questions, messages
from storage.chat.messages import NewMessage
from storage.config.project_settings import ProjectSettings
from storage.memory import memory
from storage.memory.memory import NewDecision
from storage.projects import projects
from storage.runtime.outbox import OWNER
from storage.tasks import tasks
from storage.tasks.tasks import NewTask, Status
from tests.company import OWNER_ID, Held
from tests.waiting import until

ASKS = answer(reply="", actions=[{"kind": "ask_code", "project": "shop", "question": "Why Redis for coupons?"}])


async def cleared(company):
    async def none_left():
        return not await code_questions.every(company.db)

    await until(none_left)
    return len(company.git("worktree", "list").splitlines()) == 1 and not any(company.home.root.glob("worktrees/*"))


async def test_a_question_is_answered_from_the_base_commit_and_memory_across_a_restart(company):
    owner, model = company.owner, company.model
    repo = await company.add_project()
    (repo / "cart.py").write_text("the owner's unsaved work")
    async with company.db.transaction() as tx:
        await memory.add_decision(tx, "shop", NewDecision(kind="decision", title="Redis", body="Coupons expire."))
    reply = "Because coupons expire, see cart.py:3. " * 10
    model.script("intake", ASKS)
    reads = tool("Read", file_path="cart.py") + tool("Read", file_path=str(repo / "cart.py"))
    model.script("code_guide", held := Held(prose("never")), reads, answer(reply=reply))

    owner.write("why did we choose Redis?")
    await held.reached.wait()
    await company.stop()
    await company.start()
    await owner.sees(reply.strip())

    last = model.asked("code_guide")[-1]
    assert set(last.tools) == {"Read", "Glob", "Grep", "mcp__kin__look", "StructuredOutput"}
    assert "Coupons expire." in last.text and "def total" in last.last_result and "unsaved" not in last.text
    assert "typing" in owner.actions and "Because coupons expire" in str(owner.drafts)
    assert await cleared(company) and not await tasks.newest(company.db)


async def test_a_question_that_got_no_answer_is_asked_again_by_a_tap(company):
    await company.add_project()
    company.model.script("intake", ASKS)
    company.model.script("code_guide", answer(reply=""), answer(reply="Coupons expire."))
    company.owner.write("why Redis?")
    await company.owner.tap(await company.owner.sees("Why Redis for coupons?", button="Retry"), "Retry")
    await company.owner.sees("Coupons expire.")


async def test_stop_ends_a_question(company):
    await company.add_project()
    company.model.script("intake", ASKS)
    company.model.script("code_guide", held := Held(answer(reply="Too late.")))
    company.owner.write("why Redis?")
    await held.reached.wait()
    await company.owner.sees("Stopped", after=company.owner.write("/stop"))
    assert await cleared(company) and len(company.model.asked("code_guide")) == 1


async def test_the_request_stays_small_and_lists_the_tasks_that_matter(company):
    async def grow(numbers):
        async with company.db.transaction() as tx:
            for number in numbers:
                settings = ProjectSettings(about="Магазин запчастей. " * 20)
                await projects.save(tx, f"project{number}", company.folder / str(number), "main", settings)
                for _ in range(3):
                    await tasks.add(tx, NewTask(project_id=f"project{number}", title="Починить " * 12, brief=""), 0)
                said = await messages.add(tx, NewMessage(address=OWNER, text="да " * 999, material="m" * 999), OWNER_ID)
                await messages.settle(tx, (said,))
            await tasks.change(tx, "PROJECT0-1", status=Status.FAILED)
        await company.owner.sees("Fine.", after=company.owner.write("how is project1-2 doing?"))
        return company.model.asked("intake")[-1]

    company.model.always("intake", answer(reply="Fine.", actions=[]))
    for numbers, limit in ((range(10), 20_000), (range(10, 100), 30_000)):
        asked = await grow(numbers)
        assert asked.size < limit
        assert all(f"- project{number}" in asked.text for number in numbers)
        assert "PROJECT0-1 (failed)" in asked.text and "PROJECT1-2 (draft)" in asked.text and "Person: да" in asked.text
