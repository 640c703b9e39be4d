"""Whatever a person sends is read as what they meant, and nothing that arrives can raise."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.telegram.incoming import Media, Other, Sender, Tapped, Written, parse
from tests.fakes.telegram import FakeTelegram

MESSAGE = {"message_id": 1, "date": 5, "from": {"id": 42}, "chat": {"id": 42, "type": "private"}}


@pytest.fixture
def bot():
    return FakeTelegram().add_bot()


def last(bot):
    return parse(bot.pending[-1])


def test_text_keeps_its_links_replies_topic_and_origin(bot, chat):
    link = {"type": "text_link", "offset": 3, "length": 4, "url": "https://example.com"}
    first = chat.write("😀 here, look", entities=[link, {"type": "bold", "offset": 0, "length": 2}], thread=55)
    expected = Written(
        Sender(42, "Owner", "en"), 42, True, 55, first.id, first.date, "😀 here (https://example.com), look"
    )
    assert last(bot) == expected
    chat.write("fix it", reply_to=first)
    assert (last(bot).reply_to, last(bot).quote) == (first.id, expected.text)
    chat.write("this part", reply_to=first, quote={"text": "look", "position": 9})
    assert last(bot).quote == "look"
    chat.write("not a topic", message_thread_id=9)
    assert last(bot).thread is None
    chat.edit(first, "😀 here!")
    assert (last(bot).edited, last(bot).text) == (True, "😀 here (https://example.com)!")
    chat.forward("delete staging", "Ann")
    assert last(bot).forwarded_from == "Ann"
    chat.write("delete staging", forward_origin={"type": "hidden_user"})
    assert last(bot).forwarded_from


def test_files_are_described_and_the_rest_is_named(bot, chat):
    chat.send_photo(b"pixels", caption="see", album="a1")
    photo = last(bot)
    assert (photo.text, photo.album, bot.files[photo.media.file_id].content) == ("see", "a1", b"pixels")
    chat.send_voice(b"ogg", seconds=7)
    assert replace(last(bot).media, file_id="") == Media("voice", "", None, 3, 7)
    chat.send_document(b"log", "app.log")
    assert last(bot).media.name == "app.log"
    chat.send_document(b"gif", animation={})
    assert (last(bot).media, last(bot).unreadable) == (None, "animation")
    chat.write("", sticker={"emoji": "👍"})
    assert last(bot).unreadable == "sticker"
    chat.write("", forum_topic_created={"name": "shop"})
    assert last(bot).kind == "service"
    chat.create_bot("shop_bot")
    assert last(bot) == Other("managed_bot", bot.pending[-1])


def test_a_rich_message_is_flattened_even_with_unknown_blocks(bot, chat):
    link = {"type": "url", "text": {"type": "bold", "text": "docs"}, "url": "https://example.com"}
    item = {"label": "1.", "has_checkbox": True, "blocks": [{"type": "paragraph", "text": "ship"}]}
    blocks = [
        {"type": "paragraph", "text": ["Read ", link]},
        {"type": "list", "items": [item]},
        {"type": "table", "cells": [[{"text": "a"}, {"text": "b"}]]},
        {"type": "details", "summary": "More", "blocks": [{"type": "from_the_future", "text": "new"}]},
    ]
    chat.write("", rich_message={"blocks": blocks})
    assert last(bot).text == "Read docs (https://example.com)\n1. [ ] ship\na | b\nMore\nnew"


def test_a_tap_names_who_tapped(bot, chat):
    markup = {"inline_keyboard": [[{"text": "Next", "callback_data": "page:tasks:2"}]]}
    card = chat.add(from_bot=True, markup=markup, thread=5)
    query = chat.press(card, "Next", by=bot.chat(7, "Eve", "ru"))
    assert last(bot) == Tapped(Sender(7, "Eve", "ru"), 42, 5, query, "page", "tasks:2")


FIELDS = st.sampled_from(
    [*MESSAGE, "text", "entities", "offset", "length", "url", "rich_message", "blocks", "cells", "label"]
) | st.sampled_from(["photo", "voice", "file_id", "quote", "reply_to_message", "forward_origin", "id"])
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(FIELDS, inner, max_size=3),
    max_leaves=8,
)


@given(st.sampled_from(["message", "callback_query"]), st.dictionaries(FIELDS, JSON, max_size=3), JSON)
def test_no_update_makes_parsing_raise(kind, fields, junk):
    for body in (MESSAGE | fields, junk):
        assert isinstance(parse({"update_id": 1, kind: body}), Written | Tapped | Other)
