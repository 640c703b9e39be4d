"""One look at a web address: its status, its text and its certificate."""

import html
import os
import re
import ssl
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from http import HTTPStatus

import aiohttp
from aiohttp.connector import Connection

from agents.production import lifecycle
from storage.config.project_settings import Monitor
from storage.db import Database
from storage.durations import DAY
from storage.phrases import Phrase, phrase
from storage.production.incidents import IncidentKind, Sighting
from storage.projects import projects

LARGEST_PAGE = 2**20
ERROR_PAGE = 4096
MOST_REDIRECTS = 5
SHORTEST_WAIT, LONGEST_WAIT = 2, 15
_TAG = re.compile(r"<(style|script)\b.*?(?:</\1>|$)|<[^<>]*>", re.DOTALL | re.IGNORECASE)


@dataclass(frozen=True)
class Look:
    problem: Phrase | None = None
    excerpt: str = ""
    answered: bool = True
    """Whether the other side said anything, which shows that Kin's own network works."""
    expires: float | None = None
    """When the first of the certificates that it met runs out."""


class _Response(aiohttp.ClientResponse):
    """Notes the certificate at the start, since a short answer has given its connection back by the time it is read."""

    expires: float | None = None

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        if certificate := connection.transport and connection.transport.get_extra_info("peercert"):
            self.expires = ssl.cert_time_to_seconds(certificate["notAfter"])
        return await super().start(connection)


def open_session() -> aiohttp.ClientSession:
    """Each look connects afresh, as a new visitor would, and none waits for a hung one."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, force_close=True, ssl=ssl.create_default_context()),
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"User-Agent": "Kin monitor"},
        response_class=_Response,
        trust_env=any(name.lower() in ("http_proxy", "https_proxy") for name in os.environ),
    )


@dataclass
class SiteVisitor:
    db: Database
    session: aiohttp.ClientSession
    project_id: str
    name: str
    monitor: Monitor
    _warned_of: str | None = None

    async def look(self) -> Look:
        look = await look_at(self.session, self.monitor)
        if look.expires or not look.problem:
            await self._note_expiry(look.expires)
        return look

    async def _note_expiry(self, expires: float | None) -> None:
        soon = expires and expires - time.time() < self.monitor.certificate_days * DAY
        date = f"{datetime.fromtimestamp(expires or 0, UTC):%Y-%m-%d}" if soon else ""
        if date == self._warned_of:
            return
        kind, title = IncidentKind.CERTIFICATE, phrase("Its certificate expires on {date}.", date=date)
        seen = Sighting(key=f"{kind}:{self.name}", kind=kind, title=title, source=self.name, started_at=time.time())
        async with self.db.transaction() as tx:
            if date:
                await lifecycle.report(tx, await projects.get(tx, self.project_id), seen)
            else:
                await lifecycle.recover(tx, self.project_id, seen.key)
        self._warned_of = date


def wait_for(interval: float) -> float:
    """How many seconds a site has to answer."""
    return min(max(interval / 4, SHORTEST_WAIT), LONGEST_WAIT)


async def look_at(session: aiohttp.ClientSession, monitor: Monitor) -> Look:
    seconds = wait_for(monitor.seconds)
    follows = (monitor.status or HTTPStatus.OK) // 100 != 3
    timeout = aiohttp.ClientTimeout(total=seconds)
    try:
        async with session.get(
            monitor.url or "", timeout=timeout, allow_redirects=follows, max_redirects=MOST_REDIRECTS
        ) as response:
            return await _judge(response, monitor)
    except TimeoutError:
        return Look(phrase("It gives no answer within {seconds} s.", seconds=round(seconds)), answered=False)
    except aiohttp.TooManyRedirects:
        return Look(phrase("It redirects without end."))
    except aiohttp.ClientConnectorCertificateError as error:
        return Look(phrase("Its certificate is not valid."), getattr(error.certificate_error, "verify_message", ""))
    except aiohttp.ClientConnectorError as error:
        refused = isinstance(error.os_error, ConnectionError) and error.errno
        return Look(phrase("It cannot be reached."), os.strerror(refused) if refused else str(error), answered=False)
    except (aiohttp.ClientError, OSError, ValueError) as error:  # Their own text may hold the address with its query.
        return Look(phrase("It gives no proper answer."), type(error).__name__, answered=False)


async def _judge(response: aiohttp.ClientResponse, monitor: Monitor) -> Look:
    hops = (*response.history, response)
    expires = min((one.expires for one in hops if isinstance(one, _Response) and one.expires), default=None)
    if not (response.status == monitor.status if monitor.status else response.status // 100 == 2):
        problem = phrase("It answers with status {status}.", status=response.status)
        return Look(problem, _words(await _page(response, ERROR_PAGE)), expires=expires)
    page = await _page(response, LARGEST_PAGE) if monitor.text else ""
    if monitor.text not in page and monitor.text not in html.unescape(page):
        problem = phrase("Its page lacks the text “{text}”.", text=monitor.text[:80])
        return Look(problem, _words(page[:ERROR_PAGE]), expires=expires)
    return Look(expires=expires)


async def _page(response: aiohttp.ClientResponse, most: int) -> str:
    data = bytearray()
    while len(data) < most and (chunk := await response.content.read(most - len(data))):
        data += chunk
    declared = re.search(rb"""<meta[^>]{0,100}charset=["']?([\w-]+)""", data[:1024], re.IGNORECASE)
    try:
        return data.decode(response.charset or (declared[1].decode() if declared else "utf-8"), "replace")
    except LookupError:
        return data.decode(errors="replace")


def _words(page: str) -> str:
    return " ".join(html.unescape(_TAG.sub(" ", page)).split())
