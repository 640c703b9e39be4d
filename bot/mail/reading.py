"""Reading a stranger's mail: who sent it, what it answers, whether a robot wrote it, and its words and files."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import BytesHeaderParser
from email.utils import getaddresses
from io import BytesIO

from agents.support.mail_addresses import plain_address
from agents.support.texts import decoded, from_html
from bot.mail.composing import OWN_ID
from bot.mail.quoting import QUOTED_HTML, without_history

HEADER_BYTES = 100_000
LONGEST_HEADER = 4000
LONGEST_HTML = 1_000_000
LONGEST_TEXT = 25_000
ICON_BYTES, ICON_PIXELS = 3000, 64
_ID = re.compile(r"<[!-;=?-~]{1,250}>")
_SOFT_BREAK = re.compile(r"(?<!^--) \n(?=[^>\n])", re.MULTILINE)
_DAEMON = re.compile(r"(mailer-daemon|postmaster)@")
_NO_REPLY = re.compile(r"(.*[._+-])?(no[._-]?reply|do[._-]?not[._-]?reply|bounces?)([._+-].*)?@")
_ROBOT_HEADERS = ("list-id", "list-unsubscribe", "list-post", "x-autoreply", "x-autorespond", "x-failed-recipients")
_ICON_FORMATS = ("PNG", "GIF", "JPEG", "WEBP")
_SIGNATURES = ("application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature")


@dataclass(frozen=True)
class MailHeader:
    sender: str | None
    """The From address, or the Reply-To of a contact form's mail. None unless that is exactly one plain address."""
    name: str
    subject: str
    message_id: str | None
    answers: tuple[str, ...]
    """Those of Kin's own Message-IDs that it refers to."""
    automatic: bool
    is_report: bool
    on_behalf_of: str | None
    """A Reply-To at another domain. None for a mailing list."""


@dataclass(frozen=True)
class MailFile:
    name: str
    content: bytes
    is_sound: bool = False


@dataclass(frozen=True)
class Bounce:
    message_id: str
    cause: str


def fingerprint(header: bytes, size: int) -> str:
    """The same for a mail that is delivered twice, or that the server numbers anew."""
    mail = BytesHeaderParser().parsebytes(header)
    identity = [_raw(mail, name) for name in ("message-id", "date", "from", "subject")]
    return hashlib.blake2b(ascii([*identity, 0 if identity[0] else size]).encode(), digest_size=16).hexdigest()


def read_header(raw: bytes, mailbox: str = "") -> MailHeader:
    """`mailbox` is the address that Kin reads. Mail from it, like a robot's, is never answered."""
    mail = BytesHeaderParser().parsebytes(raw[:HEADER_BYTES])
    (name, sender), (visitor, reply_to) = _party(mail, "from"), _party(mail, "reply-to")
    shorter, longer = sorted((f".{_domain(reply_to)}", f".{_domain(sender)}"), key=len)
    elsewhere = not longer.endswith(shorter)  # A service's notices come from a subdomain of its own.
    is_report = mail.get_content_type() == "multipart/report" or bool(_DAEMON.match(sender or ""))
    # A form sends from the mailbox itself, its domain or a no-reply address, and names its visitor in Reply-To.
    may_be_form = _NO_REPLY.match(sender or "") or _domain(sender) == _domain(mailbox)
    if sender and reply_to and not is_report and (sender == mailbox or (elsewhere and may_be_form)):
        name, sender = visitor, reply_to
    own_id = _ID.search(_raw(mail, "message-id"))
    return MailHeader(
        sender=sender,
        name=name,
        subject=_words(_raw(mail, "subject"))[:200],
        message_id=own_id[0] if own_id else None,
        answers=tuple(re.findall(OWN_ID, f"{mail.get('references')} {mail.get('in-reply-to')}")[-50:]),
        automatic=is_report or sender == mailbox or _is_automatic(mail, sender or ""),
        is_report=is_report,
        on_behalf_of=reply_to if elsewhere and not any(one in mail for one in _ROBOT_HEADERS) else None,
    )


def read_content(raw: bytes, *, is_reply: bool) -> tuple[str, list[MailFile]]:
    """The words and the files.

    Only a reply to Kin loses its quoted history. In any other mail, what is quoted or forwarded is news.
    """
    parts = list(_parts(message_from_bytes(raw), is_reply))
    text = "\n\n".join(filter(None, (one.strip() for one in parts if isinstance(one, str))))
    text = re.sub(r"\n\s*\n", "\n\n", text[:LONGEST_TEXT])
    return without_history(text) if is_reply else text, [one for one in parts if isinstance(one, MailFile)]


def read_bounce(raw: bytes) -> Bounce | None:
    """Which of Kin's mails failed for good. None for a notice of delay, a receipt, or a bounce of other mail."""
    text = raw[:LONGEST_HTML].decode(errors="replace").replace("\r\n", "\n")
    actions = {one.lower() for one in re.findall(r"(?im)^action:[ \t]*(\w+)", text)}
    late = re.search(r"delay|warning", read_header(raw).subject, re.IGNORECASE)
    if "disposition-notification" in text or ("failed" not in actions if actions else late):
        return None
    returned = re.search(rf"(?im)^[> ]{{0,4}}message-id:\s{{0,9}}({OWN_ID})", text)
    failed = returned[1] if returned else next(reversed(read_header(raw).answers), None)
    cause = re.search(r"(?im)^diagnostic-code:(?:[ ]*smtp;)?(.*(?:\n[ \t].*)*)", text) or re.search(
        r"\b(5\d\d[ -].*)", text
    )
    return Bounce(failed, " ".join(cause[1][:200].split()) if cause else "") if failed else None


def _party(mail: Message, header: str) -> tuple[str, str | None]:
    """The name in that header, and its address if it holds exactly one plain one."""
    found = getaddresses([_raw(mail, header)[:500]])
    return _words(found[0][0]) if found else "", plain_address(found[0][1]) if len(found) == 1 else None


def _domain(address: str | None) -> str:
    return (address or "").partition("@")[2]


def _is_automatic(mail: Message, sender: str) -> bool:
    return (
        _raw(mail, "auto-submitted").lower().partition(";")[0].strip() not in ("", "no")
        or _raw(mail, "precedence").lower() in ("bulk", "list", "junk", "auto_reply")
        or _raw(mail, "x-auto-response-suppress").lower() == "all"
        or _raw(mail, "return-path").replace(" ", "") == "<>"
        or any(name in mail for name in _ROBOT_HEADERS)
        or bool(_NO_REPLY.match(sender) or _DAEMON.match(sender))
    )


def _parts(part: Message, is_reply: bool) -> Iterator[str | MailFile]:
    kind, payload = part.get_content_type(), part.get_payload()
    children = [one for one in payload if isinstance(one, Message)] if isinstance(payload, list) else []
    if kind == "message/rfc822" and children:
        inner = list(_parts(children[0], is_reply=False))
        words = [_words(_raw(children[0], "subject")), *(one for one in inner if isinstance(one, str))]
        yield MailFile("attached-mail.txt", "\n\n".join(words).encode(errors="replace"))
        yield from (one for one in inner if isinstance(one, MailFile))
    elif kind == "multipart/alternative":  # The first version that says anything, and the files of all.
        versions = [list(_parts(one, is_reply)) for one in children]
        texts = ("\n\n".join(one for one in version if isinstance(one, str)) for version in versions)
        yield next(filter(str.strip, texts), "")
        yield from (one for version in versions for one in version if isinstance(one, MailFile))
    elif children:
        for child in children:
            yield from _parts(child, is_reply)
    elif kind not in _SIGNATURES and not _is_icon(part):
        yield _leaf(part, is_reply)


def _is_icon(part: Message) -> bool:
    """A tiny picture inside the text, such as those in a signature. A small screenshot is wider."""
    embedded = "content-id" in part and part.get_content_disposition() != "attachment"
    content = part.get_payload(decode=True) if embedded and part.get_content_maintype() == "image" else None
    if not isinstance(content, bytes) or len(content) > ICON_BYTES:
        return False
    from PIL import Image  # Slow to import.

    with suppress(OSError, Image.DecompressionBombError), Image.open(BytesIO(content), formats=_ICON_FORMATS) as image:
        return max(image.size) <= ICON_PIXELS
    return False


def _leaf(part: Message, is_reply: bool) -> str | MailFile:
    kind, name, content = part.get_content_type(), _words(part.get_filename() or ""), part.get_payload(decode=True)
    content = content if isinstance(content, bytes) else b""
    text = decoded(content, part.get_content_charset()) if kind.startswith(("text/", "multipart/")) else None
    if text is None or name or part.get_content_disposition() == "attachment":
        content = content if text is None else text.encode(errors="replace")
        return MailFile(name or kind.replace("/", "."), content, kind.startswith("audio/"))
    if str(part.get_param("format")).lower() == "flowed":  # A space ends each line that the mail program broke.
        return _SOFT_BREAK.sub("" if str(part.get_param("delsp")).lower() == "yes" else " ", text[:LONGEST_TEXT])
    return from_html(text[:LONGEST_HTML], without=QUOTED_HTML if is_reply else "") if kind == "text/html" else text


def _raw(mail: Message, name: str) -> str:
    """The header on one line. Some programs put 8-bit text there, which is in no stated charset."""
    value = next((str(value) for key, value in mail.raw_items() if key.lower() == name), "")[:LONGEST_HEADER]
    return " ".join((decoded(value.encode(errors="surrogateescape"), mail.get_content_charset()) or "").split())


def _words(header: str) -> str:
    if header.isascii():
        with suppress(HeaderParseError):
            pieces = decode_header(header)
            header = "".join(one if isinstance(one, str) else decoded(one, charset) or "" for one, charset in pieces)
    return " ".join(header.encode(errors="replace").decode().split())
