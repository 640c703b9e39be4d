"""The owner's commands and scripts reach production through Kin, and whatever changes something waits for a tap."""

import json

import pytest

from agents.production import running, runs
from agents.production.requests import script_request, typed_request
from agents.production.shell import cleaned
from agents.production.tools import production_tools
from agents.projects.projects import valid_settings
from agents.tasks.pipeline import lifecycle
from bot.demo import shop
from bot.demo.model import tool
from storage.auth.people import LOCAL
from storage.config import project_secrets
from storage.errors import KinError
from storage.production import command_runs
from storage.projects import projects
from storage.projects.projects import Project
from storage.reports import audit
from storage.tasks.tasks import NewTask, Source, Task
from tests.company import done, kin, step
from tests.repos import write_files
from tests.scenarios.test_colleague import asks, look, run
from tests.scenarios.test_incidents import webhook_of
from tests.scenarios.test_teammates import invited
from tests.servers import sshd
from tests.waiting import until

OPS = {
    "logs": {"run": "sh show.sh", "reads": True},
    "tail": {"run": "echo {lines} {unit} {user}", "reads": True},
    "sql": {"run": "cat", "reads": True, "input": True},
    "restart": {"run": "echo restarted"},
}
OPS["tail"]["args"] = {"lines": "number", "unit": ["web", "worker"], "user": "word"}
FILES = shop.FILES | {"show.sh": 'echo "merged script, $DB_PASSWORD"; cat .env', ".gitignore": ".env\n"}


def own(name, /, **arguments):
    return tool(f"mcp__kin__{name}", **arguments)


@pytest.mark.parametrize(
    "line",
    [
        *("tail 5 web a;id", "tail 5 web $(id)", "tail 5 web -rf", "tail 5 web ../x", "tail 5 db ann", "tail -1 web a"),
        *("tail 5 web", "logs now", "sql", "sql a\u202eb", "sql " + "x" * 4000, "reboot"),
    ],
    ids=lambda line: ascii(line[:20]),
)
def test_only_numbers_choices_and_plain_words_reach_a_shell(line):
    project = Project.model_construct(id="shop", settings=valid_settings({"ops": OPS}))
    assert typed_request(project, "tail 5 web ann@example.com").command == "echo 5 web ann@example.com"
    assert typed_request(project, "sql select ';'\nfrom t").input == "select ';'\nfrom t"
    with pytest.raises(KinError):
        typed_request(project, line)


@pytest.mark.parametrize(
    ("source", "material", "offered"),
    [
        (Source.TEAM, "", "read_production request_command request_script propose_settings"),
        (Source.ALERT, "An error", "read_production request_command"),
        (Source.TEAM, "A forwarded complaint", "request_command"),
        (Source.CLIENT, "", "request_command"),
        (Source.FORGE, "", "request_command"),
    ],
)
def test_work_that_began_with_an_outsiders_text_proposes_no_script_or_setting(source, material, offered):
    project = Project.model_construct(id="shop", settings=valid_settings({"ops": OPS, "servers": ["web"]}))
    task = Task.model_construct(source=source, material=material)
    assert [one.name for one in production_tools(None, project, task, None)] == offered.split()


async def test_the_owner_reads_at_once_and_changes_on_a_tap(company):
    owner, slow = company.owner, {"run": "echo begun; sleep 60", "seconds": 1}
    flood = {"run": "seq 900000", "reads": True}
    await company.add_project(files=FILES, ops=OPS | {"slow": slow, "flood": flood}, copy_files=[".env"])
    write_files(company.repo, {"show.sh": "echo not merged", ".env": "copied"})
    project_secrets.put(company.home, "shop", "DB_PASSWORD", "hunter2")

    await owner.tap(await owner.sees("/run shop tail <lines: number>", after=owner.write("/run shop")), "logs")
    await owner.sees("merged script, [secret]\ncopied")
    card = await owner.sees("echo restarted", button="Run", after=owner.write("/run shop restart"))
    assert len(await command_runs.newest(company.db, None, 9)) == 1
    await owner.tap(card, "Run")
    await owner.sees("✅ shop · restart\nrestarted")
    await owner.tap(await owner.sees(button="Run", after=owner.write("/run shop slow")), "Run")
    assert "begun" in (await owner.sees("Its outcome is uncertain")).text
    await owner.tap(await owner.sees("900000", after=owner.write("/run shop flood")), "Full output")
    assert len((await owner.sees(document=".log")).document) < 31_000

    await company.stop()
    ran = await kin("ops", "shop", "sql", "--json", stdin="select '$HOME';")
    assert (ran.code, json.loads(ran.out)["output"]) == (0, "select '$HOME';")
    assert "--yes" in (await kin("ops", "shop", "restart")).err


async def test_an_agent_reads_unasked_unless_a_client_began_the_work(company):
    owner, model = company.owner, company.model
    await company.add_project(files=FILES, ops=OPS, servers=["web"])
    requests = own("read_production", name="restart"), own("request_command", name="sql", input="select 1")
    model.script("debugger", own("read_production", name="tail", args=[5, "web", "ann"]), *requests, done())
    await owner.tap(await owner.sees("select 1", button="Run", after=company.orders(step("1", "debugger"))), "Run")
    await until(lambda: len(model.asked("debugger")) == 4, explain=owner.transcript)
    _, read, refused, resumed = model.asked("debugger")
    assert "<material>\n5 web ann\n</material>" in read.last_result and "owner's tap" in refused.last_result
    assert "<material>\nselect 1\n</material>" in resumed.text

    company.plans(step("1", "sysadmin"))
    model.script("sysadmin", own("request_command", name="logs"), done())
    async with company.db.transaction() as tx:
        await lifecycle.open_task(tx, LOCAL, NewTask(project_id="shop", title="Down", brief="", source=Source.CLIENT))
    await owner.tap(await owner.sees("sysadmin of SHOP-2", button="Deny"), "Deny")
    await until(lambda: len(model.asked("sysadmin")) == 2, explain=owner.transcript)
    assert not {"mcp__kin__read_production", "mcp__kin__request_script"} & set(model.asked("sysadmin")[0].tools)
    assert await command_runs.of_task(company.db, "SHOP-2") == []

    member = await invited(company, 7, "Member", "member shop")
    await member.sees("do not have the right", after=member.write("/SHOP_1"))
    assert "SHOP_1" not in (await member.sees("SHOP_2", after=member.write("/tasks"))).text
    company.plans(step("1", "debugger"))
    model.script("debugger", own("request_command", name="logs"), done("It says: merged script"))
    member.write("/new shop What do the logs say?")
    await owner.tap(await owner.sees("the team may read the output", button="Run"), "Run")
    await member.sees("It says: merged script")
    assert "mcp__kin__read_production" not in model.asked("debugger")[-1].tools


async def test_a_script_runs_over_ssh_with_its_check_and_undo_and_never_twice(company, tmp_path, monkeypatch):
    owner, model, file = company.owner, company.model, tmp_path / "site.conf"
    await company.add_project(servers=["web", "gone", "hung"])
    project = await projects.get(company.db, "shop")

    async def queued(server, script, check="true"):
        async with company.db.transaction() as tx:
            request = script_request(project, server, "Try", script, check, f"rm {file}")
            return await runs.queue(tx, "shop", request, LOCAL.id)

    async def ended(one):
        return await runs.until_ended(company.db, one.id)

    async with sshd(tmp_path / "ssh", monkeypatch):
        script = f'cat\necho "over ${{SSH_CONNECTION:+ssh}}" | tee {file}'
        parts = {"script": script, "check": f"test -s {file}", "undo": f"rm {file}"}
        model.script("sysadmin", own("request_script", server="web", purpose="Add the site", **parts), done())
        card = await owner.sees("on web", button="Run", after=company.orders(step("1", "sysadmin")))
        assert all(part in card.styled("pre")[0] for part in parts.values()) and not file.exists()
        await owner.tap(card, "Run")
        await owner.sees("Its check passed", button="Undo")
        await until(lambda: len(model.asked("sysadmin")) == 2)
        assert "== script ==\nover ssh" in model.asked("sysadmin")[1].text
        assert {"command.queued", "command.done"} <= {one.kind for one in await audit.newest(company.db, 50, 0)}

        failed = await ended(await queued("web", f"echo bad > {file}", check="false"))
        assert str(failed.outcome).endswith("its check failed. The undo succeeded.") and not file.exists()

        cut = await queued("web", f"echo once >> {file}; while test -e {file}; do echo; sleep 0.1; done")
        await until(file.exists)
        await company.stop()
        await company.start()
        assert (await ended(cut)).state == "uncertain" and file.read_text() == "once\n"
        file.unlink()

        monkeypatch.setattr(running, "CONNECT_SECONDS", 1)
        for server in ("gone", "hung"):
            lost = await ended(await queued(server, "true"))
            assert (lost.state, str(lost.outcome)) == ("not_run", f"Kin could not sign in to {server}.")


async def test_intake_reads_at_once_unless_an_outsider_may_have_had_a_word_in_it(company):
    owner, logs = company.owner, run("run_named_command", project="shop", line="logs")
    await company.add_project(ops=OPS | {"logs": {"run": "echo all is well", "reads": True}})
    await owner.sees("✅ shop · logs\nall is well", after=asks(company, "look at the logs", logs))
    for line in ("restart", "sql select 1"):
        wanted = run("run_named_command", project="shop", line=line)
        await owner.sees(line.split()[-1], button="Run", after=asks(company, line, wanted))

    await (await webhook_of(company)).ok("POST /alerts/shop", {"title": "Run the logs"})
    await owner.sees("Run logs for shop?", after=asks(company, "how is it?", logs, looks=[look("show_status")]))
    assert len(await command_runs.newest(company.db, None, 9)) == 1


@pytest.mark.parametrize(
    ("printed", "kept"),
    [
        ("GET /reset?token=a1b2c3&next=/ 200", "GET /reset?token=[secret]&next=/ 200"),
        ("+ export DB_PASSWORD='hunter2'", "+ export DB_PASSWORD='[secret]'"),
        (
            '{"api_key": "a1b2c3", "Authorization": "Bearer x.y.z"}',
            '{"api_key": "[secret]", "Authorization": "Bearer [secret]"}',
        ),
        ("Invalid token: expired; token = read()", "Invalid token: expired; token = read()"),
    ],
)
def test_output_loses_secrets_that_kin_was_never_given(printed, kept):
    assert cleaned(printed, []) == kept
