"""The built-in team, and what overrides and packs can and cannot do to it."""

import re

import pytest

from agents.roster.packs import install_pack, list_packs, remove_pack
from agents.roster.presets import matching_presets
from agents.roster.roles import Writes
from agents.roster.roster import Rosters, load_roster
from storage.errors import KinError


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def overridden(home, files):
    write(home.root / "prompts", files)
    return load_roster(home, None)


def problems(roster):
    return "\n".join(map(str, roster.problems))


def test_the_built_in_team_has_its_rights_and_short_prompts(home):
    roster = load_roster(home, None)

    def having(wanted):
        return {name for name, role in roster.roles.items() if wanted(role)}

    developers = {"frontend_dev", "backend_dev", "fullstack_dev"}
    assert (len(roster.roles), len(roster.routes), roster.problems) == (22, 8, ())
    assert having(lambda role: role.developer) == developers
    assert having(lambda role: "Edit" in role.tools) == developers | {"tester", "sysadmin", "devops"}
    assert having(lambda role: role.writes is Writes.NOTHING) == {"debugger", "reviewer", "security"}
    assert having(lambda role: role.delegates_to) == {"business_analyst", "legal"}
    assert roster.role("reviewer").tools == ("Read", "Glob", "Grep")
    assert having(lambda role: {"Bash", "Grep"} <= set(role.tools)) == set()
    for name, role in roster.roles.items():
        prompt = roster.system(name)
        assert len(prompt.encode()) < 2500
        assert "<material>" in prompt
        for tool in ("hand_over", "ask_owner", "delegate", "log_decision"):
            assert (f"`{tool}`" in prompt) == (tool in role.own_tools)
        assert f"- {name} (" in roster.system("pm")
    assert len(roster.system("pm").encode()) < 6000
    with pytest.raises(KinError, match=r"no role wizard.*debugger"):
        roster.role("wizard")


def test_the_project_beats_the_owner_who_beats_a_pack_field_by_field(home, tmp_path):
    pack = {
        "specialists.yaml": "specialists: {reviewer: {model: haiku, effort: low, summary: strict}}",
        "roles/reviewer.md": "From the pack.",
    }
    install_pack(home, write(tmp_path / "strict", pack))
    mine = "specialists: {reviewer: {model: opus, context: {tokens: 9}}}\nstaff: {pm: {model: Opus}}"
    write(home.root / "prompts", {"specialists.yaml": mine, "presets/go.yml": "gates: {lint: , fmt: gofmt}"})
    project = {
        "specialists.yaml": "specialists: {reviewer: {effort: , model: }}",
        "roles/reviewer.md": "From the shop.",
    }
    write(home.root / "projects/shop/prompts", project)

    shop, blog = load_roster(home, "shop"), load_roster(home, "blog")

    reviewer = shop.role("reviewer")
    assert (reviewer.summary, reviewer.model, reviewer.effort) == ("strict", "opus", None)
    assert (reviewer.context.tokens, reviewer.context.kinds) == (9, ("convention", "gotcha"))
    assert blog.role("reviewer").effort == "low"
    assert shop.system("reviewer").startswith("From the shop.")
    assert blog.system("reviewer").startswith("From the pack.")
    assert (shop.staff("pm").model, shop.staff("pm").effort) == ("opus", "medium")
    assert shop.presets["go"].gates == {"test": "go test ./...", "fmt": "gofmt"}
    assert shop.problems == ()


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("specialists.yaml", "specialists:\n  tester:\n    model: [", "line 3"),
        ("specialists.yaml", "specialists:\n  tester:\n    effort: low\n    modle: opus", "line 4.*modle"),
        ("specialists.yaml", "specialists:\n  tester:\n    model: sonet", "line 3.*haiku, sonnet"),
        ("specialists.yaml", "specialists:\n  reviewer:\n    tools: [Edit]", "line 2.*writes: code"),
        ("specialists.yaml", "specialists:\n  tester:\n    paths: [../x]", "line 3.*inside the repository"),
        ("specialists.yaml", "specialists:\n  legal:\n    delegates_to: [ghost]", "line 2.*ghost"),
        ("specialists.yaml", "specialists:\n  poet:\n    summary: verse", "line 2.*roles/poet.md"),
        ("specialists.yaml", "specialists:\n  tester: opus", "line 2.*name: value"),
        ("specialists.yaml", "tester:\n  model: opus", "line 1.*under specialists"),
        ("specialists.yaml", "staff:\n  intaek: {model: opus}", "line 2.*intake"),
        ("routes.yaml", "routes:\n  debug:\n    roles: [ghost]", "line 2.*ghost"),
        ("presets/go.yaml", "setup: make\ngates: [a]", "line 2.*gates"),
        ("roles/tester.md", "Fine.\n{% if %}", "line 2"),
        ("roles/tester.md", "Fine.\n\n{{ missing }}", "line 3.*missing"),
        ("roles/tester.md", "Тестировщик".encode("cp1251"), "line 1.*UTF-8"),
        ("roles/tester.md", "{% include 'roles/tester.md' %}", "line 1.*recursion"),
        ("shared/code.md", "Fine.\n{{ missing }}", "line 2.*missing"),
        ("pm.md", "{% include '../secrets.json' %}", "line 1"),
        ("pm.md", "{{ roles.__class__.__mro__ }}", "line 1.*unsafe"),
        ("pm.md", "{{ roles.tester.parse_file('x') }}", "line 1.*not safely callable"),
        ("pm.md", "{{ 'a' * 9999999999 }}", "line 1.*repeat"),
    ],
)
def test_a_broken_override_is_named_with_its_line_and_changes_nothing(home, file, text, expected):
    built_in = load_roster(home, None)
    roster = overridden(home, {file: text})

    (problem,) = roster.problems
    assert re.search(f"prompts/{file}, {expected}", str(problem))
    assert (roster.roles, roster.routes, roster.presets) == (
        built_in.roles,
        built_in.routes,
        built_in.presets,
    )
    assert [roster.system(name) for name in ("tester", "pm")] == [
        built_in.system("tester"),
        built_in.system("pm"),
    ]


def test_a_new_role_gets_the_shared_rules_and_one_with_a_broken_prompt_is_left_out(home):
    roster = overridden(
        home,
        {
            "specialists.yaml": "specialists: {poet: {summary: verse, writes: code, paths: [ode]}, mime: {summary: a}}",
            "routes.yaml": "routes: {ode: {summary: a, roles: [poet]}, act: {summary: b, roles: [mime]}}",
            "roles/poet.md": "\ufeffYou rhyme.\r\n",
            "roles/mime.md": "{{ oops",
        },
    )
    assert roster.system("poet").startswith("You rhyme.\n\n# Working here")
    assert "You can change only: ode." in roster.system("poet")
    assert "- poet (sonnet): verse" in roster.system("pm")
    assert "- ode:" in roster.system("pm")
    assert "mime" not in roster.system("pm")
    assert "mime.md, line 1" in problems(roster)


def test_a_misplaced_prompt_is_reported_and_a_readme_is_not(home):
    roster = overridden(home, {"tester.md": "Hi.", "roles/testr.md": "Hi.", "README.md": "Use {{ this"})
    assert len(roster.problems) == 2
    assert "belongs in roles/" in problems(roster)
    assert "no such role" in problems(roster)
    assert "roles.yaml is not used" in problems(overridden(home, {"roles.yaml": "specialists: {}"}))


def test_a_roster_is_kept_until_a_file_changes(home):
    rosters = Rosters(home)
    assert rosters.of("shop") is rosters.of(None)
    for model in ("opus", "haiku"):
        write(home.root / "prompts", {"specialists.yaml": f"specialists: {{tester: {{model: {model}}}}}"})
        assert rosters.of("shop") is rosters.of("shop")
        assert rosters.of("shop").role("tester").model == model
    (home.root / "prompts/specialists.yaml").unlink()
    assert rosters.of("shop").role("tester").model == "sonnet"


def test_a_lock_file_picks_the_preset(home):
    presets = load_roster(home, None).presets
    files = {"package.json", "pnpm-lock.yaml"}
    assert [preset.name for preset in matching_presets(presets, files)] == ["node-pnpm", "node-npm"]


def test_a_pack_brings_only_data_and_a_refused_update_keeps_the_old_one(home, tmp_path):
    source = write(tmp_path / "studio", {"roles/tester.md": "Ours.", "run.py": "", ".git/x.md": ""})
    assert install_pack(home, source).files == ("roles/tester.md",)

    (source / "pm.md").symlink_to(write(tmp_path, {"private.md": "secret"}) / "private.md")
    with pytest.raises(KinError, match="leads out of the pack"):
        install_pack(home, source)
    (source / "pm.md").unlink()
    with pytest.raises(KinError, match="over the limit"):
        install_pack(home, write(source, {"big.md": b"x" * 10_000_001}))
    with pytest.raises(KinError, match="cannot name a pack"):
        install_pack(home, source, "../prompts")
    with pytest.raises(KinError, match="No pack"):
        remove_pack(home, "..")
    assert [(pack.name, pack.files) for pack in list_packs(home)] == [("studio", ("roles/tester.md",))]

    remove_pack(home, "studio")
    assert list_packs(home) == []
