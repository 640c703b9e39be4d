"""A password that someone writes in a sentence."""

import pytest

from storage.config.passwords import without_passwords


@pytest.mark.parametrize(
    "text",
    [
        *("my password is {}", "The password for the staging database is {}.", 'set the password to "{}", please'),
        *("login admin, password {}", "Password:\n{}", "мой пароль {}", "Пароль от админки — {}", "смени пароль на {}"),
        *("password for admin user123 is {}", "пароль от почты user123: {}"),
    ],
)
def test_a_password_in_a_sentence_is_struck_out(text):
    for password in ("hunter2", "Tulip-2931", "p@ss!word", "482913", "Кошка2020"):
        assert without_passwords(text.format(password)) == text.format("[secret]")


def test_talk_about_passwords_is_left():
    text = """My password is wrong! The password is required, password reset fails with E40012, the password is
    sha256-hashed, password is 8-characters, the password for anna@x1.example is expired, password SHOP-12,
    password https://a.example/reset/1, password is auth2.py:12, пароль не подходит с 2027-01-04, пароль ******"""
    assert without_passwords(text) == text


def test_without_an_is_only_a_last_word_that_is_no_number_is_taken_for_the_password():
    assert without_passwords("пароль от админки qwerty123, спасибо") == "пароль от админки [secret], спасибо"
    for text in (
        *("Reset password for user anna1987 fails", "forgot password for order 1234567"),
        *("cannot change my password on Galaxy S23Ultra", "пароль для пользователя 482913 не сбрасывается"),
    ):
        assert without_passwords(text) == text
