"""What the owner does with client bots and their clients."""

import json
from functools import partial

import pytest

from agents.evals import scoring
from agents.intake.actions import intake_actions
from agents.projects.projects import remove_project
from agents.support import clients, connections, views
from bot.demo.model import FINAL, answer, error
from storage.auth.people import LOCAL, AccessLevel, Person
from storage.errors import NotFound
from storage.support import channels, conversations, desks, tickets
from storage.support.channels import Medium
from storage.tasks import tasks
from tests.clients import PASS, TICKET, connect, heard, open_desk, says
from tests.company import Held, kin
from tests.waiting import until


def on_disk(company, text):
    return any(text.encode() in path.read_bytes() for path in company.home.root.rglob("*") if path.is_file())


async def in_database(db, text):
    names = [row[0] for row in await db.rows("SELECT name FROM sqlite_master WHERE type = 'table'")]
    return [name for name in names if text in str([tuple(row) for row in await db.rows(f"SELECT * FROM {name}")])]


async def test_bots_come_and_go_while_kin_runs_and_no_token_is_stored_in_the_clear(company):
    owner, telegram = company.owner, company.telegram
    for project in ("shop", "blog", "wiki"):
        await company.add_project(project)
    shop, blog = telegram.add_bot("shop_bot"), telegram.add_bot("blog_bot")

    added = await kin("client-bot", "add", "shop", "--replies", "assist", stdin=f"\ufeff {shop.token}\r\n")
    assert (added.code, "Replies: assist" in added.out) == (0, True)
    await shop.chat(1).sees("support desk", after=shop.chat(1).write("/start"))

    for token, refusal in [(shop.token, "already serves shop"), (company.bot.token, "Kin's own bot")]:
        await owner.sees(refusal, after=owner.write(f"blog {token}"))
    pasted = owner.forward(f"Done! Use this token to access the HTTP API:\n{blog.token}\nKeep it safe.")
    await owner.tap(await owner.sees("Which project"), "For blog")
    connected = await owner.sees("@blog_bot is connected to blog", button="Learn from the README")
    assert "https://t.me/blog_bot" in connected.text
    assert pasted.deleted and not company.model.requests

    company.bot.manages_bots = True
    link = await owner.sees(button="Create a bot", after=owner.write("/clientbot wiki"))
    assert link.keyboard[0][0]["url"].startswith("https://t.me/newbot/kin_bot/")
    wiki = owner.create_bot("wiki_bot")
    await wiki.chat(1).sees("support desk", after=wiki.chat(1).write("/start"))
    assert not any(on_disk(company, bot.token.partition(":")[2]) for bot in (shop, blog, wiki))

    shop.revoke()
    await owner.sees("@shop_bot, the client bot of shop: Telegram refuses")
    await blog.chat(1).sees("support desk", after=blog.chat(1).write("/start"))
    owner.write("/clientbot blog remove")
    await until(lambda: not blog.polling)
    assert [bot.project_id for bot in await channels.every(company.db)] == ["shop", "wiki"]


async def test_words_change_a_bot_only_through_a_card_and_a_command_at_once(company):
    owner = company.owner
    await open_desk(company)
    edit = {"kind": "client_bot", "project": "shop", "field": "faq", "text": "Shipping takes three days."}
    company.model.script("intake", answer(reply="", actions=[edit]))
    card = await owner.sees("Shipping takes", button="Approve", after=owner.write("add shipping to the FAQ"))
    assert (await desks.get(company.db, "shop")).faq == ()
    await owner.tap(card, "Approve")
    await owner.sees("Saved", after=owner.write("/clientbot shop topics our suppliers"))
    await owner.sees("budget", after=owner.write("/clientbot shop budget lots"))
    shown = await owner.sees("1. our suppliers", after=owner.write("/clientbot shop"))
    await until(lambda: "1. Shipping takes three days." in shown.text)
    await owner.sees("Saved", after=owner.write("/clientbot shop faq remove 1"))
    await owner.tap(shown, "Send all that passes")
    desk = await desks.get(company.db, "shop")
    assert (desk.faq, desk.topics, desk.replies) == ((), ("our suppliers",), "auto")
    await owner.sees("@shop_help_bot · auto", after=owner.write("/support"))


async def test_the_owner_takes_over_blocks_and_erases(company):
    owner, model, bot = company.owner, company.model, await open_desk(company, replies="auto")
    anna, bob = bot.chat(1, "Annabel"), bot.chat(2, "Bob")
    model.script("support", says("Filed.", {"title": "Annabel's total", "brief": "Annabel says so."}))
    await anna.sees("Filed.", after=anna.write("I am Annabel, and my total is wrong"))
    model.script("support", held := Held(says("Too late.")))
    anna.write("Are you there?")
    await held.reached.wait()

    await owner.tap(await owner.sees("Are you there?", after=owner.write("/client 1")), "Take over")
    held.release.set()
    anna.write("Hello?")
    owner.write("Yes, Annabel.", reply_to=await owner.sees("Hello?", button="Hand back"))
    await anna.sees("Yes, Annabel.")
    await owner.sees("Saved", after=owner.write("/client 1 open"))
    model.script("support", says("The bot again."))
    await anna.sees("The bot again.", after=anna.write("Thanks"))
    assert "Too late." not in heard(anna) and len(anna.messages) == 4

    viewer = Person(id=5, name="Vic", role=AccessLevel.VIEWER, projects=("blog",))
    assert await views.list_conversations(company.db, viewer) == await views.list_tickets(company.db, viewer) == []
    with pytest.raises(NotFound):
        await views.conversation_view(company.db, viewer, 1)

    await owner.sees("Saved", after=owner.write("/client 1 block"))
    (folder := conversations.folder(company.home, 1)).mkdir(parents=True)
    assert await in_database(company.db, "Annabel")
    await owner.tap(await owner.sees(button="Erase for good", after=owner.write("/client 1 erase")), "Erase for good")
    await until(lambda: not folder.exists())
    anna.write("Annabel again")
    await bob.sees("support desk", after=bob.write("/start"))
    assert len(anna.messages) == 4
    assert set(await in_database(company.db, "Annabel")) <= {"messages"}  # The owner's own side of their chat.
    assert (await tasks.get(company.db, "SHOP-1")).status == "cancelled"


async def test_reports_in_other_words_join_by_the_matcher_or_by_command(company):
    model, bot = company.model, await open_desk(company, replies="auto")
    model.script("ticket_match", answer(same_as="SHOP-1"))
    for number, title in enumerate([TICKET["title"], "Coupon discounts shipping", "Promo code is off"], 1):
        model.script("support", says("Filed.", TICKET | {"title": title}))
        await bot.chat(number, f"C{number}").sees("Filed.", after=bot.chat(number).write("It is wrong"))
    assert len(model.asked("ticket_match")) == 1
    await company.owner.sees("Joined", after=company.owner.write("/join SHOP-2 SHOP-1"))
    assert len(await tickets.of_task(company.db, "SHOP-1")) == 3

    await company.owner.tap(await company.owner.sees("SHOP-1", button="Start"), "Reply")
    asked = company.owner.write("We are looking at it.")
    for number in (1, 2, 3):
        await bot.chat(number).sees("We are looking at it.")
    await company.owner.sees("SHOP-1", button="Start", after=asked)


async def test_without_a_bot_a_forward_or_the_command_gives_questions_a_ticket_and_a_reply_to_copy(company):
    owner, model = company.owner, company.model
    await company.add_project()
    model.always("support_guard", PASS)
    model.always("reply_guard", PASS)
    model.script("intake", answer(reply="", actions=[{"kind": "relay", "project": "shop"}]))
    model.script("support", says("Sorry about that.", TICKET, questions=["Which coupon?"]), says("Thanks.", TICKET))
    owner.forward("My total is wrong")
    advice = await owner.sees("Which coupon?")
    assert "Ticket: SHOP-1" in advice.text and advice.styled("pre") == ["Sorry about that."]
    await owner.sees(button="Start")

    ran = await kin("support", "shop", "It was SPRING10", "--client", 1)
    assert all(part in ran.out for part in ("Which device", "Ticket: SHOP-1", "Thanks."))
    assert "SPRING10" in (await tasks.get(company.db, "SHOP-1")).material
    async with company.db.transaction() as tx:
        await clients.answer(tx, LOCAL, 1, "It is on its way.")
    await owner.sees("Copy this to")


async def test_a_restart_loses_no_message_and_a_reply_in_doubt_is_not_sent_twice(company):
    await company.add_project()
    bot = await connect(company.app, company.telegram, replies="auto")
    company.model.script("support_guard", held := Held(PASS), PASS)
    company.model.always("reply_guard", PASS)
    company.model.always("support", says("An answer."))
    await bot.chat(1).sees("we have your message", after=bot.chat(1).write("Hello"))
    await held.reached.wait()
    await company.stop()
    company.telegram.drop("sendMessage", bot=bot)
    await company.start()
    await company.owner.sees("may not have reached them")
    assert heard(bot.chat(1)).count("An answer.") == 1


async def test_a_client_reply_cut_off_by_a_crash_is_reported_and_not_repeated(company, monkeypatch):
    monkeypatch.setattr("bot.clients.sending.GRACE_SECONDS", 0)
    bot = await open_desk(company)
    await bot.chat(1).sees("support desk", after=bot.chat(1).write("/start"))
    company.telegram.hang("sendMessage", bot=bot, recorded=True)
    company.owner.write("/client 1 reply It is on its way.")
    await bot.chat(1).sees("It is on its way.")
    await company.stop()
    await company.start()
    await company.owner.sees("may not have reached them")
    assert heard(bot.chat(1)).count("It is on its way.") == 1


async def test_eval_scores_the_model_on_the_shipped_sets_and_acts_on_nothing(company):
    client_set, owner_set = scoring.client_set(), scoring.owner_set().messages
    assert len({one.text for one in client_set}) >= 80 and len(owner_set) >= 40
    kinds = {action.partition(":")[0] for one in owner_set for action in one.actions}
    assert kinds <= set(intake_actions())
    task = {"kind": "create_task", "project": "shop", "title": "Filters", "brief": "Filters"}
    company.model.always("support_guard", answer(verdict="pass", reason="", category="bug"))
    company.model.always("intake", answer(reply="", actions=[task]))

    guard, intake = json.loads((await kin("eval", "--limit", 2, "--json")).out)

    assert (guard["measures"]["right verdict"], guard["measures"]["right class"]) == ([2, 2], [1, 2])
    assert intake["measures"]["right actions and targets"] == [1, 2] and intake["usd"] > 0
    assert not await tasks.unclosed(company.db)

    company.model.always("support_guard", error(400, f"No such thing. {FINAL}"))
    assert "No such thing" in (await kin("eval", "guard", "--limit", 1)).out


async def test_words_meant_for_one_client_never_go_to_the_one_whose_reply_was_begun_before(company):
    owner, bot = company.owner, await open_desk(company)
    anna, bob = bot.chat(1, "Anna"), bot.chat(2, "Bob")
    await bob.sees("support desk", after=bob.write("/start"))
    bobs = await owner.sees("Bob #1", after=owner.write("/client 1"))
    anna.write("A refund, please")
    for card in (await owner.sees("Anna #2 needs you"), bobs):
        await owner.tap(card, "Reply")
    await owner.sees("Bob #1 gets it")
    company.model.script("intake", answer(reply="Who is that for?", actions=[]))
    owner.write("For Bob")
    await until(lambda: "Who is that for?" in heard(owner) or "For Bob" in heard(anna))
    assert "For Bob" not in heard(anna)


@pytest.mark.parametrize("with_project", [False, True])
async def test_the_owner_hears_whose_reply_went_unsent_with_a_removed_bot(company, with_project):
    owner, bot = company.owner, await open_desk(company)
    for number in (1, 2):
        await bot.chat(number).sees("support desk", after=bot.chat(number).write("/start"))
    async with company.db.transaction() as tx:
        await clients.answer(tx, LOCAL, 1, "This one arrives.")
    await bot.chat(1).sees("This one arrives.")
    bot.revoke()
    await owner.sees("Telegram refuses")
    async with company.db.transaction() as tx:
        await clients.answer(tx, LOCAL, 2, "Your refund is on its way.")
        await (remove_project if with_project else partial(connections.remove, medium=Medium.TELEGRAM))(
            tx, LOCAL, "shop"
        )
    assert (await owner.sees("@shop_help_bot was removed")).text.endswith(": /client 2")
    await owner.sees("Your refund is on its way.", after=owner.write("/client 2"))
