"""Answers that were typed into the quoted history."""

from bot.mail.isolated import read_isolated
from bot.mail.quoting import typed_into_history
from tests.mail import letter

KNOWN = "Wrong total\n\nIt is $5 too much, see https://shop.example/1\nWhich browser do you use?\nSince when?"
REPLY = """See my answers below.

From: Shop <help@shop.example>
Sent: Saturday
To: Anna
Subject: Re: Wrong total

Which browser do
you use? Safari
Since when?
Monday

-----Original Message-----
From: Anna
Sent: Friday

It is $5 too much, see <https://links.example/?to=shop>
"""


async def test_what_was_typed_into_outlooks_history_is_kept_and_the_history_is_not():
    text, _ = await read_isolated(bytes(letter(REPLY)), is_reply=True, known=KNOWN)
    assert text == "See my answers below.\n\nyou use? Safari\nMonday"


def test_a_link_that_comes_back_broken_is_still_history():
    history = "From: Shop\nSent: Saturday\n\nOpen https://shop.example/reset?token=abcd\nefgh1234ijkl\nIt fails"
    assert typed_into_history(history, "Open https://shop.example/reset?token=abcdefgh1234ijkl") == "It fails"
