"""Posts reach the chat once, whole and in order, whatever Telegram does."""

import asyncio
import io
import math
from dataclasses import replace

import pytest
from PIL import Image

from bot.cards.card import Button, Card, File, Span, Style, bold, styled, text
from bot.telegram.client import BotClient
from bot.telegram.pacing import Pace, ProgressBudget
from bot.telegram.sender import deliver
from storage.chat import deliveries
from storage.errors import KinError
from storage.runtime import outbox
from storage.runtime.outbox import Address
from tests.fakes.telegram_rules import Flood
from tests.waiting import until

QUICK = Pace(chat_gap=0.001, bot_per_second=1000, progress_gap=0, first_retry=0.01, longest_retry=0.05)
MERGE = ((Button("Merge", "merge", "7", tone="success"),),)


class Desk:
    """Posts cards by name, and plays the part of the code that draws them."""

    def __init__(self, db, line, start):
        self.db, self.line, self._start = db, line, start
        self.cards, self.home, self.quiet = {}, 42, False

    def open(self, **pace):
        async def home_chat():
            return self.home

        options = {"home_chat": home_chat, "quiet": lambda: self.quiet}
        return self._start(deliver(self.db, self.line, "owner", self._draw, pace=replace(QUICK, **pace), **options))

    async def _draw(self, post):
        card = self.cards[post.kind]
        if isinstance(card, Exception):
            raise card
        return Card(text("collapsed")) if post.collapsed else card

    async def post(self, name, card=..., chat=None, thread=None, **args):
        self.cards[name] = Card(text(name)) if card is ... else card
        async with self.db.transaction() as tx:
            return await outbox.post(tx, Address(chat=chat, thread=thread), name, **{"slot": name} | args)

    async def redraw(self, name, card):
        self.cards[name] = card
        async with self.db.transaction() as tx:
            await outbox.redraw(tx, name)

    async def settled(self):
        async def idle():
            return not await deliveries.chats_due(self.db, "owner")

        await until(idle, 20)


@pytest.fixture
def desk(db, line, start, chat):
    return Desk(db, line, start)


def texts(chat):
    return [message.text for message in chat.messages]


async def test_a_card_is_sent_edited_and_collapsed_and_a_reply_finds_it(desk, chat, telegram):
    desk.open()
    post_id = await desk.post("card", Card(text("😀 ", bold("SHOP-1")), MERGE))
    card = await chat.sees("SHOP-1", button="Merge")
    assert (card.styled("bold"), card.silent, card.previews) == (["SHOP-1"], False, False)
    assert card.keyboard == [[{"text": "Merge", "style": "success", "callback_data": "merge:7"}]]
    await desk.redraw("card", desk.cards["card"])
    await desk.settled()
    assert len(telegram.calls) == 1
    assert (await outbox.post_of(desk.db, "owner", 42, card.id)).id == post_id
    assert await outbox.post_of(desk.db, "another bot", 42, card.id) is None

    await desk.post("done", Card(text("Why?"), asks_reply=True), slot="card", ring=False)
    await desk.settled()
    assert [call.method for call in telegram.calls[1:]] == ["sendMessage", "editMessageText"]
    assert (texts(chat), card.buttons) == (["collapsed", "Why?"], [])
    assert chat.messages[1].silent and chat.messages[1].asks_reply


async def test_posts_wait_for_pairing_and_those_with_nothing_to_show_send_nothing(desk, chat, bot):
    desk.home, desk.quiet = None, True
    desk.open()
    await desk.post("old", slot="task")
    await desk.post("new", slot="task")
    await desk.post("nothing", None)
    await desk.post("refused", KinError("No such task."))
    await desk.post("broken", ZeroDivisionError())
    await desk.post("wide", Card(text("x"), ((Button("Go", "go", "я" * 40),),)))
    shown = await desk.post("shown")
    async with desk.db.transaction() as tx:
        await outbox.mark_shown(tx, await outbox.get(tx, shown))
    await desk.redraw("shown", Card(text("shown again")))
    await desk.post("to a client", chat=bot.chat(7).id)
    await bot.chat(7).sees("to a client")
    assert not chat.messages

    desk.home = 42
    await desk.post("last")
    await desk.settled()
    assert texts(chat) == ["new", "last"]
    assert all(message.silent for message in chat.messages)

    async with desk.db.transaction() as tx:
        await outbox.prune(tx, math.inf)
    kept = {post.kind for post in await outbox.since(desk.db, ["owner"], 0)}
    assert "new" in kept and not kept & {"old", "shown"}


async def test_progress_is_merged_and_waits_but_new_buttons_and_messages_do_not(desk, chat):
    desk.open(progress_gap=600)
    await desk.post("card")
    await desk.settled()
    await desk.redraw("card", Card(text("step 1")))
    card = await chat.sees("step 1")
    for step in range(2, 9):
        await desk.redraw("card", Card(text(f"step {step}")))
    await desk.post("answer")
    await chat.sees("answer")
    assert card.text == "step 1"
    await desk.redraw("card", Card(text("ready"), MERGE))
    await chat.sees("ready", button="Merge")
    assert card.edits == 2


async def test_a_busy_card_does_not_starve_another(desk, chat):
    desk.open(progress_gap=0.05)
    await desk.post("busy")
    await desk.post("calm")
    await desk.settled()
    steps = iter(range(10**6))

    async def calm_is_current():
        await desk.redraw("busy", Card(text(f"busy {next(steps)}")))
        return "calm now" in texts(chat)

    await calm_is_current()
    await desk.redraw("calm", Card(text("calm now")))
    await until(calm_is_current, 20)


@pytest.mark.parametrize(("cards", "most"), [(1, 100), (6, 170)])
def test_progress_slows_down_and_keeps_to_the_chat_s_budget(cards, most):
    budget, edits = ProgressBudget(Pace().progress_gap), []
    for now in range(3 * 3600):
        for card in sorted(range(cards), key=budget.edited_at):
            if budget.due_at(42, card) <= now:
                budget.spend(42, card, now)
                edits.append(now)
        budget.forget_idle(now)
    assert edits[:5] == [0, 3, 6, 9, 12]
    assert sum(at < 3600 for at in edits) <= most
    assert 60 <= sum(at >= 7200 for at in edits) <= 120
    assert all(budget.edited_at(card) > edits[-1] - 200 for card in range(cards))
    assert budget.due_at(42, 99) <= edits[-1] + 3, "a new card does not wait for the budget"


async def test_a_card_that_needs_the_owner_passes_a_backlog(desk, chat):
    for number in range(8):
        await desk.post(f"notice {number}")
    await desk.post("task", Card(text("ready"), MERGE))
    desk.open()
    await desk.settled()
    assert texts(chat) == ["ready", *(f"notice {number}" for number in range(8))]


@pytest.mark.parametrize("trouble", [500, 429, "hang"])
async def test_a_message_that_keeps_failing_lets_the_others_pass_and_still_arrives(desk, chat, telegram, trouble):
    if trouble == "hang":
        fault = telegram.hang("sendDocument")
    else:
        fault = telegram.fail("sendDocument", trouble, times=math.inf)
    await desk.post("stuck", Card(text("stuck"), MERGE, (File("a.diff", b"a"),)))
    await desk.post("next")
    desk.open(patience=0.2)
    await chat.sees("next")
    assert texts(chat) == ["next"]
    if trouble != "hang":
        fault.end()
        await chat.sees("stuck")


async def test_a_long_card_resumes_at_its_piece_and_shrinks_again(desk, chat, telegram):
    code = "\n".join(f"line {number}" for number in range(1000))
    telegram.fail("sendMessage", 502, html=True, skip=1, times=3)
    desk.open()
    await desk.post("long", Card(styled(Style.BLOCK, code), MERGE))
    await desk.settled()
    assert "\n".join(message.styled("pre")[0] for message in chat.messages) == code
    assert [(each.buttons, each.silent) for each in chat.messages] == [
        ([], False),
        ([], True),
        (["Merge"], True),
    ]

    chat.messages[2].date -= 3 * 86400
    await desk.redraw("long", Card(text("merged")))
    await desk.settled()
    assert [(each.text, each.buttons) for each in chat.messages] == [("merged", []), ("…", [])]


async def test_files_go_once_and_very_long_text_becomes_one(desk, chat, tmp_path):
    Image.new("RGB", (40, 40)).save(picture := io.BytesIO(), "PNG")
    (tmp_path / "a.diff").write_text("+fix")
    files = (
        File('правка "1".diff', tmp_path / "a.diff"),
        File("shot.png", picture.getvalue(), picture=True),
        File("torn.png", b"not a picture", picture=True),
        File("gone.txt", tmp_path / "gone.txt"),
        File("empty.log", b""),
    )
    desk.open()
    await desk.post("result", Card(text("word " * 9000), MERGE, files))
    await desk.settled()
    await desk.redraw("result", Card(text("other " * 9000), MERGE, (*files, File("late.txt", b"late"))))
    await desk.settled()
    assert {each.document_name: each.document for each in chat.messages if each.document} == {
        "правка _1_.diff": b"+fix",
        "torn.png": b"not a picture",
        "message.txt": b"other " * 9000,
    }
    assert [each.photo for each in chat.messages if each.photo] == [picture.getvalue()]
    assert {"Cannot attach gone.txt: No such file or directory.", "empty.log is empty."} < set(texts(chat))
    assert chat.messages[-1].buttons == ["Merge"]


async def test_a_file_that_cannot_get_through_does_not_cost_the_card(desk, chat, telegram):
    telegram.fail("sendDocument", 413, html=True)
    telegram.drop("sendDocument", recorded=False, times=math.inf)
    desk.open()
    await desk.post("result", Card(text("ready"), MERGE, (File("a.diff", b"a"), File("b.diff", b"b"))))
    await desk.settled()
    assert texts(chat) == ["⚠ a.diff: HTTP 413, too large", "⚠ b.diff: upload failed", "ready"]


async def test_a_new_bot_never_edits_by_the_old_bot_s_message_ids(desk, chat, telegram):
    first = desk.open()
    await desk.post("card")
    await desk.settled()
    first.cancel()
    await asyncio.wait([first])
    successor = telegram.add_bot("new_bot")
    new_chat = successor.chat(42)
    async with BotClient(successor.token, api=telegram.url) as desk.line:
        desk.open()
        await desk.post("welcome")
        await desk.redraw("card", Card(text("card again")))
        await desk.settled()
    assert texts(new_chat) == ["welcome", "card again"]


async def test_what_telegram_refuses_goes_in_a_plainer_form(desk, chat, bot, telegram):
    chat.topics[5] = "shop"
    telegram.fail("sendMessage", 400, description="Bad Request: can't parse entities: no")
    desk.open()
    await desk.post("styled", Card((Span("docs", url="https://example.com/a"),)), thread=5)
    await desk.post("no topic", thread=6)
    await desk.post("local", Card(text("See"), ((Button("Open", url="http://localhost:1"),),)))
    await desk.post("secret", Card(text("token ", bot.token)))
    await desk.settled()
    assert [(each.text, each.thread) for each in chat.messages] == [
        ("docs\nhttps://example.com/a", 5),
        ("no topic", None),
        ("See\nOpen (http://localhost:1)", None),
        ("token [secret]", None),
    ]


async def test_a_deleted_card_comes_back_only_with_buttons(desk, chat, telegram):
    desk.open()
    await desk.post("card")
    card = await chat.sees("card")
    telegram.drop("editMessageText")
    await desk.redraw("card", Card(text("edited")))
    await desk.settled()
    assert [call.status for call in telegram.called("editMessageText")] == [None, 400]
    chat.delete(card)
    await desk.redraw("card", Card(text("working")))
    await desk.settled()
    assert not chat.messages
    await desk.redraw("card", Card(text("ready"), MERGE))
    await desk.settled()
    assert texts(chat) == ["ready"]


async def test_a_flood_wait_holds_every_method_of_that_chat_and_no_other(desk, chat, bot, line, telegram):
    asked, other = chat.write("hello"), bot.chat(7)
    telegram.fail("sendMessage", 429, retry_after=1, chat=42)
    desk.open()
    await desk.post("result")
    await until(lambda: line.flood_waits.left(42) > 0)
    await line.react(42, asked.id, "👀")
    await desk.post("other", chat=other.id)
    await desk.settled()
    first, second = [call for call in telegram.calls if call.params.get("chat_id") == 42]
    assert second.at - first.at >= 1
    assert (texts(chat), texts(other)) == (["result"], ["other"])


async def test_an_outage_loses_and_doubles_nothing(desk, chat, line, telegram):
    await telegram.go_offline()
    desk.open()
    await desk.post("reply")
    await desk.post("result")
    with pytest.raises(KinError, match="Cannot reach Telegram"):
        await line.identify()
    telegram.fail("sendMessage", 500, times=4)
    await telegram.come_back()
    await desk.settled()
    telegram.drop("*", recorded=False, times=10)
    await desk.post("approval")
    await desk.settled()
    assert texts(chat) == ["reply", "result", "approval"]


async def test_an_uncertain_send_is_repeated_until_it_is_confirmed_and_lets_later_ones_go_first(desk, chat, telegram):
    telegram.drop("sendMessage", times=3)
    await desk.post("result")
    await desk.post("next")
    desk.open(longest_retry=0.5)
    await desk.settled()
    assert texts(chat) == ["result", "result", "result", "next", "result"]


async def test_many_chats_keep_their_order_while_one_hangs_and_two_are_shut(desk, bot, telegram):
    clients = [bot.chat(number) for number in range(100, 140)]
    bot.chat(1).blocked = True
    telegram.hang("sendMessage", chat=42)
    await desk.post("stuck")
    await desk.post("blocked", chat=1)
    await desk.post("unknown", chat=2)
    for number in range(3):
        for client in clients:
            await desk.post(f"{client.id}/{number}", chat=client.id)
    desk.open(answer_within=1.5)
    await desk.settled()
    assert all(texts(each) == [f"{each.id}/{number}" for number in range(3)] for each in clients)
    assert not bot.chat(1).messages


async def test_the_real_pace_never_meets_flood_control(desk, bot, chat, telegram):
    telegram.flood = Flood()
    for number in range(6):
        await desk.post(f"owner {number}")
    for number in range(100, 150):
        await desk.post(f"client {number}", chat=bot.chat(number).id)
    desk.open(**vars(Pace()))
    await desk.settled()
    assert [call.status for call in telegram.calls] == [200] * 56


async def test_a_post_that_is_erased_on_its_way_out_holds_up_no_other(desk, chat, monkeypatch):
    call = desk.line.call

    async def erase_meanwhile(*request):
        async with desk.db.transaction() as tx:
            await tx.execute("DELETE FROM outbox WHERE kind = 'erased'")
        return await call(*request)

    monkeypatch.setattr(desk.line, "call", erase_meanwhile)
    await desk.post("erased")
    await desk.post("next")
    desk.open()
    await chat.sees("next", seconds=5)
