"""Who gets into the dashboard, and who does not."""

import json
import re
import socket

import aiohttp

from agents.auth.teammates import remove_person
from bot.rest import live
from storage.auth.people import LOCAL, AccessLevel
from tests.company import OWNER_ID, kin
from tests.waiting import until
from tests.web import Web, init_data, signed_in, stranger


async def test_only_health_answers_without_a_token(company):
    nobody, owner = await stranger(company.db), await signed_in(company.db, OWNER_ID)
    assert await nobody.ok("/health") == {"status": "ok", "polling": True}

    openapi = await owner.ok("/api/openapi.json")
    described, schemas = openapi["paths"], json.dumps(openapi["components"])
    assert '"format": "path"' not in schemas
    assert "HTTPValidationError" not in schemas
    calls = [f"{method.upper()} {re.sub('{.*?}', '1', path)}" for path in described for method in described[path]]
    assert "GET /api/projects" in calls
    for call in (*calls, "/", "/tasks", "/api/openapi.json", "/api/not-written-yet"):
        assert (await nobody(call)).status == 401, call
    assert (await Web(nobody.url, "kin_wrong")("/api/tasks")).status == 401
    assert (await nobody("/api/tasks", Accept="text/html")).status == 401

    await company.add_project("hush")
    shell = await nobody("/", Accept="text/html")
    assert "kin open" in shell.text
    assert "hush" not in shell.text
    assert re.fullmatch(r"default-src 'none'; script-src 'sha256-\S+';.*", shell.headers["Content-Security-Policy"])

    assert (await owner("/api/tasks", Host="other.example")).refusal == (400, "Host")
    for origin in ("https://other.example", "http://127.0.0.1:1", "null"):
        assert (await owner("POST /api/backlog", {"text": "x"}, Origin=origin)).refusal == (403, "Origin")
    company.app.config.change("dashboard_url", "https://kin.example")
    assert (await owner("/api/tasks", Host="kin.example", Origin="https://kin.example")).status == 200

    async def deaf():
        return await nobody.ok("/health") == {"status": "degraded", "polling": False}

    await company.telegram.go_offline()
    await until(deaf)


async def test_links_work_once_and_tokens_until_revoked(company):
    nobody = await stranger(company.db)
    link = (await kin("open")).out.strip()
    url, code = link.split("/#link=")
    assert url == nobody.url
    assert (await Web(url, code)("/api/tasks")).status == 401
    session = Web(url, (await nobody("POST /api/session", Authorization=f"Link {code}")).json["token"])
    assert (await nobody("POST /api/session", Authorization=f"Link {code}")).status == 401
    assert (await session.ok("/api/session"))["person"]["id"] == OWNER_ID

    made = json.loads((await kin("token", "add", "a script", "--json")).out)
    script = Web(url, made["secret"])
    assert (await nobody("POST /api/session", Authorization=f"Link {script.token}")).status == 401
    await script.ok("POST /api/chat", {"text": "/open"})
    assert "#link=" not in str(await script.ok("/api/chat"))
    assert not any(script.token.encode() in file.read_bytes() for file in company.home.root.glob("kin.db*"))
    assert "a script" in (await kin("token", "list")).out
    await kin("token", "revoke", made["id"])
    assert (await script("/api/tasks")).status == 401

    await session.ok("DELETE /api/session")
    assert (await session("/api/tasks")).status == 401


async def test_a_teammate_has_their_current_rights_and_loses_all_on_leaving(company, monkeypatch):
    for project in ("shop", "hush"):
        await company.add_project(project)
    owner, mate = await signed_in(company.db, OWNER_ID), await signed_in(company.db, 7, AccessLevel.MEMBER, "shop")
    for project in ("shop", "hush"):
        await owner.ok("POST /api/tasks", {"project": project, "brief": f"Plan for {project}", "draft": True})
    await owner.ok("POST /api/backlog", {"project": "hush", "text": "hush"})
    await owner.ok("POST /api/tasks/SHOP-1/needs", {"task": "HUSH-1"})

    own = ("/tasks/SHOP-1", "/api/tasks/SHOP-1", "/api/tasks/SHOP-1/events")
    for path in (*own, "/", "/approvals", "/tasks", "/costs", "/api/projects", "/api/approvals", "/api/backlog"):
        assert "hush" not in str(await mate.ok(path)).lower(), path
    hidden = [f"/api/tasks/HUSH-1{part}" for part in ("", "/events", "/live", "/diff", "/gates", "/documents/a")]
    for path in (*hidden, "/tasks/HUSH-1"):
        there, missing = await mate(path), await mate(path.replace("HUSH-1", "HUSH-2"))
        assert (there.status, there.text) == (404, missing.text), path
    for path in ("/projects/hush", "/projects/nothing", "/api/quality?project=hush", "/api/limits", "/audit"):
        assert (await mate(path)).status == 403, path
    for call, body in (("POST /api/projects", {"source": "shop"}), ("DELETE /api/projects/shop", None)):
        assert (await mate(call, body)).status == 403, call
    await mate.ok("POST /api/tasks/SHOP-1/priority", {"priority": 1})
    await signed_in(company.db, 7, AccessLevel.VIEWER, "shop")
    assert (await mate("POST /api/tasks/SHOP-1/cancel")).status == 403

    chat = company.bot.chat(7)
    code = re.search(r"#link=(\S+)", (await chat.sees("#link=", after=chat.write("/open"))).text)[1]
    session = Web(mate.url, (await mate("POST /api/session", Authorization=f"Link {code}")).json["token"])
    assert (await session.ok("/api/session"))["person"]["id"] == 7

    async with aiohttp.request("GET", f"{mate.url}/api/tasks/SHOP-1/live", headers=mate.headers) as stream:
        assert b"task.opened" in await stream.content.readuntil(b"\r\n\r\n")
        monkeypatch.setattr(live, "MOST_STREAMS", 1)
        assert (await session("/api/live")).status == 429
        async with company.db.transaction() as tx:
            await remove_person(tx, LOCAL, 7)
        await stream.read()
    await signed_in(company.db, 7, AccessLevel.MEMBER, "shop")
    assert [(await one("/api/tasks")).status for one in (mate, session)] == [401, 401]


async def test_mini_app_data_needs_the_signature_a_recent_date_and_a_known_user(company):
    nobody, token = await stranger(company.db), company.bot.token

    async def status(data):
        return (await nobody("POST /api/session", Authorization=f"tma {data}")).status

    good = init_data(token, OWNER_ID)
    assert await status(good) == 200
    wrong = (init_data("1:other", OWNER_ID), init_data(token, OWNER_ID, age=7200), good + "%C3%A9", "", "junk")
    for data in (*wrong, init_data(token, 555), init_data(token, LOCAL.id)):
        assert await status(data) == 401, data


async def test_a_taken_port_gives_one_notice_and_stops_nothing_else(company, monkeypatch):
    await company.stop()
    monkeypatch.delenv("KIN_DASHBOARD_PORT")
    assert "kin serve" in (await kin("open")).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        company.app.config.change("dashboard_port", taken.getsockname()[1])
        await company.start()
        await company.owner.sees("The dashboard is off")
        await company.owner.sees("not being served", after=company.owner.write("/open"))
    assert company.owner.transcript().count("The dashboard is off") == 1
