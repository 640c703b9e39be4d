"""Finding the secrets that a person typed as `NAME=value` or after /secret, before anything stores the text."""

import io
import re

from dotenv.parser import parse_stream

from storage.config.passwords import without_passwords

STRUCK = "[secret]"
COMMAND = re.compile(r"\s*/secrets?(?:@\w+)?\s+", re.IGNORECASE)
_ARGUMENTS = re.compile(
    r"(?!remove\s)(?:(?:\S+\s+)??(?P<assigned>[^\s=]+)\s*=\s*|(?:[^\s=]+\s+)?(?P<named>\S+)\s+)(?P<value>\S.*)",
    re.IGNORECASE | re.DOTALL,
)
_PROJECT = re.compile(r"(?:(?!export\s)[^\s=#]+\s+(?![\s=]))?")
_QUOTED = re.compile(r"""[^=]*=\s*["']""")
_NEXT_NAME = re.compile(r"(?:\n[ \t]*|[ \t](?=[A-Z][A-Z0-9_]+=))([A-Za-z]\w*) ?= ?(?=[^=\s])")
_ASSIGNMENT = re.compile(
    r"""(?<![\w-])(?P<name>[A-Za-z]\w{0,63})(?P<sign>[ ]?=[ ]?|:[ ]?)(?P<value>"[^"\n]+"|'[^'\n]+'|[^\s=]\S*)"""
)
_SECRET_NAME = re.compile(r"(?:\w+_)?(?:\w*PASSWORD|PASSWD|PASS|PWD|PASSPHRASE|SECRET|TOKEN|(?:API)?KEY)(?:_\d+)?")
_ORDINARY_NAME = re.compile(r"PWD|PASS|KEY|\w*(?:PRIMARY|FOREIGN|SORT|CACHE|PUBLIC|PARTITION)_KEY")
_NO_VALUE = re.compile(
    r"\$\{?[A-Z_]+\}?|\$?\{\{?.*|<.*>|\[secret\].*|[*x.…]+|(?:null|none|undefined|true|false)\W*"
    r"|(?:os|process|env|self|settings|config|request)[.(\[].*",
    re.IGNORECASE,
)


def take_secrets(text: str) -> tuple[str, dict[str, str]]:
    """The text with each such value struck out, and the values by name."""
    command = COMMAND.match(text)
    project = command and _PROJECT.match(text, command.end())
    if project and (found := _env_file(text[project.end() :].strip())):
        return f"{text[: project.end()]}{next(iter(found))}={STRUCK}", found
    if command and (given := _ARGUMENTS.fullmatch(text.rstrip(), command.end())):
        found = _listed(given["assigned"] or given["named"], given["value"])
        return text[: given.start("value")] + STRUCK, {} if given["value"] == STRUCK else found
    found = {}

    def strike(match: re.Match[str]) -> str:
        if not _is_secret(match["name"], match["sign"], value := _unquoted(match["value"])):
            return match["name"] + match["sign"] + _ASSIGNMENT.sub(strike, match["value"][:500]) + match["value"][500:]
        found[match["name"].upper()] = value
        return match["name"] + match["sign"] + STRUCK

    return without_passwords(_ASSIGNMENT.sub(strike, text)), found


def _env_file(text: str) -> dict[str, str]:
    """The values in lines pasted from an .env file, or none if a line would not be valid there."""
    if not (text.splitlines()[1:] or text.startswith("export ")):
        return {}  # One line was typed by hand, so a # or a backslash in it is part of the value.
    found: dict[str, str] = {}
    for name, value, line, error in parse_stream(io.StringIO(text)):
        # The last line of a key in base64, such as Zm8=, looks like a name with no value.
        if error or (name and (value is None or value.startswith("=") or not (value or name.isupper()))):
            return {}
        if name and value:
            found |= {name.upper(): value} if _QUOTED.match(line.string) else _listed(name, value)
    return found


def _listed(first: str, rest: str) -> dict[str, str]:
    """`rest` is one value, or goes on with more names and values."""
    quoted = _unquoted(rest) != rest and rest[-1] not in rest[1:-1]
    parts = [first, *([rest] if quoted else _NEXT_NAME.split(rest))]
    return {name.upper(): _unquoted(value.strip()) for name, value in zip(parts[::2], parts[1::2], strict=True)}


def _is_secret(name: str, sign: str, value: str) -> bool:
    """Prose and code say `password: required` and `token=token`, so all but `NAME=value` needs a digit in its value."""
    if not _SECRET_NAME.fullmatch(name.upper()) or _ORDINARY_NAME.fullmatch(name.upper()) or _NO_VALUE.fullmatch(value):
        return False
    plain = "=" in sign and (name.isupper() or ("_" in name and name[0].isupper()))  # A phone writes Smtp_password.
    return len(value) > 3 and (plain or (len(value) > 5 and any(map(str.isdigit, value)) and "(" not in value))


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 2 and value[0] + value[-1] in ('""', "''", "“”", "«»") else value
