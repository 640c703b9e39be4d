"""Finding a password that a person wrote in a sentence, in English or Russian."""

import re

_WORD = r"\b(?:pass(?:word|phrase|code)|парол[ьяе]м?)"
_SOME_WORDS = r"(?: [^\s,;]{1,60}){1,4}?"
_IS = r"(?:(?: (?:is|was|will be|to|now|это|теперь|был|будет|такой|на|[—–-])){1,2}:?|:)"
_BEFORE_PASSWORD = (
    rf"{_IS}?",
    rf" (?:for|to|of|on|от|для|к|на){_SOME_WORDS}{_IS}",
    # With no "is", a number or a word in mid-sentence more likely names the account: "password for user 4821 fails".
    rf" (?:for|от|для){_SOME_WORDS}(?= (?!\d+\b)\S{{1,99}}(?:[,.;]\s|$))",
)
_SIGN = r"""[^\s"'»”]"""
_NO_PLAIN_WORD = rf"(?={_SIGN}{{0,99}}(?:\d|[!@#$%&*+^]\w))"
_NO_PASSWORD = (
    r"(?:sha|md|argon|bcrypt|pbkdf|base|utf|aes|oauth|v)-?\d",  # An algorithm or a version.
    r"\d{1,3}[-+–]|\d+[.:-]\d",  # A length, a date or a time.
    r"(?-i:[A-Z][A-Z-]*-\d+\b)",  # A task.
    r"[/#~$<{]|\S{0,99}(?:://|[(=`]|\.[a-z]{2,9}(?:\W|$))",  # An address, a file or code.
)
_SPOKEN = re.compile(
    rf"""({_WORD}(?:{"|".join(_BEFORE_PASSWORD)})\s{{1,3}}["'«“]?)"""
    rf"""{_NO_PLAIN_WORD}(?!{"|".join(_NO_PASSWORD)}){_SIGN}{{5,99}}[^\s"'»”.,;:)?]""",
    re.IGNORECASE | re.MULTILINE,
)


def without_passwords(text: str) -> str:
    """Strikes out what follows words such as "my password is", if it has a digit or a sign and so is no plain word."""
    return _SPOKEN.sub(r"\1[secret]", text)
