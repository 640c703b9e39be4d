"""The proxy, against servers on loopback. Its rules for other addresses are tested as plain functions."""

import asyncio
import base64
import os
import shutil
import socket
import sys
import tomllib
from dataclasses import replace
from ipaddress import IPv4Network
from pathlib import Path
from unittest.mock import Mock

import pytest

from agents.execution.process.authority import CertificateAuthority
from agents.execution.process.command import run_command
from agents.execution.process.dialing import Dialer, Reach
from agents.execution.process.environment import expanded
from agents.execution.process.hosts import Endpoint, is_link_local, is_listed, loopback_ports, may_connect, stands_in
from agents.execution.process.packages import PackageSettings
from agents.execution.process.path_tokens import tokens_in
from agents.execution.process.sandbox import open_sandbox
from storage.config.sandbox_settings import Service
from tests.repos import write_files

THROUGH_PROXY = "curl -sS --noproxy ''"
OWN_PAGE = "curl -fs 127.0.0.1:$KIN_WEB_PORT/a"
SERVE = f"{sys._base_executable} -m http.server -b 127.0.0.1 $KIN_WEB_PORT"
OWN_SERVER = {"web": Service(run=SERVE, ready=OWN_PAGE, seconds=60)}


def live(test):
    usable = sys.platform == "linux" and shutil.which("curl")
    return pytest.mark.sandbox(pytest.mark.skipif(not usable, reason="needs bubblewrap and curl")(test))


def test_an_entry_covers_only_its_own_names_and_ports():
    hosts = ("Packages.invalid", "*.cdn.invalid", "mirror.invalid:8443")
    covered = ("https://PACKAGES.invalid./x", "a.b.cdn.invalid:443", "mirror.invalid:8443")
    others = ("cdn.invalid:443", "xpackages.invalid:443", "mirror.invalid:443", "http://packages.invalid@other.invalid")
    assert [url for url in (*covered, *others) if is_listed(Endpoint.parse(url), hosts)] == list(covered)
    assert loopback_ports(["localhost:4873", "127.0.0.1:8080", "[::1]:9000", "localhost", *hosts]) == {4873, 8080, 9000}
    for url in ("packages.invalid", "ftp://packages.invalid", "http://a b/", "http://[zz]/", ":443"):
        with pytest.raises(ValueError, match=r"."):
            Endpoint.parse(url)


def test_a_listed_name_cannot_lead_to_a_private_address_or_to_this_machine():
    private = "127.0.0.1 127.1 0.0.0.0 10.0.0.5 192.168.1.1 169.254.0.1 100.64.0.1 ::1 fd00::1 ::ffff:10.0.0.5"
    private += " 64:ff9b::a00:5 2002:a00:5:: 224.0.0.1 11.0.0.2"
    hosts, own = ("packages.invalid", "10.0.0.5:8081"), {"11.0.0.2"}
    assert not [address for address in private.split() if may_connect(Endpoint(address, 443), hosts, own)]
    assert list(filter(is_link_local, private.split())) == ["169.254.0.1"]
    assert may_connect(Endpoint("11.0.0.1", 443), hosts, own) and may_connect(Endpoint("10.0.0.5", 8081), hosts, own)


def test_a_resolver_may_put_a_reserved_address_in_place_of_a_web_site():
    def allowed(name, address, port=443):
        return stands_in(Endpoint(name, port), Endpoint(address, port), [IPv4Network("198.51.100.0/28")])

    assert allowed("packages.invalid", "198.18.0.7") and not allowed("packages.invalid", "198.18.0.7", 5432)
    assert not allowed("198.18.0.7", "198.18.0.7")
    assert not any(allowed("packages.invalid", address) for address in ("10.0.0.5", "198.51.100.1", "fd00::1"))


async def test_a_burst_of_connections_asks_the_resolver_once(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setattr(socket, "getaddrinfo", resolver := Mock(wraps=socket.getaddrinfo))
        dialer, mirror = Dialer(Reach.EVERYTHING, (), frozenset()), Endpoint("localhost", server.getsockname()[1])
        for _ in range(2):
            for (_, writer), _ in await asyncio.gather(*(dialer.connect(mirror, "https") for _ in range(8))):
                writer.close()
    assert resolver.call_count == 1


def test_only_the_sandboxs_own_variables_are_filled_in():
    env = {"KIN_DB_PORT": "7", "PATH": "/bin", "word": "no"}
    assert expanded("pa$$word@:$KIN_DB_PORT/${PATH}$PATHS", env) == "pa$$word@:7//bin$PATHS"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_package_settings_keep_their_addresses_and_lose_their_logins(monkeypatch, encoding):
    npmrc = "@acme:registry=https://npm.invalid/acme/\r\n//npm.invalid/acme/:_authToken=${TOKEN}\r\n"
    pip = "[global]\r\nindex-url = https://me:p%40ss@pip.invalid/simple\r\n"
    write_files(Path.home(), {".npmrc": npmrc.encode(encoding), ".config/pip/pip.conf": pip.encode(encoding)})
    monkeypatch.setenv("TOKEN", "top-secret")
    settings = PackageSettings.read()

    def login(method, url, scheme="https"):
        path = "/" + url.partition("/")[2]
        return dict(settings.with_login(method, scheme, Endpoint.parse(f"https://{url}"), path, [])).get(
            b"Authorization"
        )

    assert settings.variables["npm_config_@acme:registry"] == "https://npm.invalid/acme/"
    assert settings.variables["PIP_INDEX_URL"] == "https://pip.invalid/simple"
    assert login(b"GET", "npm.invalid/acme/lib") == b"Bearer top-secret"
    assert login(b"GET", "pip.invalid/files/a.whl") == b"Basic " + base64.b64encode(b"me:p@ss")
    assert not login(b"PUT", "npm.invalid/acme/lib") and not login(b"GET", "npm.invalid/acme/lib", "http")
    closed = ("other/lib", "acme/%2e%2e/other", "acme/-/npm/v1/tokens", "acme/lib?_method=DELETE")
    assert not any(login(b"GET", f"npm.invalid/{path}") for path in closed)


def test_a_login_for_a_registry_does_not_open_the_rest_of_its_host(monkeypatch):
    index = "/api/v4/projects/7/packages/pypi"
    monkeypatch.setenv("PIP_INDEX_URL", f"https://me:top-secret@forge.invalid{index}/simple/")
    write_files(Path.home(), {".npmrc": "//store.invalid/:_authToken=top-secret"})
    settings = PackageSettings.read()

    def opened(settings, host, paths):
        return [path for path in paths if settings.with_login(b"GET", "https", Endpoint(host, 443), path, [])]

    packages = [f"{index}/simple/lib/", f"{index}/files/1/lib-1%2Bcpu.tar.gz", "/feeds/1/lib.whl"]
    others = ["/me/diary/raw/main/notes", "/api/v4/user", f"{index}/..;/x", f"{index}/%252e%252e/x", "/me;.whl"]
    assert opened(settings, "forge.invalid", packages + others) == packages
    assert opened(replace(settings, whole_hosts=True), "forge.invalid", others) == others[:1]
    accounts = ["/api/npm/auth", "/a/api/npm/all/auth/acme", "/a/api/security/apiKey", "/api/v4/projects"]
    assert opened(settings, "store.invalid", [*accounts, "/@acme%2fauth"]) == ["/@acme%2fauth"]


def test_a_random_part_of_an_address_is_taken_for_a_token_and_a_name_is_not():
    uuid, tokens = (
        "3f2b8c1e-9d4a-4e7b-8c21-5a6f0d9e1b34",
        ["Xk3fPq9LmZ2aTb7w", "1a2B3-xYzQwErTyUiOpAsDf", "9f86d081884c7d65"],
    )
    assert tokens_in(" ".join(f"https://pip.invalid/{token}/acme/" for token in tokens)) == set(tokens)
    assert tokens_in(f"https://pip.invalid/auth/{uuid}/") == tokens_in(f"https://pip.invalid/?key={uuid}") == {uuid}
    names = ("api/v4/projects/123456789012", "whl/cu121-py310-x86", "MyCompanyRepository", f"{uuid}/_packaging/feed")
    assert not tokens_in(" ".join(f"https://a1b2c3d4e5f6g7.invalid/{name}/simple" for name in names))


def test_unmerged_code_gets_the_mirrors_of_maven_cargo_and_yarn_without_their_logins(monkeypatch):
    monkeypatch.setenv("PASSWORD", "top-secret")
    maven = """<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
        <servers><server><id>office</id><username>me</username><password>${env.PASSWORD}</password></server></servers>
        <mirrors><mirror><id>office</id><mirrorOf>*</mirrorOf><url>https://maven.invalid/all</url></mirror></mirrors>
        <profiles><profile><id>a</id><properties><id>top-secret</id></properties></profile></profiles></settings>"""
    cargo = '[source.office]\nregistry = "sparse+https://cargo.invalid/"\n[registries.a]\ntoken = "top-secret"'
    yarn = "npmAuthToken: top-secret\nnpmScopes: {acme: {npmRegistryServer: 'https://me:top-secret@yarn.invalid'}}"
    write_files(Path.home(), {".m2/settings.xml": maven, ".cargo/config.toml": cargo, ".yarnrc.yml": yarn})
    settings = PackageSettings.read()

    assert "top-secret" not in str(settings.files) and "<mirrorOf>*</mirrorOf>" in settings.files[".m2/settings.xml"]
    assert tomllib.loads(settings.files[".cargo/config.toml"])["source"] == tomllib.loads(cargo)["source"]
    assert {one.host for one in settings.registries} == {"maven.invalid", "cargo.invalid", "yarn.invalid"}
    assert settings.with_login(b"GET", "https", Endpoint("maven.invalid", 443), "/all/a.jar", []) == [
        (b"Authorization", b"Basic " + base64.b64encode(b"me:top-secret"))
    ]


@live
async def test_merged_setup_finds_its_own_services_on_localhost(shop, worktree_of):
    async with open_sandbox(replace(worktree_of(shop), merged=True, services=OWN_SERVER)) as sandbox:
        assert (await sandbox.run(OWN_PAGE, seconds=60)).tail == "1\n"
    assert not (sandbox.network.dialer.reached or sandbox.network.dialer.private)


@live
async def test_unmerged_code_reaches_only_listed_hosts_and_the_named_ports(shop, worktree_of, sites):
    mirror, database, other, policy = await sites(), await sites(), await sites(), worktree_of(shop)
    async with open_sandbox(replace(policy, merged=True, network=True, services=OWN_SERVER)) as sandbox:
        assert "login is missing" in (await sandbox.run("echo npm error code E401; false", seconds=60)).tail
        assert (await sandbox.run(f"curl -sS http://127.0.0.1:{mirror.port}/", seconds=60)).tail == "served"
    assert (sandbox.network.dialer.reached, sandbox.network.dialer.private) == (set(), {f"127.0.0.1:{mirror.port}"})

    async with open_sandbox(
        replace(policy, hosts=(*sandbox.network.dialer.private,), ports=(database.port,))
    ) as sandbox:
        for way in ("curl -sS", THROUGH_PROXY, f"{THROUGH_PROXY} --proxytunnel"):
            assert (
                await sandbox.run(f"{way} -d body http://127.0.0.1:{mirror.port}/", seconds=60)
            ).tail == "served body"
        assert (await sandbox.run(f"curl -sS localhost:{database.port}", seconds=60)).tail == "served"
        assert not (await sandbox.run(f"curl -sS localhost:{other.port}", seconds=60)).ok
        redirect = f"{THROUGH_PROXY} -L 'http://127.0.0.1:{mirror.port}/?to=http://127.0.0.1:{other.port}/'"
        for command in (redirect, f"{THROUGH_PROXY} --proxytunnel http://127.0.0.1:{other.port}/"):
            finished = await sandbox.run(command, seconds=60)
            assert finished.refused == (f"127.0.0.1:{other.port}",) and "Kin's sandbox refused" in finished.tail
    assert not other.requests


@live
@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_a_registrys_login_serves_downloads_and_never_enters_the_sandbox(
    shop, worktree_of, sites, monkeypatch, scheme
):
    issuer = CertificateAuthority()
    registry = await sites(issuer.context_for("127.0.0.1") if scheme == "https" else None)
    place = f"//127.0.0.1:{registry.port}/"
    npmrc = f"registry={scheme}:{place}\n{place}:_authToken=top-secret\n"
    write_files(Path.home(), {".npmrc": npmrc, "ca.pem": issuer.pem, ".m2/settings.xml": "maven-secret"})
    monkeypatch.setenv("SSL_CERT_FILE", str(Path.home() / "ca.pem"))
    work = 'curl -sS "$npm_config_registry"lib; curl -sS -X PUT "$npm_config_registry"lib; env; cat ~/.npmrc ~/.m2/*'
    policy = worktree_of(shop)

    for merged in (False, True):
        seen = (await run_command(work, replace(policy, merged=merged, network=merged), seconds=60)).tail
        assert seen.startswith("servedserved") and "top-secret" not in seen
        assert ("maven-secret" in seen) == merged

    assert registry.requests == [("GET", "/lib", "Bearer top-secret", None), ("PUT", "/lib", None, None)] * 2


@live
async def test_a_login_outside_the_home_is_hidden_too(shop, worktree_of, monkeypatch, tmp_path):
    write_files(tmp_path / "etc", {"pip.conf": "[global]\nindex-url = https://me:top-secret@pip.invalid\n", "a": "1"})
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "etc/pip.conf"))
    policy = replace(worktree_of(shop), readable=(tmp_path / "etc",))
    finished = await run_command(f"cat {tmp_path}/etc/*; echo $PIP_INDEX_URL", policy, seconds=60)
    assert finished.tail == "1https://pip.invalid\n"
    assert not (os.access("/etc/shadow", os.R_OK) and policy.may_read(Path("/etc/shadow")))


@live
async def test_the_owners_proxy_gets_its_login_from_kin(shop, worktree_of, sites, monkeypatch):
    async def unknown(*_, **__):  # So that the test asks no name server.
        return []

    monkeypatch.setattr("agents.execution.process.dialing._resolve", unknown)
    office = await sites()
    monkeypatch.setenv("http_proxy", f"http://me:top-secret@127.0.0.1:{office.port}")
    policy = replace(worktree_of(shop), hosts=("packages.invalid",))

    finished = await run_command(
        "curl -sS http://packages.invalid/lib; env; curl -sS http://other.invalid", policy, seconds=60
    )

    assert finished.tail.startswith("served") and "top-secret" not in finished.tail
    assert finished.refused == ("other.invalid",)
    login = "Basic " + base64.b64encode(b"me:top-secret").decode()
    assert office.requests == [("GET", "http://packages.invalid/lib", None, login)]
