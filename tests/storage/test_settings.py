"""config.yaml as people type and save it, and the secrets beside it."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from agents.projects.projects import valid_settings
from storage.config.secrets import Secrets, redact
from storage.config.settings import Config, assign
from storage.errors import KinError

TYPED = "# Mine\nquiet_hours: 22:00-08:00\nbudgets:\n  task: 010  # Dollars\n"
TOKEN = "123456789:" + "a" * 35


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_means_what_was_typed_however_it_was_saved(home, encoding):
    home.config.write_bytes(TYPED.replace("\n", "\r\n").encode(encoding))
    config = Config(home)
    assert (config.now.quiet_hours, config.now.budgets.task) == ("22:00-08:00", 10)
    config.change("budgets.month", 90)
    settings = Config(home).now
    assert (settings.quiet_hours, settings.budgets.task, settings.budgets.month) == ("22:00-08:00", 10, 90)
    assert "# Mine" in home.config.read_text() and "# Dollars" in home.config.read_text()


def test_blanks_mean_the_default_and_a_phones_dash_or_capital_is_understood(home):
    home.config.write_text("budgets:\n  # task: 1\nlimits:\n  agents:\nquiet_hours: 22:00 – 8:00\napprove_plans: Never")
    settings = Config(home).now
    assert (settings.budgets.task, settings.limits.agents) == (20, 4)
    assert (settings.quiet_hours, settings.approve_plans) == ("22:00-8:00", "never")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"budgets:\n\ttask: 1", "line 2: use spaces"),
        ("owner_id:\xa01\nsandbox: true".encode(), "line 1: retype its no-break space"),
        (b"sandbox: true\nsandbox: false", "line 2: sandbox is set twice"),
        (b"budgets: {tsak: 1}", "budgets.tsak: no such setting"),
        (b"budgets: {task: -1}", "budgets.task"),
        (b"budgets: {task: yes}", "budgets.task: must be a number"),
        (b"limits: {agents: on}", "limits.agents: must be a number"),
        (b"budgets: {month: .inf}", "budgets.month"),
        (b"quiet_hours: 22:00", "write it as 22:00-08:00"),
        (b"heartbeat_url: example.com/ping", "heartbeat_url: must look like https://example.com/"),
        (b"_env_prefix: X", "no setting"),
        (b"limits: {run_minutes: 1:30}", "limits.run_minutes"),
        (b"timezone: Mars/Olympus", "timezone"),
        (b"\nsandbox: !!bool maybe", "line 2: this value cannot be read"),
        (b"sandbox: !!python/name:os.getcwd", "line 1"),
        (b"- sandbox", "name: value"),
        (b"# \xff\xfe\xfd", "UTF-8"),
        (b"#" * 2_000_001, "2 MB"),
        (f"telegram_token: [{TOKEN}x, 1]".encode(), "telegram_token"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_refused_by_name_and_cause(home, content, cause):
    home.config.write_bytes(content)
    with pytest.raises(KinError, match=cause) as refusal:
        Config(home)
    assert "config.yaml" in str(refusal.value) and TOKEN not in str(refusal.value)


def test_an_edit_applies_at_once_a_broken_one_does_not_and_the_environment_wins(home, monkeypatch):
    monkeypatch.setenv("KIN_BUDGETS__RUN", "2")
    config = Config(home)
    for moment, content in enumerate(["budgets: {run: 9, task: 7}", "budgets: {task: "]):
        home.config.write_text(content)
        os.utime(home.config, (moment, moment))
        assert (config.now.budgets.run, config.now.budgets.task) == (2, 7)


def test_secrets_are_private_struck_from_text_and_never_overwritten_when_damaged(home):
    secrets = Secrets(home)
    secrets.put("forge", "hunter2-hunter2")
    secrets.put("gone", "soon")
    secrets.put("gone", None)
    assert (secrets.get("forge"), secrets.get("gone")) == ("hunter2-hunter2", None)
    assert home.secrets.stat().st_mode & 0o777 == 0o600
    text = f"hunter2-hunter2 /bot{TOKEN}/getMe dummy-model-key https://me:pass@example.com"
    assert redact(text, secrets.values()) == "[secret] /bot[secret]/getMe [secret] https://[secret]@example.com"
    assert redact(f"Bearer eyJ{'a' * 17}.eyJ{'b' * 30}.{'c' * 43}, then") == "Bearer [secret], then"

    assert secrets.last_known() == secrets.values()
    home.secrets.write_text("{")
    with pytest.raises(KinError, match="damaged"):
        secrets.put("forge", "new")
    assert home.secrets.read_text() == "{"
    assert "hunter2-hunter2" in secrets.last_known()


@pytest.mark.parametrize("value", [True, "inf", float("nan")])
def test_a_projects_numbers_are_ordinary_ones(value):
    wrong = dict.fromkeys(("task_budget", "day_budget", "gate_minutes", "priority"), value)
    with pytest.raises(KinError) as refusal:
        valid_settings(wrong | {"autonomy": {"max_lines": value}})
    assert all(f"{name}:" in str(refusal.value) for name in (*wrong, "max_lines"))


def test_a_config_file_that_is_a_link_stays_one(home, tmp_path):
    (kept := tmp_path / "dotfiles.yaml").write_text(TYPED)
    home.config.symlink_to(kept)
    Config(home).change("budgets.month", 90)
    assert home.config.is_symlink() and "month: 90" in kept.read_text()


def test_a_wrong_value_is_not_blamed_on_the_file(home):
    with pytest.raises(KinError, match=r"^That value cannot be used\. budgets\.task"):
        Config(home).change("budgets.task", "abc")


def test_secrets_stored_at_the_same_moment_are_all_kept(home):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: Secrets(home).put(name, "value"), "abcdefghijkl"))
    assert all(map(Secrets(home).get, "abcdefghijkl"))


KEY_BEGINS, KEY_LINE = "-----BEGIN RSA PRIVATE KEY-----", "MIIE" + "a+/9" * 15


@pytest.mark.parametrize(
    "text",
    [
        f"Accept files that start with {KEY_BEGINS} as well. Then warn about their size.",
        '{"url":"http://localhost:3000","owner":"ann@example.com"}',
        "postgres://${DB_USER}:${DB_PASSWORD}@db, mysql://<user>:<password>@db and redis://%s:%s@db",
        "arn:aws:sns:us-east-1:123456789012:order-events-dead-letter-queue-production",
    ],
)
def test_text_that_only_resembles_a_secret_is_left_whole(text):
    assert redact(text) == text


@pytest.mark.parametrize("rest", [f"\n{KEY_LINE}\n", f"\\n{KEY_LINE}", "\nMIIE\n-----END RSA PRIVATE KEY-----"])
def test_a_private_key_is_struck_whole_escaped_or_cut_short(rest):
    assert redact(f"key: {KEY_BEGINS}{rest}") == "key: [secret]"


def test_settings_in_a_misnamed_file_are_not_passed_over(home):
    home.config.with_suffix(".yml").write_text("budgets: {month: 5}")
    with pytest.raises(KinError, match=r"Rename it to config\.yaml"):
        Config(home)


def test_a_gates_name_may_hold_a_dot():
    values = assign(assign({}, "gates.py3.12", "pytest"), "ops.logs.run", "true")
    assert values == {"gates": {"py3.12": "pytest"}, "ops": {"logs": {"run": "true"}}}
    assert assign(values, "gates.py3.12", None)["gates"] == {}
