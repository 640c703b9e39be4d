"""Middleware that authenticates every request before the application sees it, so no route can be public.

There are no cookies: they would also go to every other port on 127.0.0.1, and along with other sites' requests.
"""

from http import HTTPStatus
from urllib.parse import unquote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agents.auth.access import admit_telegram_user, holder_of, redeem_link
from agents.production.webhook import AlertReceiver
from bot.dashboard.links import HOST
from bot.dashboard.mini_app import signed_user
from bot.dashboard.shell import TELEGRAM_WEB, AppShell
from bot.dashboard.webhook import ALERTS, take_alerts
from bot.locales.words import Words, words_for
from bot.rest.caller import Caller
from bot.rest.context import DashboardContext
from bot.rest.download_links import DOWNLOADS, LinkedFile
from bot.rest.errors import problem

LARGEST_BODY = 2**20
LOCAL_NAMES = (HOST, "localhost")
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, dashboard: DashboardContext, app: ASGIApp) -> None:
        self._dashboard = dashboard
        self._app = app
        self._alerts = AlertReceiver(dashboard.app)
        self._shell = AppShell()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope, receive)
        words = words_for(request.headers.get("accept-language", "")[:2])
        answer = self._refusal(request, words) or await self._answer(request, words)
        await answer(scope, receive, send_guarded)

    def _refusal(self, request: Request, words: Words) -> Response | None:
        host, length = request.headers.get("host", "").lower(), request.headers.get("content-length", "0")
        public = urlsplit((self._dashboard.app.config.now.dashboard_url or "").lower())
        if host.partition(":")[0] not in (*LOCAL_NAMES, public.hostname):
            said = words.t("Kin does not answer to this name. Set dashboard_url to the address that you use.")
            return problem(HTTPStatus.BAD_REQUEST, said, "Host")
        telegram = TELEGRAM_WEB if request.scope["path"].startswith(DOWNLOADS) else None
        own = (None, f"http://{host}", f"https://{host}", f"https://{public.netloc}", telegram)
        if request.headers.get("origin") not in own:
            return problem(HTTPStatus.FORBIDDEN, words.t("Requests from other sites are refused."), "Origin")
        if "transfer-encoding" in request.headers:
            return problem(HTTPStatus.LENGTH_REQUIRED, words.t("A body needs its length."), "Content-Length")
        if int(length) > LARGEST_BODY:
            return problem(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, words.t("A body may have up to 1 MB."), "body")
        return None

    async def _answer(self, request: Request, words: Words) -> ASGIApp:
        path, reads = request.scope["path"], request.method in ("GET", "HEAD")
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        scheme, secret = scheme.lower(), secret.strip()
        if reads and path == "/health":
            return self._health()
        if request.method == "POST" and path.startswith(ALERTS):
            return await take_alerts(self._alerts, request)
        if request.method == "POST" and path == "/api/session" and scheme in ("link", "tma"):
            return await self._sign_in(scheme, secret, words)
        if reads and (link := self._dashboard.download_links.find(path)):
            return await self._download(request, link, words)
        if scheme == "bearer" and (holder := await holder_of(self._dashboard.app.db, secret)):
            request.state.caller = Caller(self._dashboard, holder.person, holder.key, secret)
            return self._app
        if reads and not scheme and not path.startswith("/api") and "text/html" in request.headers.get("accept", ""):
            policy = self._shell.policy(in_telegram=bool(self._dashboard.app.config.now.dashboard_url))
            return HTMLResponse(self._shell.page(words), headers={"Content-Security-Policy": policy})
        return _unknown(words.t("This needs a valid token. Make one with `kin token add`, or sign in with `kin open`."))

    async def _download(self, request: Request, link: LinkedFile, words: Words) -> ASGIApp:
        """Answers as if the link's maker asked for its file now, with the header that Telegram's web client needs."""
        if (holder := await holder_of(self._dashboard.app.db, link.secret)) is None:
            return _unknown(words.t("That link has been used, or is too old."))
        request.state.caller = Caller(self._dashboard, holder.person, holder.key, link.secret)
        path, _, query = link.path.partition("?")
        asked = {"method": "GET", "path": unquote(path), "raw_path": path.encode(), "query_string": query.encode()}
        app = CORSMiddleware(self._app, allow_origins=[TELEGRAM_WEB])
        return lambda scope, receive, send: app({**scope, **asked}, receive, send)

    def _health(self) -> Response:
        polling = self._dashboard.poll_health.alive if self._dashboard.poll_health else None
        return JSONResponse({"status": "degraded" if polling is False else "ok", "polling": polling})

    async def _sign_in(self, scheme: str, proof: str, words: Words) -> Response:
        db = self._dashboard.app.db
        if scheme == "link":
            async with db.transaction() as tx:
                session = await redeem_link(tx, proof)
            refusal = words.t("That link has been used, or is too old.")
        else:
            session = None
            if user_id := signed_user(self._dashboard.bot_token, proof):
                async with db.transaction() as tx:
                    session = await admit_telegram_user(tx, user_id)
            refusal = words.t("Telegram's sign-in was not accepted. Close this window and open it again.")
        return JSONResponse({"token": session.secret}) if session else _unknown(refusal)


def _unknown(said: str) -> Response:
    response = problem(HTTPStatus.UNAUTHORIZED, said, "Authorization")
    response.headers["WWW-Authenticate"] = "Bearer"
    return response
