"""What Kin stores in English and shows in the reader's language."""

from bot.cards.approval import _field
from bot.locales.words import words_for
from storage.tasks import wording

RUSSIAN, ENGLISH = words_for("ru"), words_for("en")


def test_kins_own_titles_are_translated_and_a_persons_are_not():
    ended = wording.filled(wording.END_EXPERIMENT, name="pay", kept="B", other="A")
    undone = wording.filled(wording.REVERT_TITLED, task="MY-SHOP-4", title=ended)
    assert RUSSIAN.own(undone) == "Отменить слияние MY-SHOP-4: Завершить эксперимент pay: оставить B, убрать A"
    assert ENGLISH.own(undone) == undone
    for own in ("Revert {the} header", "Merge carts into orders", "Revert header\n\nCommit it"):
        assert RUSSIAN.own(own) == own


def test_a_confirmation_translates_names_and_fixed_words_but_no_other_value():
    lines = ("do: add", "text: add", "new_field: a: b")
    assert [_field(RUSSIAN, line) for line in lines] == ["действие: добавить", "текст: add", "new_field: a: b"]
    assert tuple(_field(ENGLISH, line) for line in lines) == lines
