"""Mail as real programs write it."""

from email import message_from_bytes, policy
from io import BytesIO

import pytest
from PIL import Image

from agents.support.mail_addresses import server_of
from bot.mail import isolated
from bot.mail.composing import compose, new_message_id
from bot.mail.quoting import without_history
from bot.mail.reading import read_bounce, read_content, read_header
from storage.errors import KinError
from tests.mail import letter

OWN = new_message_id("help@shop.example")


@pytest.mark.parametrize(
    "reply",
    [
        "Safari\nSince Monday\n\nOn Sat, 2 Jan 2027 at 10:00, Shop <help@shop.example>\nwrote:\n\n> Which browser?",
        "On Sat, 2 Jan 2027, Shop wrote:\n> Which browser?\nSafari\n> Since when?\nSince Monday",
        "Safari\n\nOn Sat, 2 Jan 2027, Shop wrote:\n> Since when?\nSince Monday",
        "Safari\nSince Monday\n\nFrom: Shop <help@shop.example>\nSent: Saturday\nTo: Anna\nSubject: Re\n\nWhich?",
        "Safari\nSince Monday\n\n-----Original Message-----\nFrom: Shop\nSent: Saturday\n\nWhich browser?",
        "Safari\nSince Monday\n\nсб, 2 янв. 2027 г. в 10:00, <help@shop.example>:\n\n> Какой браузер?",
        "Safari\nSince Monday\n\nОт: Shop\nОтправлено: 2 января\nКому: Анна\n\nКакой браузер?",
    ],
)
def test_only_the_new_words_of_a_reply_are_kept(reply):
    assert without_history(reply).split() == ["Safari", "Since", "Monday"]


def test_what_a_client_pastes_above_the_history_is_kept():
    assert (
        without_history("It says\n> No such order\n\nOn Sat, 2 Jan 2027, Shop wrote:\n> Why?")
        == "It says\n> No such order"
    )


def test_lines_that_a_mail_program_broke_are_joined_and_a_signatures_icons_are_no_files():
    flowed = b"Content-Type: text/plain; charset=ISO-8859-1; format=flowed; delsp=yes\n\nIt\x92s at a.example/ \n1\nOK"
    assert read_content(flowed, is_reply=False)[0] == "It’s at a.example/1\nOK"
    mail = letter("See the picture")
    for name, size in {"logo.png": (32, 32), "pasted.png": (400, 30)}.items():
        Image.new("RGB", size).save(picture := BytesIO(), "PNG")
        mail.add_related(picture.getvalue(), "image", "png", cid=f"<{name}>", filename=name, disposition="inline")
    assert [one.name for one in read_content(bytes(mail), is_reply=False)[1]] == ["pasted.png"]


def test_html_charsets_and_attachments_read_right():
    raw = "From: Анна <ANNA@пример.рф>\nSubject: Заказ\nContent-Type: text/plain; charset=cp1251\n\nНе пришёл".encode(
        "cp1251"
    )
    header = read_header(raw)
    assert (header.name, header.sender, header.subject) == ("Анна", "anna@xn--e1afmkfd.xn--p1ai", "Заказ")
    assert read_content(raw, is_reply=False) == ("Не пришёл", [])
    for named, real, words in (
        ("none", "utf-8", "Grüße"),
        ("iso-8859-1", "utf-8", "Grüße"),
        ("iso-2022-jp", "iso-2022-jp", "注文"),
        ("gb2312", "gbk", "訂單沒有到"),
    ):
        assert (
            read_content(f"Content-Type: text/plain; charset={named}\n\n{words}".encode(real), is_reply=False)[0]
            == words
        )

    mail = letter(" ")
    html = '<style>p{}</style><p>See <a href="https://a.example/1">this</a></p><blockquote>Old words</blockquote>'
    mail.add_alternative(html, subtype="html", charset="cp1251")
    mail.add_attachment("Ошибка", charset="koi8-r", filename="журнал.txt")
    mail.add_attachment(letter("Inside", subject="Forwarded"))
    text, files = read_content(bytes(mail), is_reply=True)
    assert text == "See [this](https://a.example/1)" and "Old words" in read_content(bytes(mail), is_reply=False)[0]
    assert [(one.name, one.content.decode().split()) for one in files] == [
        ("журнал.txt", ["Ошибка"]),
        ("attached-mail.txt", ["Forwarded", "Inside"]),
    ]


async def test_a_mail_that_would_hang_or_break_the_parsers_is_given_up(monkeypatch):
    monkeypatch.setattr(isolated, "CPU_SECONDS", 1)
    for raw in (b"Content-Type: message/rfc822\n\n" * 3000, b"\n" + b"On " * 8000):
        assert await isolated.read_isolated(raw, is_reply=True) is None


@pytest.mark.parametrize(
    "header",
    [
        "Return-Path: <>",
        "List-Unsubscribe: <x>",
        "X-Autoreply: yes",
        "Auto-Submitted: auto-generated",
        "From: no-reply@a.example",
    ],
)
def test_robots_are_known_by_their_headers(header):
    assert read_header(f"{header}\nFrom: anna@a.example\n\n".encode()).automatic
    assert not read_header(b"Auto-Submitted: no\nFrom: bouncer@a.example\n\n").automatic


@pytest.mark.parametrize(
    ("sender", "reply_to", "answered"),
    [
        *((form, "ida@b.example", "ida@b.example") for form in ("noreply@forms.example", "www@shop.example")),
        ("help@shop.example", "ida@shop.example", "ida@shop.example"),
        ("anna@a.example", "eve@b.example", "anna@a.example"),
        *((robot, "care@bank.example", None) for robot in ("noreply@bank.example", "noreply@mail.bank.example")),
        ("noreply@bank.example", "care@help.bank.example", None),
        *(("noreply@forms.example", one, None) for one in ("help@shop.example", "no-reply@b.example", "a@b.c, d@e.f")),
        ("mailer-daemon@shop.example", "ida@b.example", None),
    ],
)
def test_only_a_contact_forms_mail_is_answered_at_its_reply_to(sender, reply_to, answered):
    header = read_header(f"From: {sender}\nReply-To: {reply_to}\n\n".encode(), "help@shop.example")
    assert (None if header.automatic else header.sender) == answered


@pytest.mark.parametrize(
    "line", ["a@a.example, b@b.example", '"a\\"\n RCPT TO:<b"@a.example', "a%b.example@a.example", "", "Anna"]
)
def test_a_from_line_that_is_not_one_plain_address_gives_no_recipient(line):
    assert read_header(f"From: {line}\n\n".encode()).sender is None


def test_no_words_add_a_header_and_long_ids_stay_whole():
    theirs, body = f"<{'a' * 200}@outlook.example>", "Привет\n.\nBcc: eve@a.example\n"
    subject = "Hi\r\nBcc: eve@a.example =?utf-8?q?=0ACc:_eve?= " + "очень " * 30
    raw = compose("h@s.example", "a@a.example", subject, body, message_id=OWN, references=[OWN, theirs], automatic=True)
    mail = message_from_bytes(raw, policy=policy.default)
    assert raw.isascii() and f"In-Reply-To: {theirs}\r\n".encode() in raw and not {"Bcc", "Cc"} & set(mail)
    assert mail.get_content().splitlines() == body.splitlines() and read_header(raw).answers == (OWN,)


def test_a_bounce_in_plain_text_names_the_mail_that_failed_and_not_its_thread():
    raw = f"From: Mailer-Daemon@a.example\nSubject: Failed\n\n 550 Gone\n\nReferences: {new_message_id('a@b')}\n"
    bounce = read_bounce(f"{raw}Message-ID: {OWN}\n".encode())
    assert (bounce.message_id, bounce.cause) == (OWN, "550 Gone") and read_bounce(raw.encode()) is None


def test_a_server_is_always_reached_over_tls():
    found = [server_of("smtp", one) for one in ("a.example", "a.example:587", "smtp://a.example:2525")]
    assert [(one.port, one.starttls) for one in found] == [(465, False), (587, True), (2525, True)]
    for wrong in ("imap://a.example", "a.example:port", ""):
        with pytest.raises(KinError, match="Name the server"):
            server_of("smtp", wrong)
