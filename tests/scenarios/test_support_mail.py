"""A project's mailbox, on a real Dovecot and a real SMTP server."""

import shutil

import pytest

from agents.support import clients, outbound, views
from bot.clients import arriving_mail, mailbox
from bot.demo.model import answer
from storage.auth.people import LOCAL
from storage.support import channels
from storage.tasks import tasks
from tests.clients import TICKET, heard, open_desk, says
from tests.company import OWNER_ID, fix_cart, kin, step
from tests.mail import ADDRESS, PASSWORD, letter, mail_servers
from tests.repos import write_files
from tests.waiting import until
from tests.web import signed_in

BOUNCE = """From: MAILER-DAEMON@mail.example\nSubject: Undelivered Mail\nMessage-ID: <{action}@mail.example>
Content-Type: multipart/report; report-type=delivery-status; boundary=b

--b\nContent-Type: message/delivery-status\n\nReporting-MTA: dns; mail.example\n
Action: {action}\nDiagnostic-Code: smtp; 550 5.1.1 No such user\n
--b\nContent-Type: text/rfc822-headers\n\nMessage-ID: {id}\n\n--b--
"""


@pytest.fixture
async def post(monkeypatch):
    monkeypatch.setattr(mailbox, "POLL_SECONDS", 0.05)
    async with mail_servers() as servers:
        yield servers


async def connect(post, *options, password=PASSWORD):
    return await kin("mailbox", "add", "shop", *post.options, *options, stdin=f"{password}\n")


async def written(company):
    return [row[0] for row in await company.db.rows("SELECT text FROM client_messages WHERE author = 'client'")]


async def test_a_complaint_by_mail_gets_its_fix_and_every_reply_in_one_thread(company, post):
    owner, model, bot = company.owner, company.model, await open_desk(company)
    await company.set("deploy", "true")
    post.deliver(letter("An old mail", "old@client.example"))
    assert f"can write to {ADDRESS}" in (await connect(post)).out
    assert PASSWORD not in str([tuple(row) for row in await company.db.rows("SELECT * FROM client_channels")])
    company.plans(step("1", "backend_dev"))
    model.script("backend_dev", *fix_cart())
    model.script("support", says("Which coupon?"), says("We passed it on.", TICKET))

    complaint = letter("", subject="Сумма is wrong", Cc="bob@client.example", Reply_To="eve@client.example")
    complaint.set_content("<p>The total is <b>wrong</b>: 5&nbsp;руб.</p>", subtype="html", charset="koi8-r")
    complaint.add_attachment(b"%PDF-1.4", maintype="application", subtype="pdf", filename="чек.pdf")
    post.deliver(complaint)
    await post.gets("Which device")
    card = await owner.sees("Which coupon?", button="Approve")
    assert "anna@client.example" in card.text and "The total is wrong: 5 руб." in model.asked("support")[0].text
    await owner.sees(document="чек.pdf")
    await owner.tap(card, "Approve")
    question = await post.gets("Which coupon?")
    assert (question["Subject"], question["In-Reply-To"]) == ("Re: Сумма is wrong", complaint["Message-ID"])

    answer = post.deliver(
        letter(f"SPRING10\n\nOn Sat, 2 Jan 2027, {ADDRESS} wrote:\n> Which coupon?", answers=question)
    )
    await owner.tap(await owner.sees(button="Start and reply"), "Start and reply")
    await owner.tap(await owner.sees(button="Merge, deploy and tell"), "Merge, deploy and tell")
    news = await post.gets("has been fixed")
    assert news["In-Reply-To"] == answer["Message-ID"] and news["Auto-Submitted"] == "auto-replied"
    assert news["References"].split()[0] == complaint["Message-ID"] and question["Message-ID"] in news["References"]
    assert post.recipients == ["anna@client.example"] * 4 and (await written(company))[1:] == ["SPRING10"]
    assert (await tasks.get(company.db, "SHOP-1")).attachments[0].read_bytes() == b"%PDF-1.4"

    model.script("support", says("Sorry about that."))
    post.deliver(letter("It is still broken", answers=news))
    await owner.sees("Reopened after SHOP-1")
    await bot.chat(1).sees("support desk", after=bot.chat(1).write("/start"))
    assert all(path.name.endswith(":2,") for path in (post.folder / "mail" / "cur").iterdir())  # None is marked read.


async def test_each_mail_is_answered_once_and_robots_strangers_and_bad_days_change_nothing(company, post, monkeypatch):
    owner, model = company.owner, company.model
    await open_desk(company)
    model.always("support", says("An answer."))
    post.deliver(letter("An old mail", "old@client.example"))
    await connect(post, "--replies=auto")
    first = post.deliver(letter("My order is A-1001", subject="=?utf-8?q?=3D=3Futf-8=3Fq=3Fa=3D0ABcc:_eve=3F=3D?="))
    reply = await post.gets("An answer.")
    assert "Bcc" not in reply and len(post.sent) == 1

    await company.stop()
    post.stop_imap()
    post.deliver(first)
    for headers in ({"Auto_Submitted": "auto-replied"}, {"List_Id": "<news.example>"}, {"Precedence": "bulk"}):
        post.deliver(letter("Out of office", answers=reply, **headers))
    post.deliver(BOUNCE.format(action="delayed", id=reply["Message-ID"]).encode())
    post.deliver(letter("While Kin was down", answers=first))  # The id is the client's own, so anyone could know it.
    post.renumber()
    await company.start()
    await post.start_imap()
    await until(lambda: len(post.sent) == 2)
    assert "A-1001" not in model.asked("support")[-1].text
    post.deliver(letter("It was forwarded to me", "eve@client.example", answers=reply))
    await post.gets("An answer.", to="eve@client.example")
    assert "A-1001" not in model.asked("support")[-1].text and len(await written(company)) == len(post.sent) == 3

    post.deliver(BOUNCE.format(action="failed", id=reply["Message-ID"]).encode())
    await owner.sees("The mail bounced. 550 5.1.1 No such user", button="Send again")
    post.refusals["eve@client.example"] = "550 Mailbox disabled"
    owner.write("/client 3 reply Hello, Eve.")
    await owner.sees("did not reach them: 550 Mailbox disabled")
    post.hang_up_after_data = True
    owner.write("/client 2 reply Only once.")
    await owner.sees("may not have reached them")
    post.hang_up_after_data = False

    post.deliver(letter("Sent with the form", "noreply@shop.example", Reply_To="ida@client.example"))
    await post.gets("An answer.", to="ida@client.example")
    post.deliver(letter("Shared", "noreply@docs.example", Reply_To="ida@b.example", Auto_Submitted="auto-generated"))
    await owner.sees("as from a contact form")
    monkeypatch.setattr(arriving_mail, "LARGEST_MAIL", 1000)
    post.deliver(letter("x " * 1000, "big@client.example"))
    await post.gets("We could not take that", to="big@client.example")
    monkeypatch.setattr(outbound, "UNASKED_MAILS_A_DAY", 1)
    post.deliver(letter("A robot that says it is none", "big@client.example"))
    await owner.sees("all the automatic mail", button="Approve")
    assert len(post.sent) == 6

    await company.stop()
    spool = arriving_mail.spool_of(company.home, await channels.of_medium(company.db, "shop", channels.Medium.EMAIL))
    write_files(spool, {"unfetched": "A client's file"})
    await kin("mailbox", "remove", "shop")
    await company.start()
    await until(lambda: not spool.exists())


async def test_a_robot_that_answers_every_mail_runs_dry_though_the_server_drops_and_renumbers(
    company, post, monkeypatch
):
    monkeypatch.setattr(outbound, "UNASKED_MAILS_A_DAY", 3)
    await open_desk(company)
    company.model.always("support", says("An answer."))
    await connect(post, "--replies=auto")
    for count in range(3):
        post.deliver(letter(f"I am away, {count}", answers=post.sent[-1] if count == 1 else None))
        await until(lambda count=count: len(post.sent) > count)
        post.stop_imap()
        if count == 1:
            post.renumber()
        await post.start_imap()
    post.deliver(letter("I am away, 3", answers=post.sent[-1]))
    await company.owner.sees("all the automatic mail", button="Approve")
    assert [one[-1] for one in await written(company)] == list("0123") and len(post.sent) == 3


async def test_a_wrong_password_is_one_notice_and_the_new_one_loses_nothing(company, post):
    owner = company.owner
    await open_desk(company)
    refused = await connect(post, password="wrong")
    assert refused.code and "refuses the user name or password" in refused.err
    assert len(await channels.every(company.db)) == 1
    await connect(post)
    post.deliver(letter("A refund, please"))
    await post.gets("passed your message to a person")

    post.stop_imap()
    post.set_password("the-new-password")
    await post.start_imap()
    async with company.db.transaction() as tx:
        await clients.answer(tx, LOCAL, 1, "It is on its way.")
    post.deliver(letter("I want a refund too", "bob@client.example"))
    await owner.sees(f"{ADDRESS}, the mailbox of shop: The mail server refuses")
    waiting = (await views.conversation_view(company.db, LOCAL, 1)).messages[-1]
    assert waiting.delivery == "waiting" and "refuses" in str(waiting.cause)

    web = await signed_in(company.db, OWNER_ID)
    for path in ("/support?show=channels", "/projects/shop?tab=support", "/support/1"):
        assert "The mail server refuses" in await web.ok(path), path
    assert "anna@client.example" in await web.ok("/support")

    moved = shutil.copy(post.folder / "ca.pem", post.folder / "moved.pem")  # New settings, so the box is read anew.
    await connect(post, f"--ca-file={moved}", password="the-new-password")
    assert "Auto-Submitted" not in await post.gets("It is on its way.")
    await post.gets("passed your message", to="bob@client.example")
    assert heard(owner).count("the mailbox of shop") == 1 and len(await written(company)) == 2


async def test_an_owner_connects_a_mailbox_from_the_phone_and_nothing_else_gets_its_password(
    company, post, monkeypatch
):
    monkeypatch.setenv("SSL_CERT_FILE", str(post.folder / "ca.pem"))
    owner, secret = company.owner, "/secret shop KIN_MAILBOX_PASSWORD="
    await open_desk(company)
    await owner.sees("The password was not kept", after=owner.write(secret + PASSWORD))
    servers = {"imap": f"127.0.0.1:{post.imap_port}", "smtp": f"smtp://127.0.0.1:{post.smtp_port}"}
    wanted = {"kind": "run", "operation": "connect_mailbox", "args": {"project": "shop", "address": ADDRESS, **servers}}
    company.model.script("intake", answer(reply="Here it is.", actions=[wanted]))
    await owner.tap(await owner.sees(servers["imap"], "Approve", after=owner.write("connect our mail")), "Approve")
    await owner.sees(f"I will sign in to {servers['imap']}")
    await owner.sees("Send it by itself", after=owner.write(f"KIN_MAILBOX_PASSWORD={PASSWORD}"))
    await owner.sees("refuses the user name or password", after=owner.write(f"{secret}wrong"))
    await owner.sees(f"{ADDRESS} is connected to shop", after=(sent := owner.write(secret + PASSWORD)))
    await until(lambda: sent.deleted)

    post.set_password("abcd efgh ijkl mnop")
    post.stop_imap()
    await post.start_imap()
    await owner.sees("is connected", after=owner.write(secret + post.password))
    post.deliver(letter("A refund, please"))
    await post.gets("passed your message to a person")
    stored = b"".join(one.read_bytes() for one in company.home.root.rglob("*") if one.is_file())
    told = "".join(one.text for one in company.model.requests)
    assert not [one for one in (PASSWORD, post.password) if one.encode() in stored or one in told]
