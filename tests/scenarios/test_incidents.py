"""From the first error to a fix that is seen to have worked. A blip, a flood or a stranger makes no noise."""

import asyncio
import datetime
import json
import sys
import time
from contextlib import AsyncExitStack, asynccontextmanager
from types import SimpleNamespace

import pytest

from agents.deploys.events import TaskDeployed
from agents.production import lifecycle, monitors, sites, webhook
from agents.production.sites import Look
from bot.demo import shop
from bot.demo.model import tool
from bot.telegram import reachability
from storage.auth.people import LOCAL
from storage.config.project_settings import Monitor, ProjectSettings
from storage.memory import memory
from storage.phrases import verbatim
from storage.production import incidents
from storage.production.incidents import Sighting
from storage.projects import projects
from storage.tasks import tasks
from storage.tasks.tasks import NewTask
from tests.clients import open_desk, says
from tests.company import Held, done, kin, step, write
from tests.repos import write_files
from tests.scenarios.test_rollbacks import deployed
from tests.servers import alertmanager, free_port, nginx, serving, sshd
from tests.sites import Site, certificate
from tests.waiting import until
from tests.web import Web, signed_in, stranger

APP = """import http.server, runpy, sys, traceback

class Shop(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        try:
            status, page = 200, f"Total: {runpy.run_path('cart.py')['total']([100])}"
        except Exception:
            traceback.print_exc()
            status, page = 500, "Sorry"
        self.send_response(status)
        self.end_headers()
        self.wfile.write(page.encode())

http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Shop).serve_forever()
"""
GOOD = shop.FILES["cart.py"]
BROKEN = GOOD.replace("sum(prices)", "summ(prices)")


async def webhook_of(company):
    async with company.db.transaction() as tx:
        secret = await webhook.new_secret(tx, LOCAL, "shop")
    return Web((await stranger(company.db)).url, secret)


@asynccontextmanager
async def noticed_by_a_monitor(company, url):
    await company.set("monitors.site", {"url": url, "text": "Total", "seconds": 1})
    yield "site is down\nIt answers with status 500.", "site has recovered"


@asynccontextmanager
async def noticed_by_alertmanager(company, url):
    """The test plays the prober, which tells Alertmanager how the site answers."""
    made = json.loads((await kin("webhook", "add", "shop", "--json")).out)
    alert = {"labels": {"alertname": "ShopDown", "instance": "web"}, "annotations": {"summary": "It answers 500"}}

    async def probe(manager):
        for status, more in ((500, dict), (200, lambda: {"endsAt": datetime.datetime.now(datetime.UTC).isoformat()})):
            while (await Web(url)("")).status != status:  # noqa: ASYNC110
                await asyncio.sleep(0.5)
            await Web(manager).ok("POST /api/v2/alerts", [alert | more()])

    async with alertmanager(company.folder / "alertmanager", made["url"], made["secret"]) as manager:
        probing = asyncio.create_task(probe(manager))
        try:
            yield "an alert is firing\nShopDown: It answers 500", "resolved"
        finally:
            probing.cancel()


@pytest.mark.parametrize("noticed", [noticed_by_a_monitor, noticed_by_alertmanager])
async def test_a_broken_app_is_mended_in_three_taps_and_seen_to_work(company, tmp_path, monkeypatch, noticed):
    owner, model, live, port = company.owner, company.model, tmp_path / "live", free_port()
    write_files(live, {"app.py": APP, "cart.py": GOOD})
    async with (
        sshd(tmp_path / "ssh", monkeypatch),
        serving(port, live / "app.log", sys.executable, "app.py", port),
        nginx(tmp_path / "nginx", port) as url,
        AsyncExitStack() as later,
    ):
        await company.add_project(
            deploy=f"ssh web 'cat > {live}/new && mv {live}/new {live}/cart.py' < cart.py",
            ops={"logs": {"run": f"ssh web tail -n 50 {live}/app.log", "reads": True}, "restart": {"run": "false"}},
            gates={"test": shop.TEST_COMMAND},
            autonomy={"merge": True},
            watch_minutes=0.1,
        )
        await deployed(company, {})
        trouble, recovery = await later.enter_async_context(noticed(company, url))
        bad = await deployed(company, {"cart.py": BROKEN})
        card = await owner.sees(trouble, button="Investigate")
        await until(lambda: f"Last deploy: {bad[:7]}" in card.text)
        assert not card.silent and model.requests == []
        assert card.buttons == ["Investigate", "Roll back", "Mute", "logs", "restart"]

        company.plans(step("1", "debugger"), step("2", "backend_dev", "1"), route="hotfix")
        model.script("debugger", done("A typo in total()."))
        model.script("backend_dev", *write("cart.py", GOOD), done())
        await owner.tap(card, "Investigate")
        await owner.sees("anyone can put text into a log")
        evidence = model.asked("debugger")[0].text.partition("== logs ==")[2].partition("</material>")[0]
        assert "NameError: name 'summ' is not defined" in evidence
        await owner.tap(merge := await owner.sees(button="Merge"), "Merge")
        await owner.tap(await owner.sees(button="Deploy", after=merge), "Deploy")
        verdict = await owner.sees("SHOP-1 worked")
        assert recovery in verdict.text and verdict.buttons == []
        [lesson] = await memory.list_decisions(company.db, "shop", 9)
        assert "A typo in total()." in lesson.body and "summ" not in lesson.title + lesson.body


async def test_a_blip_and_kins_own_loss_of_network_are_no_outage(company, monkeypatch):
    monkeypatch.setattr(reachability, "FRESH_SECONDS", 0)
    owner, site, port = company.owner, Site(), free_port()
    async with site.served(port):
        site.statuses = [500, 502]
        await company.add_project(monitors={"site": {"url": site.url, "seconds": 1}})
        await site.visited(3)
        asked = company.telegram.drop("getMe", times=1000)
    before = len(company.telegram.called("getMe"))
    await until(lambda: len(company.telegram.called("getMe")) >= before + 4)
    assert await incidents.newest(company.db, None, 9) == []

    asked.end()
    card = await owner.sees("Connection refused", button="Investigate")
    for command in ("/incidents", "/status", "/digest"):
        listed = await owner.sees("#1 🔴 shop: site is down", after=owner.write(command))
        assert "#1" in "".join(listed.text.split("\n")[:3]), command
    await company.stop()
    await company.start()
    async with site.served(port):
        await until(lambda: "site has recovered" in card.text)
        await company.set("monitors.site", None)
    assert card.buttons == [] and len(await incidents.newest(company.db, None, 9)) == 1


async def test_the_looks_that_confirm_a_hang_do_not_wait_for_each_other(db, monkeypatch):
    monkeypatch.setattr(monitors, "SHORTEST_GAP", 0)
    together, reported = asyncio.Barrier(monitors.FAILURES), asyncio.Event()

    async def hangs():
        await together.wait()
        return Look(verbatim("No answer"))

    async def fail(self, look, since):
        reported.set()

    monkeypatch.setattr(monitors._Watch, "_fail", fail)
    watch = monitors._Watch(SimpleNamespace(db=db), None, "shop", "site", incidents.IncidentKind.OUTAGE)
    running = asyncio.create_task(watch.run(hangs, 1))
    await until(reported.is_set)
    running.cancel()


async def test_kin_rolls_back_by_itself_only_where_that_is_switched_on(company):
    owner = company.owner
    async with Site().served() as site:
        await company.add_project(deploy="true", monitors={"site": {"url": site.url, "seconds": 1}})
        good = await deployed(company, {})
        await site.visited(1)
        await deployed(company, {})
        site.status = 503
        await owner.sees("site is down", button="Roll back")
        await site.visited(1)
        assert "Roll" not in "".join(one.text for one in owner.messages).replace("Roll back goes", "")
        await company.set("autonomy.rollback", True)
        assert "without asking" in (await owner.sees(f"Rolled back shop to {good[:7]}")).text


async def test_a_log_shows_each_new_kind_of_error_once_and_a_fix_that_fails_reopens_it(company, tmp_path):
    owner, log = company.owner, tmp_path / "app.log"

    def logged(*lines):
        with log.open("a") as file:
            file.write("".join(f"{line}\n" for line in lines))

    logged("09:00 ERROR the old printer is offline")
    watch = {"errors": {"command": "logs", "seconds": 1}}
    await company.add_project(ops={"logs": {"run": f"cat {log}", "reads": True}}, monitors=watch, deploy="true")
    await until(lambda: company.db.value("SELECT 1 FROM state WHERE name = 'log:shop:errors'"))
    logged("10:00 ERROR the old printer is offline", *(f"10:01 ERROR order {n} has no total" for n in range(1000)))
    card = await owner.sees("seen 1000×", button="Investigate")
    assert card.styled("code") == ["10:01 ERROR order 999 has no total"]

    await company.set("watch_minutes", 0.2)
    company.plans(step("1", "backend_dev"), route="hotfix")
    company.model.script("backend_dev", tool("Write", file_path="fix.py", content="\n"), done())
    await owner.tap(card, "Investigate")
    await owner.tap(await owner.sees(button="Merge and deploy"), "Merge and deploy")
    await owner.sees("Kin watches until")

    async def judged():
        logged("10:05 ERROR order 7 has no total")
        return not (await incidents.get(company.db, 1)).watch_until

    await until(judged)
    await owner.sees("SHOP-1 is deployed, but did not stop it", button="Investigate", after=card)
    assert len(await incidents.newest(company.db, None, 9)) == 1
    log.unlink()
    await owner.sees("the monitor errors is not working")


async def test_strangers_bad_payloads_and_floods_get_bounded_answers(company, monkeypatch):
    owner = company.owner
    company.model.script("pm", Held(None))
    await company.add_project(autonomy={"investigate": True, "investigations_per_day": 1})
    hook, error = await webhook_of(company), {"title": "No total", "detail": "postgres://shop:hunter2@db"}
    refused = [
        await Web(hook.url, "kin_wrong")("POST /alerts/shop", error),
        await hook("POST /alerts/other", error),
        await hook("GET /api/projects"),
        await hook("POST /alerts/shop", {"text": "?"}),
    ]
    assert [one.status for one in refused] == [401, 401, 401, 422] and "title" in refused[-1].text

    await Web(hook.url).ok(f"POST /alerts/shop?secret={hook.token}", error)
    await asyncio.gather(*(hook.ok("POST /alerts/shop", error) for _ in range(49)))
    card = await owner.sees("seen 50×")
    assert "hunter2" not in card.text and "/SHOP_1 is looking into it" in card.text
    await owner.tap(card, "Mute")
    await until(lambda: "Unmute" in card.buttons)
    for letter in "abcdefghijklmnopqrstuvwxyz":
        await hook.ok("POST /alerts/shop", {"title": f"Error {letter}"})
    await owner.sees("seen 17×")
    assert len(await incidents.active(company.db)) == 11 and len(await tasks.newest(company.db)) == 1

    monkeypatch.setattr(webhook, "MOST_A_MINUTE", 0)
    assert (await hook("POST /alerts/shop", error)).status == 429


@pytest.mark.parametrize(
    ("path", "wanted", "days", "said"),
    [
        ("", {"text": "Fish & chips"}, 90, None),
        ("", {"text": "Basket"}, 90, "lacks the text"),
        ("", {"status": 401}, 90, "status 200"),
        ("loop", {}, 90, "without end"),
        ("hung", {}, 90, "no answer within"),
        ("", {}, -1, "certificate is not valid"),
        ("", {}, 3, "certificate expires on"),
    ],
)
async def test_a_look_names_what_is_wrong(db, tmp_path, monkeypatch, path, wanted, days, said):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "site.pem"))
    async with db.transaction() as tx:
        await projects.save(tx, "shop", tmp_path, "main", ProjectSettings())
    async with Site().served(tls=certificate(tmp_path, days)) as site, sites.open_session() as session:
        monitor = Monitor(url=site.url + path, seconds=1 if path == "hung" else 60, **wanted)
        look = await sites.SiteVisitor(db, session, "shop", "site", monitor).look()
    problems = [str(one) for one in (look.problem, *(one.title for one in await incidents.active(db))) if one]
    assert [said in one for one in problems] == ([True] if said else [])


async def test_support_knows_only_the_approved_words_and_only_owners_see_incidents(company):
    owner, model = company.owner, company.model
    client = (await open_desk(company)).chat(501)
    model.always("support", says("We are on it."))
    hook, alert = await webhook_of(company), {"title": "<b>db-7</b> is full", "status": "firing"}

    async def told():
        before = len(model.asked("support"))
        client.write("Is the shop down?")
        await until(lambda: len(model.asked("support")) > before)
        return model.asked("support")[-1].text

    await hook.ok("POST /alerts/shop", alert)
    await owner.tap(card := await owner.sees(button="Tell clients"), "Tell clients")
    owner.write("Payments are slow today.", reply_to=await owner.sees("having trouble", button="Approve"))
    await owner.tap(await owner.sees("Payments are slow today.", button="Approve"), "Approve")
    await until(lambda: "Clients who ask are told" in card.text)
    assert "Payments are slow today." in (prompt := await told()) and "db-7" not in prompt

    page = await (await signed_in(company.db, owner.id)).ok("/incidents")
    assert "&lt;b&gt;db-7" in page and "Investigate" in page
    member = await signed_in(company.db, 7, "member", "shop")
    assert [(await member(path)).status for path in ("/incidents", "/api/incidents", "/api/incidents/1")] == [403] * 3
    for command in ("/status", "/digest", "/fire"):
        mate = company.bot.chat(7)
        assert "db-7" not in (await mate.sees(after=mate.write(command))).text

    await hook.ok("POST /alerts/shop", alert | {"status": "resolved"})
    assert "Payments are slow today." not in await told()


async def test_a_fix_is_not_said_to_work_only_because_its_sender_reports_seldom(company):
    await company.add_project()
    async with company.db.transaction() as tx:
        for count in (1, 2):
            task = await tasks.add(tx, NewTask(project_id="shop", title="Fix", brief=""), 0)
            seen = Sighting(key=str(count), kind="error", title=verbatim("No total"), count=count, started_at=0)
            incident = await incidents.add(tx, "shop", seen)
            await incidents.change(tx, incident.id, task_id=task.id, created_at=time.time() - 1800)
            event = TaskDeployed(project_id="shop", task_id=task.id, deploy_id=1, commit="abc", at=time.time())
            await lifecycle.watch_fix(tx, event)
            await lifecycle.settle(tx, await incidents.get(tx, incident.id), time.time() + 3600)
    once, half_hourly = [await incidents.get(company.db, number) for number in (1, 2)]
    assert "cannot tell" in str(once.remark) and not await company.db.value("SELECT count(*) FROM decisions")
    assert half_hourly.is_open and half_hourly.watch_until > time.time() + 5000


async def test_a_log_that_outruns_its_command_is_told_of(company):
    ops = {"logs": {"run": "seq 60 | sed s/^/$$-/", "reads": True}}
    await company.add_project(ops=ops, monitors={"errors": {"command": "logs", "seconds": 1}})
    await company.owner.sees("more than 60 lines between two looks")
