"""Any styled text becomes messages that Telegram takes, with nothing lost and no secret shown."""

from hypothesis import example, given
from hypothesis import strategies as st

from bot.cards.card import Span, Style, bold, plain, styled, text
from bot.telegram.formatting import Entity, chunks, sendable, units
from tests.fakes.telegram_rules import check_text, checked_entities

TOKEN = "1234567890:" + "A" * 35
WORDS = st.builds(str.__mul__, st.text("aя😀 \n\u200d<*\ud83d", max_size=6), st.sampled_from([1, 1, 1, 700]))
URLS = st.sampled_from([None, None, "https://example.com/" + "a" * 900, "src/a.py"])
SPANS = st.lists(st.builds(Span, WORDS, st.frozensets(st.sampled_from(Style), max_size=3), URLS), max_size=5)


def split(*parts):
    return list(chunks(sendable(text(*parts))))


def covered(parts, kind):
    return "".join(
        part.text.encode("utf-16-le")[each.offset * 2 :][: each.length * 2].decode("utf-16-le")
        for part in parts
        for each in part.entities
        if each.type == kind
    )


def ink(words):
    return "".join(words.split())


@given(SPANS, st.sampled_from([1, 1, 20]))
@example([Span("😀" * 3000)], 1)
@example([Span("a", frozenset({Style.BOLD, Style.ITALIC, Style.QUOTE})), Span(" ")], 232)
def test_every_chunk_fits_and_together_they_hold_the_text_and_its_styles(spans, repeats):
    body = sendable(tuple(spans) * repeats)
    parts = list(chunks(body))
    for part in parts:
        check_text(part.text)
        assert units(part.text) <= 4096
        assert len(checked_entities(part.text, [_sent(each) for each in part.entities])) == len(part.entities)
    assert ink("".join(part.text for part in parts)) == ink(plain(body))
    folded = "".join(span.text for span in body if Style.FOLDED in span.styles)
    assert ink(covered(parts, "expandable_blockquote")) == ink(folded)


def _sent(entity):
    return {name: value for name, value in vars(entity).items() if value is not None}


def test_cuts_fall_between_paragraphs_and_never_inside_an_emoji():
    first, second = "word " * 600 + "end", "line\n" * 400 + "end"
    assert [part.text for part in split(first, "\n\n", second)] == [first, second]
    family = "👨‍👩‍👧"
    assert all(part.text.removeprefix("abc").startswith(family) for part in split("abc", family * 1000))


def test_styles_that_telegram_cannot_combine_are_reduced():
    (part,) = split(styled(Style.FOLDED, styled(Style.QUOTE, bold("😀 ", styled(Style.CODE, "x")))))
    assert part.entities == (
        Entity("expandable_blockquote", 0, 4),
        Entity("bold", 0, 3),
        Entity("code", 3, 1),
    )


def test_secrets_are_struck_out_of_text_and_links_and_across_styles():
    link = (Span("log", url=f"https://example.com/bot{TOKEN}/x"),)
    assert plain(sendable(text(link, " hunter2-hunter2"), ["hunter2-hunter2"])) == (
        "log (https://example.com/bot[secret]/x) [secret]"
    )
    assert sendable(text(bold(TOKEN[:15]), TOKEN[15:])) == text("[secret]")
