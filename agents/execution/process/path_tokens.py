"""Tokens that are part of a registry's address. The proxy cannot add those, since a registry repeats them in its links.

So only trusted setup gets them, and they are struck out of what it leaves behind.
"""

import os
import re
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

URL = re.compile(r"https?://[^\s,|\"'<>]+")
STAND_IN = "kin-withheld"
LARGEST_FILE = 50 * 2**20
_WORD = re.compile(rf"[\w-]{{{len(STAND_IN)},}}(?![\w-]|/_packaging/)")
"""Azure names a project by a UUID before that folder, and it is no token."""
_CHANGE = re.compile(r"(?=[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z])")


def tokens_in(text: str) -> set[str]:
    """The parts of its URLs that look random: unlike a name, they keep changing between cases and digits."""
    words = []
    for url in URL.findall(text):
        with suppress(ValueError):
            words += _WORD.findall(f"{urlsplit(url).path} {urlsplit(url).query}")
    return {word for word in words if len(_CHANGE.findall(word)) >= (5 if word.islower() else 3)}


def without_tokens(text: str) -> str:
    """The address then leads nowhere. With none at all, a private package would be looked for in a public registry."""
    for token in tokens_in(text):
        text = text.replace(token, _stand_in(token))
    return text


def strike_from_files(folder: Path, tokens: Iterable[str], tracked: Container[str]) -> None:
    """Installers note where each package came from. It blocks: call it in a thread."""
    for path in (Path(parent, name) for parent, _, names in os.walk(folder) for name in names):
        if str(path.relative_to(folder)) in tracked or path.is_symlink() or not path.is_file():
            continue
        with suppress(OSError):
            struck = data = path.read_bytes() if path.stat().st_size < LARGEST_FILE else b""
            for token in tokens:
                struck = struck.replace(token.encode(), _stand_in(token).encode())
            if struck != data:
                path.write_bytes(struck)


def _stand_in(token: str) -> str:
    return STAND_IN.ljust(len(token), "-")
