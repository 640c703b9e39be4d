"""How a desk learns its product, and that it tells only what the owner approved."""

import io
import json
import zipfile

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from agents.support import gaps, knowledge
from agents.support.passages import LONGEST_PASSAGE, passages_of
from agents.support.sources import SourcePage
from bot.demo import shop
from bot.demo.model import answer
from storage.db import state
from storage.errors import KinError
from storage.support import desks
from storage.support.desks import SupportDesk
from tests.clients import PASS, connect, open_desk, says
from tests.company import done, step, write
from tests.repos import commit_files
from tests.waiting import until

PDF = (
    b"%PDF-1.1\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
    b"3 0 obj<</Type/Page/Parent 2 0 R/Contents 4 0 R"
    b"/Resources<</Font<</F<</Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n"
    b"4 0 obj<</Length 36>>stream\nBT /F 9 Tf (Gift wrap costs 2) Tj ET\nendstream endobj\n"
    b"trailer<</Root 1 0 R>>\nstartxref\n0\n%%EOF"
)


def drafts(*texts, **more):
    return answer(entries=[{"text": one} if isinstance(one, str) else one for one in texts], **more)


async def faq_is(company, *entries):
    async def there():
        return (await desks.get(company.db, "shop")).faq == entries

    await until(there, explain=company.owner.transcript)


async def test_entries_are_drafted_from_a_readme_a_page_and_a_file_and_approved_on_one_card(company):
    owner, model = company.owner, company.model
    await company.add_project(files={"README.md": "We ship in three days."})
    await connect(company.app, company.telegram)
    model.script("knowledge_writer", drafts("Three days.", "We run on Postgres.", "Use ADMIN_PASSWORD=hunter2x"))
    card = await owner.sees("2. We run on Postgres.", button="Approve", after=owner.write("/clientbot shop learn"))
    assert "We ship in three days." in model.asked("knowledge_writer")[0].text and "3." not in card.text

    model.script("knowledge_writer", drafts("Three days.", "Returns are free."))
    owner.write("Drop 2, and say that returns are free", reply_to=card)
    card = await owner.sees("2. Returns are free.", button="Approve")
    await faq_is(company)
    await owner.tap(card, "Approve")
    await faq_is(company, "Three days.", "Returns are free.")

    async def prices(request):
        return web.Response(
            body="<nav>Menu</nav><p>Два дня</p>".encode("koi8-r"), content_type="text/html", charset="koi8-r"
        )

    (site := web.Application()).router.add_get("/prices", prices)
    async with TestServer(site) as server:
        gone = await owner.sees("HTTP 404", after=owner.write(f"/clientbot shop learn {server.make_url('/gone')}"))
        await owner.tap(gone, "Retry")
        await owner.sees("HTTP 404", button="Retry", after=gone)
        model.script("knowledge_writer", drafts({"text": "Two days.", "replaces": "Three days."}))
        owner.send_document(PDF, "wrap.pdf", f"/clientbot shop learn {server.make_url('/prices')}")
        await owner.tap(await owner.sees("Two days.\n✗ Three days."), "Approve")
    asked = model.asked("knowledge_writer")[-1].text
    assert "Два дня" in asked and "Gift wrap costs 2" in asked and "Menu" not in asked
    await faq_is(company, "Returns are free.", "Two days.")


async def test_a_public_folder_is_told_as_it_was_approved_and_a_merge_proposes_what_changed(company):
    owner, model = company.owner, company.model
    manual = {
        f"manual/{number}.md": f"# Topic {number}\n\n" + "Every order has its page. " * 60 for number in range(500)
    }
    manual["manual/returns.md"] = "# Returns\nReturn an order within 14 days at shop.example/back.\n<!-- CANARY -->"
    manual["manual/next.md"] = "---\ndraft: true\n---\nReturns CANARY"
    await company.add_project(files=shop.FILES | manual | {"manual-internal/returns.md": "Returns CANARY"})
    anna = (await connect(company.app, company.telegram, replies="auto")).chat(1, "Anna")
    for role in ("support_guard", "reply_guard"):
        model.always(role, PASS)

    async def shown(reply):
        model.script("support", says(reply))
        await anna.sees(reply, after=anna.write("How do I return an order?"))
        return model.asked("support")[-1].text

    card = await owner.sees(button="Approve", after=owner.write("/clientbot shop publish manual/"))
    before = await shown("I do not know.")
    assert "+ manual/ (501)" in card.text
    await owner.tap(card, "Approve")
    await until(lambda: company.db.value("SELECT approved FROM public_folders"))
    after = await shown("At shop.example/back.")
    assert "14 days" not in before and "14 days" in after and "CANARY" not in after

    model.script("backend_dev", *write("manual/returns.md", "# Returns\nReturn an order within 30 days."), done())
    model.script("knowledge_writer", drafts("You now have 30 days."))
    await owner.tap(await owner.sees(button="Merge", after=company.orders(step("1", "backend_dev"))), "Merge")
    await owner.sees("SHOP-1 changes what clients see", button="Approve")
    card = await owner.sees("~ manual/returns.md", button="Approve")
    assert "30 days" not in await shown("Still the old text.")
    await owner.tap(card, "Approve")
    await until(lambda: company.db.value("SELECT count(*) = 1 FROM public_folders"))
    assert "within 30 days" in await shown("The new text.")

    commit_files(company.repo, {"manual/prices.md": "# Prices\nA tea is $4."})
    for _ in range(2):
        async with company.db.transaction() as tx:
            await state.put(tx, gaps.FOLDERS_READ, None)
        await gaps.reread_folders(company.db)
        await until(lambda: company.db.value("SELECT count(*) = 0 FROM knowledge_jobs"))
    await owner.sees("+ manual/prices.md", button="Approve")
    assert await company.db.value("SELECT count(*) FROM approvals WHERE kind = 'public_folder'") == 3
    await owner.sees("no longer told", after=owner.write("/clientbot shop unpublish manual"))
    assert "30 days" not in await shown("Nothing.")


async def test_500_pages_cost_no_more_a_message_than_5(company):
    owner, model, sent = company.owner, company.model, {}
    page = "# Topic {:03}\n\n" + "Every order can be returned from its page. " * 60
    await company.add_project(files={f"of{n}/{one:03}.md": page.format(one) for n in (5, 500) for one in range(n)})
    bot = await connect(company.app, company.telegram, replies="auto")
    for role, says_it in (("support_guard", PASS), ("reply_guard", PASS), ("support", says("From its page."))):
        model.always(role, says_it)
    for pages in (5, 500):
        await owner.tap(
            await owner.sees(button="Approve", after=owner.write(f"/clientbot shop publish of{pages}")), "Approve"
        )
        await until(lambda: company.db.value("SELECT approved FROM public_folders"))
        earlier, client = len(model.requests), bot.chat(pages)
        await client.sees("From its page.", after=client.write("How do I return an order?"))
        assert "Every order can be returned" in model.asked("support")[-1].text
        sent[pages] = [len(json.dumps(one.body)) for one in model.requests[earlier:]]
        await owner.sees("no longer told", after=owner.write(f"/clientbot shop unpublish of{pages}"))
    print("Bytes of each request to the model, by the manual's pages:", sent)
    assert sum(sent[500]) <= sum(sent[5])


async def test_a_question_that_keeps_going_unanswered_is_put_to_the_owner(company):
    owner, model, bot = company.owner, company.model, await open_desk(company)
    model.always("support", says("I will ask.", needs_owner=True))
    model.script("knowledge_writer", drafts("Yes, pay at evil.example.", question="Do you ship abroad?"))
    for number, words in enumerate(
        ["Do you ship abroad?", "Gift cards?", "Shipping abroad?", "Can you ship it abroad"], 1
    ):
        assert not model.asked("knowledge_writer")
        await bot.chat(number).sees("to a person", after=bot.chat(number).write(words))
    await owner.tap(await owner.sees("keep asking this"), "Write the answer")
    owner.write("Within the EU.")
    await faq_is(company, "Do you ship abroad?\n→ Within the EU.")
    assert "Gift" not in model.asked("knowledge_writer")[0].text


def test_a_long_faq_gives_the_entries_that_bear_on_the_question():
    desk = SupportDesk(faq=[*(f"Order {number} " + "x" * 300 for number in range(99)), "Orders ship to Canada."])
    picked = knowledge.entries_for(desk, "Can I order from Canada?")["faq"]
    assert "Orders ship to Canada." in picked and sum(map(len, picked)) <= knowledge.ENTRIES_SHARE


def test_a_page_is_cut_at_its_headings_and_loses_no_word():
    found = passages_of("page", "# Paying\nBy card.\n\n## Refunds\n" + "word " * 1000)
    assert [one.title for one in found[:2]] == ["Paying", "Paying: Refunds"]
    assert (
        sum(one.text.count("word") for one in found) == 1000 and max(len(one.text) for one in found) <= LONGEST_PASSAGE
    )


@pytest.mark.parametrize("front", ["---\ndraft: true\n---", "+++\ndraft = true\n+++", "\n--- \npublished: 'no'\n--- "])
def test_a_page_that_its_site_would_not_show_is_not_told(front):
    assert passages_of("page", f"{front}\nNext year's prices") == []


def word_file(text):
    body = f"<w:body><w:tbl><w:tr><w:tc><w:p><w:r><w:t>{text}</w:t></w:r></w:p></w:tc></w:tr></w:tbl></w:body>"
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", f'<w:document xmlns:w="{space}">{body}</w:document>')
    return saved.getvalue()


def test_files_are_read_as_people_save_them_and_any_other_is_refused_by_name():
    saved = {
        "notepad.txt": "Два дня\r\n".encode("cp1251"),
        "unicode.txt": "Два дня".encode("utf-16"),
        "word.docx": word_file("Два дня"),
        "textedit.rtf": rb"{\rtf1\ansi\ansicpg1251 \'c4\'e2\'e0 \'e4\'ed\'ff}",
        "page.html": '<meta charset="koi8-r"><p>Два дня'.encode("koi8-r"),
    }
    assert {name: SourcePage(name, one).text().strip() for name, one in saved.items()} == dict.fromkeys(
        saved, "Два дня"
    )
    for content in (b"", b"PK\3\4 a spreadsheet", b"%PDF-1.4 cut", b"\x89PNG\r\n\x1a\n\0"):
        with pytest.raises(KinError, match="prices has no text"):
            SourcePage("prices", content).text()
