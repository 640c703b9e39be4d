"""An agent's Markdown gains styles and loses nothing that was meant to be read."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.cards.card import Span, Style, plain
from bot.cards.markdown import markdown

LITERAL = [
    "Vec<String> and List<int>. Fix <file> now",
    "<div>\nkept\n</div>",
    "<details><summary>More</summary>text</details>",
    "$HOME/$USER",
    "a || b || c",
    "__init__.py, __name__, _private_ and snake_case_name",
    "https://example.com/a_b_c and https://example.com/_d_/e",
    "an unclosed ** and 2*3*4, a * b * c, x**2 + y**2",
    "src/**/*.py, **/*.ts and *.js, *.*",
    "f(*args, **kwargs) and char *a, *b",
    r"C:\Users\_me\*.txt, \\server and ^\d+\.\d+$",
    "make \\\n  all",
    "&amp; &lt; &#35;",
    "handlers[name](event) and [x]()",
    "[1]: https://example.com",
    "Title\n===",
    'Traceback:\n  File "a.py", line 1\n    boom()',
    "#42 is fixed",
    "- old\n+ new",
    "| a |\n|---|\n| b | surplus |",
    '[docs](https://example.com "a title")',
    r"\*not bold\* and a\_b",
    "**long** " * 3000,
    "> " * 500 + "deep",
    "half \ud83d",
]


def having(style, source):
    return [span.text for span in markdown(source) if style in span.styles]


@pytest.mark.parametrize("source", LITERAL, ids=range(len(LITERAL)))
def test_what_only_looks_like_markup_is_kept_as_written(source):
    assert plain(markdown(source)).replace("\n\n", "\n") == source


def test_markup_becomes_styles():
    source = "# Done\n\n**Fixed:** *one* ~~two~~ `a<b` in README.md.\n\n> said\n\n````md\n```\nx\n```\n````"
    assert plain(markdown(source)) == "Done\n\nFixed: one two a<b in README.md.\n\nsaid\n\n```\nx\n```"
    assert {style: having(style, source) for style in Style} == {
        Style.BOLD: ["Done", "Fixed:"],
        Style.ITALIC: ["one"],
        Style.STRIKE: ["two"],
        Style.CODE: ["a<b", "README.md"],
        Style.QUOTE: ["said"],
        Style.BLOCK: ["```\nx\n```"],
        Style.FOLDED: [],
    }
    assert having(Style.BLOCK, "```py\nunclosed") == ["unclosed"]
    assert having(Style.CODE, "edit pkg/__init__.py now") == ["pkg/__init__.py"]


def test_lists_keep_their_numbers_and_their_code():
    source = "3. run:\n   ```\n   ls\n   ```\n7. then\n   - [x] this"
    assert plain(markdown(source)) == "3. run:\nls\n7. then\n   • [x] this"


def test_a_table_is_an_aligned_block_that_keeps_its_links():
    source = "| Имя | n |\n|---|---|\n| [a](https://a.io) | **1** |\n| 日本 | `x\\|y` |"
    assert "".join(having(Style.BLOCK, source)).splitlines() == [
        "Имя               n",
        "----------------  ---",
        "a (https://a.io)  1",
        "日本              x|y",
    ]


def test_only_links_that_telegram_takes_are_links():
    assert markdown("[docs](https://example.com/я_1)") == (Span("docs", url="https://example.com/я_1"),)
    for target in ("src/a.py", "file:///etc/hosts", "http://localhost:3000", "javascript:go"):
        body = markdown(f"see [this]({target})")
        assert plain(body) == f"see this ({target})"
        assert not any(span.url for span in body)


MARKUP = [
    "*",
    "**",
    "_",
    "`",
    "~~",
    "[",
    "](",
    ")",
    "!",
    "|",
    "|-|",
    "\n",
    "\n\n",
    " ",
    "    ",
    "> ",
    "- ",
    "# ",
    "\\",
]


@given(st.lists(st.sampled_from([*MARKUP, "<", "&", "1. ", "a", "я", "7"]), max_size=40).map("".join))
def test_no_word_is_lost_or_moved(source):
    shown = iter(plain(markdown(source.replace("```", "").replace("~~~", ""))))
    assert all(letter in shown for letter in source if letter.isalpha())
