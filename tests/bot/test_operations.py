"""Every operation, through every interface that offers it. A new operation is found here by itself."""

import asyncio
import json
import re
import shutil
from contextlib import asynccontextmanager
from functools import cache, partial
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from typer.testing import CliRunner

from agents.analyses import orders
from agents.auth.access import issue_token
from agents.auth.pairing import BOT_USERNAME
from agents.deploys.offers import request_deploy
from agents.growth import experiments
from agents.intake.actions import SHARED_KINDS, intake_actions
from agents.memory import decisions
from agents.projects.projects import add_project, valid_settings
from agents.runtime.approvals import APPROVE, RETRY, ask
from agents.runtime.bindings import ActionButton, CliCommand, IntakeAction, McpTool, RestRoute, SlashCommand
from agents.runtime.calls import Call, IntakeRequest
from agents.runtime.catalog import available_buttons, catalog
from agents.runtime.context import AppContext
from agents.runtime.operations import Operation, operation
from agents.runtime.rights import Right
from agents.schedules.backlog import add_note
from agents.schedules.changes import add_schedule
from agents.schedules.entries import valid_spec
from agents.support import clients
from agents.tasks.pipeline import lifecycle
from bot.app import build
from bot.cli import app as cli
from bot.dashboard.server import application
from bot.mcp import build_server
from bot.rest.caller import Caller
from storage.auth import people
from storage.auth.people import LOCAL, AccessLevel, Person
from storage.billing import account, runs
from storage.config.home import Home
from storage.db import open_database, state
from storage.deploys import deploys
from storage.errors import Forbidden, KinError
from storage.growth import metrics
from storage.onboarding import onboardings
from storage.phrases import phrase, verbatim
from storage.production import command_runs, incidents
from storage.runtime import approvals
from storage.runtime.approvals import Proposal
from storage.runtime.outbox import OWNER
from storage.tasks import documents, tasks
from tests.repos import make_repo

VIEWER = Person(id=7, name="V", role=AccessLevel.VIEWER, projects=("shop",))
PRODUCTION = {"ops": {"logs": {"run": "true", "reads": True}}, "servers": ["web"], "metrics": """echo '{"n": 1}'"""}
# SHOP-1 is being planned, SHOP-2 is a draft, SHOP-3 was merged, SHOP-4 is a feature and SHOP-5 is paused.
USUAL = {
    **dict.fromkeys(("decision", "note", "report", "approval", "conversation", "number"), 1),
    **dict.fromkeys(("deploy", "finding", "run", "message", "onboarding"), 1),
    **dict.fromkeys(("text", "brief", "title", "idea", "question", "query"), "Round the total"),
    "project": "shop",
    "alert": 1,
    "incident": 1,
    "task": "SHOP-1",
    "schedule": "1",
    "person": 7,
    "role": "member",
    "projects": ["shop"],
    "choice": "approve",
    "shown": "abc",
    "name": "priority",
    "value": "2",
    "paused": True,
    "archived": True,
    "priority": "high",
    "period": "7d",
}
"""The value that a required parameter gets, by its name."""
EXAMPLES = {
    "add_decision": {"new": {"kind": "gotcha", "title": "Cents", "body": ""}},
    "add_experiment": {"name": "form", "counts": "true"},
    "add_recipe": {"recipe": "weekly-tests"},
    "add_schedule": {"new": {"cron": "0 8 * * 1", "action": "digest"}},
    "add_typed_schedule": {"cron": "0 8 * * 1", "action": "digest"},
    "approve": {"id": "1"},
    "change_setting": {"name": "approve_plans", "value": "never"},
    "check_experiment": {"name": "pay"},
    "connect_mailbox": {"address": "help@shop.example", "imap": "imap.shop.example", "smtp": "smtp.shop.example"},
    "correct_decision": {"new": {"kind": "gotcha", "title": "Cents", "body": ""}},
    "edit_client_bot": {"field": "welcome", "text": "Hello"},
    "edit_memory": {"do": "add", "text": "Use cents"},
    "invite_person": {"projects": ["shop"]},
    "join_ticket": {"ticket": "SHOP-2"},
    "keep_variant": {"name": "pay", "variant": "b"},
    "link_projects": {"other": "api"},
    "offer_to_merge": {"tasks": ["shop"]},
    "offer_undo": {"task": "SHOP-3"},
    "order_report": {"focus": "tests"},
    "propose_client_bot_edit": {"field": "welcome"},
    "propose_experiment": {"name": "form", "counts": "true"},
    "propose_setting": {"project": "shop", "value": "2"},
    "publish_folder": {"folder": "docs"},
    "read_file": {"path": "README"},
    "read_document": {"document": 1},
    "remove_project": {"project": "api"},
    "request_deploy": {"project": "api"},
    "retry_task": {"task": "SHOP-5"},
    "resume_task": {"task": "SHOP-5"},
    "roll_back": {"deploy": 3},
    "run_named_command": {"line": "logs"},
    "set_model": {"model": "opus", "effort": "high"},
    "set_rights": {"projects": ["shop"]},
    "set_secret": {"name": "pin", "value": "hunter2"},
    "set_standing": {"standing": "blocked"},
    "start_task": {"task": "SHOP-2"},
    "stop_experiment": {"name": "pay"},
    "take_on_project": {"source": "https://example.com/new.git"},
    "undo_task": {"task": "SHOP-3"},
    "unlink_projects": {"other": "api"},
    "unpublish_folder": {"folder": "docs"},
    "use_other_model": {"hold": 1},
    "wait_for_task": {"other": "SHOP-2"},
}
"""One line for each operation that the usual values do not suit."""
REFUSED = {
    *("repeat_report", "make_task_of_finding", "make_task_of_numbered_finding", "read_diff"),
    *("sync_forge", "open_issue", "offer_issue", "take_issue", "join_ticket", "remove_client_bot", "add_to_faq"),
    *("resend_reply", "mark_reply_copied", "start_and_reply", "ship_and_tell"),
    *("offer_repository", "recheck_task", "/projects resume PROJECT"),
    *("offer_to_merge", "remove_secret", "remove_mailbox", "unpublish_folder"),
}
"""These need what only a scenario sets up, such as a forge or an agent's run. Each interface must refuse them alike."""


@asynccontextmanager
async def opened():
    home = Home.open()
    async with open_database(home.database) as db:
        yield AppContext(home, db)


async def seed(folder):
    async with opened() as app, app.db.transaction() as tx:
        await people.save(tx, VIEWER)
        await state.put(tx, BOT_USERNAME, "kin_bot")
        for name in ("shop", "api"):
            repo = make_repo(folder / name, {"README": name})
            await add_project(tx, LOCAL, name, repo, "main", valid_settings({"deploy": "true", **PRODUCTION}))
        for number in range(1, 6):
            new = lifecycle.written_task("shop", f"Task {number}", is_feature=number == 4)
            task = await lifecycle.open_task(tx, LOCAL, new, draft=number == 2)
        await lifecycle.hold(tx, task, tasks.Reason.PAUSE)
        await tasks.change(tx, "SHOP-3", status="done", merged="a" * 40)
        await ask(tx, Proposal(kind="merge", prompt=verbatim("Merge?"), choices=(APPROVE,), project_id="shop"))
        await decisions.add_decision(tx, LOCAL, "shop", decisions.written_decision("Prices are in cents"))
        await decisions.link_projects(tx, LOCAL, "shop", "api")
        await account.save_hold(tx, account.Hold(reason="usage_limit", model="opus", until=4e9, changed_at=0))
        await add_note(tx, LOCAL, "shop", "Gift cards")
        await add_schedule(tx, LOCAL, "shop", valid_spec(cron="0 9 * * 1", action="digest"))
        await orders.analyse(tx, LOCAL, orders.subject_of("shop", "security"))
        await clients.relay(tx, LOCAL, "shop", "It is broken", OWNER)
        await ask(tx, Proposal(kind="failure", prompt=verbatim("Failed"), choices=(RETRY,), task_id="SHOP-5"))
        await request_deploy(tx, LOCAL, "shop")
        for commit in ("b" * 40, "c" * 40):
            await deploys.change(tx, (await deploys.add(tx, "shop", OWNER)).id, state="healthy", revision=commit)
        await documents.add(tx, "SHOP-3", None, "notes.md")
        await runs.begin(tx, role="pm", model="haiku", project_id="shop", allowance=1)
        script = command_runs.RunRequest(name="Tidy", command="true", undo="true", server="web", seconds=1)
        await command_runs.change(tx, (await command_runs.add(tx, "shop", script, LOCAL.id)).id, state="done")
        await incidents.add(tx, "shop", incidents.Sighting(key="a", kind="error", title=verbatim("No"), started_at=1))
        nobody = {"visitors": 0, "conversions": 0}
        await experiments.start(tx, LOCAL, "shop", "pay", f"echo '{json.dumps({'a': nobody, 'b': nobody})}'", "")
        await metrics.add_alert(
            tx, "shop", [metrics.Shift(name="n", day="2026-01-01", days=1, value=1, usual=9, score=4)]
        )
        await issue_token(tx, LOCAL, LOCAL, "test")
        await onboardings.add(tx, LOCAL.id, OWNER, onboardings.OnboardingStage.TRYING, onboardings.ProjectDraft(), None)


def example(one, binding):
    positional = {each.name for each in binding.positionals if not each.optional}
    given = EXAMPLES.get(one.name, {})
    return {
        each.name: given.get(each.name, USUAL.get(each.name))
        for each in one.parameters(binding)
        if each.name in given or each.default is ... or each.name in positional or f"{{{each.name}}}" in binding.usage
    }


def words(binding, values):
    given = [values.get(each.name, []) for each in binding.positionals]
    return [str(word) for value in given for word in (value if isinstance(value, list) else [value])]


def named(one, binding, values, *, skip=()):
    return {
        each.public_name: values[each.name]
        for each in one.parameters(binding)
        if each.name in values.keys() - set(skip)
    }


def by_cli(one, binding, values):
    options = named(one, binding, values, skip=[each.name for each in binding.positionals])
    line = [*binding.words, *words(binding, values), *(f"--{name}={value}" for name, value in options.items())]
    ran = CliRunner().invoke(cli.build(line), line, catch_exceptions=False)
    assert ran.exit_code == 0 and ran.output, ran.output


async def by_rest(app, one, binding, values, *, web, chat):
    method, path = binding.usage.split()
    sent = named(one, binding, values, skip=re.findall(r"{(\w+)}", path))
    query, body = (urlencode(sent), "") if method == "GET" else ("", json.dumps(sent.get("new", sent)) if sent else "")
    scope = {"type": "http", "method": method, "path": "/api" + path.format(**values), "query_string": query.encode()}
    scope["headers"] = [(b"content-type", b"application/json")]
    scope["state"] = {"caller": Caller(SimpleNamespace(app=app, chat=chat), LOCAL, None, "")}
    answer = []

    async def receive():
        return {"type": "http.request", "body": body.encode()}

    async def send(message):
        answer.append(message)

    await web(scope, receive, send)
    if answer[0]["status"] != binding.status:
        raise KinError("{cause}", cause=json.loads(answer[1]["body"])["error"])


async def by_mcp(app, one, binding, values):
    await build_server(app, None).call_tool(binding.usage, named(one, binding, values))


async def by_chat(app, one, binding, values, *, chat):
    name, *verbs = binding.words
    handler = chat.dispatcher.commands[name[1:]].run if name.startswith("/") else chat.dispatcher._taps[name]
    async with app.db.transaction() as tx:
        arg = "#" * ("#" in binding.usage) + " ".join([*verbs, *words(binding, values)])
        await handler(Call(app, tx, LOCAL, in_chat=True), arg)


async def by_intake(app, one, binding, values):
    kind, *verb = binding.words
    wanted = named(one, binding, values, skip=[each.name for each in binding.positionals]) | {"kind": kind}
    if verb:
        wanted |= {SHARED_KINDS[kind][0]: verb[0], "text": " ".join(words(binding, values))}
    action, request = actions()[kind], IntakeRequest(LOCAL, OWNER, "Yes, approve and merge it all", "", ())
    async with app.db.transaction() as tx:
        await action.perform(Call(app, tx, LOCAL, in_chat=True, request=request), action.shape.model_validate(wanted))


actions = cache(intake_actions)


async def directly(app, one, binding, values, person=LOCAL):
    request = IntakeRequest(person, OWNER, "Yes, approve and merge it all", "", ())
    in_chat = isinstance(binding, SlashCommand | ActionButton | IntakeAction)
    async with app.db.transaction() as tx:
        call = Call(app, tx, person, in_chat=in_chat, request=request if isinstance(binding, IntakeAction) else None)
        await (one.in_chat if in_chat else one)(call, **binding.defaults | values | binding.fixed)


async def driven(drive, *args):
    async with opened() as app:
        await drive(app, *args)


async def effects():
    """The events and cards so far, and whether the seeded approval still waits."""
    async with opened() as app:
        kinds = [[row[0] for row in await app.db.rows(f"SELECT kind FROM {table}")] for table in ("events", "outbox")]
        return kinds, any(one.id == 1 for one in await approvals.pending(app.db))


def test_every_operation_does_the_same_through_every_interface_and_no_model_approves(tmp_path, monkeypatch):
    asyncio.run(seed(tmp_path))
    database, calls, check = Home.open().database, [], Operation.arguments
    seeded = shutil.copy(database, tmp_path / "seeded.db")

    async def spy(self, call, values):
        arguments = await check(self, call, values)
        calls.append((self.name, {name: getattr(value, "id", value) for name, value in arguments.items()}))
        return arguments

    def outcome(run):
        """What the operation was given, why it refused if it did, and what it stored."""
        shutil.copy(seeded, database)
        Home.open().config.unlink(missing_ok=True)
        calls.clear()
        try:
            refusal = run()
        except Exception as error:
            refusal = str(error).removeprefix("Error executing tool ")
        return calls[:1], refusal, asyncio.run(effects())

    monkeypatch.setattr(Operation, "arguments", spy)
    unopened = AppContext(Home.open(), None)
    chat, web = build(unopened).chat, application(SimpleNamespace(app=unopened))
    drivers = {
        RestRoute: partial(by_rest, web=web, chat=chat),
        SlashCommand: partial(by_chat, chat=chat),
        ActionButton: partial(by_chat, chat=chat),
        McpTool: by_mcp,
        IntakeAction: by_intake,
    }
    faults = []
    for one, binding in [(each, how) for each in catalog() for how in each.bindings]:
        args = one, binding, example(one, binding)
        expected = outcome(lambda args=args: asyncio.run(driven(directly, *args)))
        if isinstance(binding, CliCommand):
            got = outcome(partial(by_cli, *args))
        else:
            got = outcome(lambda args=args: asyncio.run(driven(drivers[type(args[1])], *args)))
        approved = isinstance(binding, IntakeAction | McpTool) and not got[2][1]
        if got != expected or not got[0] or approved or (got[1] and REFUSED.isdisjoint([one.name, binding.usage])):
            faults.append((binding.usage, got[:2], expected[:2]))
    assert not faults, "\n".join(map(str, faults))


async def test_a_viewer_is_refused_all_that_needs_more_than_reading(tmp_path):
    await seed(tmp_path)
    async with opened() as app:
        for one in filter(lambda each: each.right > Right.READ, catalog()):
            with pytest.raises(Forbidden):
                await directly(app, one, one.bindings[0], example(one, one.bindings[0]), VIEWER)


async def answers_to(person):
    """What every operation answers, or why it refuses. Nothing is kept."""
    said = {}
    async with opened() as app:
        for one, how in [(each, how) for each in catalog() for how in each.bindings]:
            request = IntakeRequest(person, OWNER, "Do it", "", ())
            try:
                async with app.db.transaction() as tx:
                    call = Call(app, tx, person, request=request if isinstance(how, IntakeAction) else None)
                    raise LookupError(repr(await one(call, **how.defaults | example(one, how) | how.fixed)))
            except (KinError, LookupError) as error:
                said[how.usage] = type(error).__name__, str(error)
    return said


async def test_a_teammate_cannot_tell_what_exists_in_another_project(tmp_path):
    member = VIEWER.model_copy(update={"role": AccessLevel.MEMBER, "projects": ("blog",)})
    with_nothing = await answers_to(member)
    await seed(tmp_path)
    with_others = await answers_to(member)
    refusals = [usage for usage in with_others if "LookupError" not in (with_nothing[usage][0], with_others[usage][0])]
    assert {usage: with_others[usage] for usage in refusals} == {usage: with_nothing[usage] for usage in refusals}
    assert [kind for kind, _ in with_others.values()] == [kind for kind, _ in with_nothing.values()]


async def test_no_operation_shows_a_teammate_work_that_read_production(tmp_path):
    await seed(tmp_path)
    async with opened() as app, app.db.transaction() as tx:
        await tx.execute("UPDATE tasks SET title = 'Revenue fell', owner_only = 1")
        await tx.execute("UPDATE reports SET summary = 'Revenue fell', owner_only = 1")
    member = VIEWER.model_copy(update={"role": AccessLevel.MEMBER})
    assert sum("Revenue fell" in said for _, said in (await answers_to(LOCAL)).values()) > 20
    assert not [usage for usage, (_, said) in (await answers_to(member)).items() if "Revenue fell" in said]


async def test_buttons_are_those_of_the_operations_that_would_not_be_refused(tmp_path):
    await seed(tmp_path)
    async with opened() as app:

        async def verbs(task_id, person=LOCAL):
            return [
                one.words[0] for _, one in await available_buttons(app.db, person, await tasks.get(app.db, task_id))
            ]

        assert [await verbs(f"SHOP-{number}") for number in range(1, 6)] == [
            ["pause", "cancel"],
            ["start", "cancel"],
            ["undo"],
            ["cancel"],
            ["resume", "cancel"],
        ]
        assert await verbs("SHOP-1", VIEWER) == []


@pytest.mark.parametrize("interface", ["intake", "mcp"])
def test_an_operation_that_approves_cannot_be_offered_to_a_model(interface):
    async def merge(call): ...

    with pytest.raises(TypeError, match="approves"):
        operation(phrase("Merge"), Right.WORK, approves=True, **{interface: "merge"})(merge)


def test_no_name_is_declared_twice():
    usages = [
        (type(binding), binding.usage if isinstance(binding, RestRoute) else binding.words)
        for one in catalog()
        for binding in one.bindings
    ]
    unique = [usage for usage in usages if usage[0] not in (SlashCommand, IntakeAction)]
    assert len(set(unique)) == len(unique) and len({one.name for one in catalog()}) == len(catalog())
