"""A Bot API server on loopback, for any number of bots, with Telegram's limits, errors and bad days."""

import asyncio
import json
import time
from dataclasses import dataclass

from aiohttp import web

from tests.fakes.telegram_bot import FakeBot
from tests.fakes.telegram_methods import METHODS
from tests.fakes.telegram_rules import ApiError, Flood

TEXT_FIELDS = {"text", "caption", "name", "callback_query_id", "file_id", "description", "short_description"}
DESCRIPTIONS = {
    400: "Bad Request: refused",
    401: "Unauthorized",
    403: "Forbidden: bot was blocked by the user",
    409: "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running",
    500: "Internal Server Error",
    502: "Bad Gateway",
}


@dataclass
class Call:
    """`at` is the time.monotonic() of its arrival. `status` is None until it is answered."""

    bot: str
    method: str
    params: dict
    at: float
    status: int | None = None


@dataclass
class Fault:
    kind: str
    method: str
    times: float
    skip: int = 0
    bot: FakeBot | None = None
    chat: int | None = None
    error: ApiError | None = None

    def end(self):
        self.times = 0

    def strikes(self, bot, call):
        if self.times <= 0 or self.method not in ("*", call.method) or self.bot not in (None, bot):
            return False
        if self.chat not in (None, call.params.get("chat_id")):
            return False
        self.skip -= 1
        self.times -= self.skip < 0
        return self.skip < 0


class FakeTelegram:
    """Each fault takes a method or "*", `times` (math.inf: until `end()`), `skip`, `bot` and `chat`."""

    def __init__(self, flood_control=False):
        self.bots = {}
        self.calls = []
        self.flood = Flood() if flood_control else None
        self._faults = []
        self._port = 0
        self._runner = None

    async def __aenter__(self):
        await self.come_back()
        return self

    async def __aexit__(self, *_):
        await self.go_offline()

    @property
    def url(self):
        return f"http://127.0.0.1:{self._port}"

    def add_bot(self, username="kin_bot", topics=False, manages_bots=False):
        bot = FakeBot(self, 7_000_000_001 + len(self.bots), username, topics, manages_bots)
        self.bots[bot.id] = bot
        return bot

    def called(self, method):
        return [call for call in self.calls if call.method == method]

    def fail(self, method, status, retry_after=None, times=1, description=None, html=False, **where):
        """Answers with an error, or with a gateway's page, and does nothing."""
        if status == 429:
            error = ApiError.flood(retry_after or 1)
        else:
            error = ApiError(description or DESCRIPTIONS.get(status, "Error"), status)
        return self._add(Fault("page" if html else "error", method, times, error=error, **where))

    def drop(self, method, times=1, recorded=True, **where):
        """Closes the connection without an answer, after carrying the request out or before."""
        return self._add(Fault("drop" if recorded else "cut", method, times, **where))

    def hang(self, method="getUpdates", times=1, recorded=False, **where):
        """Never answers."""
        return self._add(Fault("stall" if recorded else "hang", method, times, **where))

    async def go_offline(self):
        """Connections are refused until `come_back`."""
        if runner := self._runner:
            self._runner = None
            await runner.cleanup()

    async def come_back(self):
        app = web.Application(client_max_size=51 * 10**6)
        app.router.add_route("*", "/bot{token}/{method}", self._serve)
        app.router.add_get("/file/bot{token}/{path:.+}", self._serve_file)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port, backlog=1024).start()
        self._port = self._runner.addresses[0][1]

    def _add(self, fault):
        self._faults.append(fault)
        return fault

    def _bot_of(self, request):
        return next((bot for bot in self.bots.values() if bot.token == request.match_info["token"]), None)

    async def _serve(self, request):
        arrived, bot = time.monotonic(), self._bot_of(request)
        call = Call(bot.username if bot else "", request.match_info["method"], await _params(request), arrived)
        self.calls.append(call)
        fault = next((fault for fault in self._faults if fault.strikes(bot, call)), None)
        kind = fault.kind if fault else None
        if kind == "page":
            response = web.Response(status=fault.error.status, text="<html><h1>Sorry</h1></html>")
        elif kind == "error":
            response = _refusal(fault.error)
        else:
            response = web.Response() if kind in ("cut", "hang") else await self._answer(bot, call)
        if kind in ("hang", "stall"):
            await asyncio.Event().wait()
        if kind in ("drop", "cut"):
            request.transport.abort()
        else:
            call.status = response.status
        return response

    async def _answer(self, bot, call):
        try:
            if not bot:
                raise ApiError("Unauthorized", 401)
            if call.method == "getUpdates":
                return web.json_response({"ok": True, "result": await bot.updates(**call.params)})
            if call.method not in METHODS:
                raise ApiError("Not Found: method not found", 404)
            if self.flood:
                self.flood.count(call)
            return web.json_response({"ok": True, "result": METHODS[call.method](bot, **call.params)})
        except ApiError as error:
            return _refusal(error)

    async def _serve_file(self, request):
        """Faults know this as the method "download"."""
        bot, call = self._bot_of(request), Call("", "download", {}, time.monotonic())
        if fault := next((fault for fault in self._faults if fault.strikes(bot, call)), None):
            return _refusal(fault.error or ApiError("Bad Gateway", 502))
        file = bot and bot.files.get(request.match_info["path"].removeprefix("files/"))
        return web.Response(body=file.content) if file else _refusal(ApiError("Not Found", 404))


def _refusal(error):
    body = {"ok": False, "error_code": error.status, "description": str(error)}
    if error.retry_after:
        body["parameters"] = {"retry_after": error.retry_after}
    return web.json_response(body, status=error.status)


async def _params(request):
    """An upload becomes its name and bytes, in the field that refers to it."""
    form = await request.post()
    uploads = {}
    for name, field in form.items():
        if isinstance(field, web.FileField):
            with field.file:
                uploads[f"attach://{name}"] = (field.filename, field.file.read())
    params = {name: _value(name, field, uploads) for name, field in form.items() if isinstance(field, str)}
    if isinstance(media := params.get("media"), dict):
        params["media"] = uploads[media["media"]]
    return params


def _value(name, field, uploads):
    if name in TEXT_FIELDS:
        return field
    try:
        return json.loads(field)
    except ValueError:
        return uploads.get(field, field)
