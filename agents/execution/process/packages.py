"""The owner's package settings, split in two: addresses go into the sandbox, and logins stay with Kin's proxy.

The proxy adds a login only to downloads from the registry that it belongs to, so it can be neither read nor used to
publish.
"""

import base64
import configparser
import functools
import netrc
import os
import re
import ssl
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from agents.execution.process.dialing import basic_login
from agents.execution.process.environment import CERTIFICATE_VARIABLES, INDEX_VARIABLES, JAVA_OPTIONS, without_logins
from agents.execution.process.hosts import Endpoint
from agents.execution.process.mirror_files import MAVEN, MAVEN_VARIABLE, maven_logins, mirror_files
from agents.execution.process.path_tokens import URL, tokens_in, without_tokens

LOGIN_FILES = (
    *(".m2/settings.xml", ".gradle/gradle.properties", ".composer/auth.json", ".config/composer/auth.json"),
    *(".bundle/config", ".yarnrc.yml", ".config/pypoetry/auth.toml", ".cargo/config.toml", ".cargo/credentials.toml"),
    ".nuget/NuGet/NuGet.Config",
)
"""Settings whose logins Kin cannot keep apart, so only setup of merged code may read them."""
_PIP_OPTIONS = ("index-url", "extra-index-url", "find-links", "trusted-host", "cert")
_NPM_VARIABLE = re.compile(r"\$\{(\w+)\??\}")
_DOWNLOADS = (b"GET", b"HEAD")
_PACKAGE_FILES = (".whl", ".whl.metadata", ".tgz")
"""Some registries serve these from outside their own folder."""
_INDEX_PAGE = re.compile(r"(\+?simple|[^/]+\.html?)/$")
_ACCOUNT_PATH = re.compile(r"/-/(npm/v1/(tokens|user)|user|whoami)|/api/(security|npm/([^/]+/)?auth)(/|$)")
"""Pages about the account. Artifactory's answer with the login itself."""
_FORGE_API = re.compile(r"/api/v\d+/(?!((projects|groups)/\d+/(-/)?)?packages/)")
_AMBIGUOUS_PATH = re.compile(r"/\.\.?(/|$)|//|[\\;#%?]")
"""A server may read such a path as another."""

Headers = list[tuple[bytes, bytes]]


@dataclass(frozen=True)
class RegistryLogin:
    scheme: str
    endpoint: Endpoint
    path: str
    """It is sent for paths that start with this."""
    authorization: str = field(repr=False)


@dataclass(frozen=True)
class PackageSettings:
    variables: Mapping[str, str]
    """The settings as variables, which package managers read in place of the hidden files. None holds a login."""
    registries: frozenset[Endpoint]
    logins: tuple[RegistryLogin, ...]
    files: Mapping[str, str]
    """Stand-ins for some of `LOGIN_FILES`, without their logins."""
    tokens: frozenset[str]
    """Those that are part of a registry's address. They are in `variables` only for trusted code."""
    whole_hosts: bool = False
    """A login also serves downloads from the rest of its host, which may be a forge. Only trusted code gets this."""

    @classmethod
    def read(cls, *, trusted: bool = False) -> Self:
        """Reads the owner's environment and files. It blocks: call it in a thread."""
        npmrc = dict(_npmrc())
        from_files = {**dict(_pip_variables()), **dict(_uv_variables()), **dict(_npm_variables(npmrc))}
        given = {
            name: value
            for name, value in os.environ.items()
            if name.upper() in (*INDEX_VARIABLES, *CERTIFICATE_VARIABLES)
        }
        overridden = set(map(str.upper, given))
        variables = {name: value for name, value in from_files.items() if name.upper() not in overridden} | given
        files, maven = mirror_files(), dict(maven_logins())
        registries, logins, named = {}, [], " ".join([*variables.values(), *files.values()])
        for url in URL.findall(named):
            with suppress(ValueError):
                registries[endpoint := Endpoint.parse(url)] = scheme = urlsplit(url).scheme
                if login := basic_login(url) or maven.get(url) or _netrc_login(endpoint.host):
                    logins.append(RegistryLogin(scheme, endpoint, _folder_of(url), login))
        logins += _npm_logins(npmrc, registries)
        return cls(
            {name: (without_logins if trusted else _public)(value) for name, value in variables.items()},
            frozenset({*registries, *(one.endpoint for one in logins)}),
            tuple(sorted(logins, key=lambda one: -len(one.path))),
            {name: _public(text) for name, text in files.items()},
            frozenset(tokens_in(named)),
            whole_hosts=trusted,
        )

    def scheme_of(self, endpoint: Endpoint) -> str | None:
        """How to speak to a registry that has a login. None for any other endpoint."""
        return next((login.scheme for login in self.logins if login.endpoint == endpoint), None)

    def local_login(self, port: int) -> Endpoint | None:
        """The registry with a login on this port of this machine, if there is one."""
        return next(
            (one.endpoint for one in self.logins if one.endpoint.is_loopback and one.endpoint.port == port), None
        )

    def with_login(self, method: bytes, scheme: str, endpoint: Endpoint, path: str, headers: Headers) -> Headers:
        """A request's headers, with the owner's login if it is a download from one of their registries."""
        plain = unquote(path.partition("?")[0])
        fitting = [one for one in self.logins if (one.scheme, one.endpoint) == (scheme, endpoint)]
        elsewhere = fitting if self.whole_hosts or plain.endswith(_PACKAGE_FILES) else []
        login = next((one for one in fitting if plain.startswith(one.path)), next(iter(elsewhere), None))
        if login is None or method not in _DOWNLOADS or "_method=" in unquote(path):
            return headers
        if _ACCOUNT_PATH.search(plain) or _FORGE_API.match(plain) or _AMBIGUOUS_PATH.search(plain):
            return headers
        kept = [pair for pair in headers if not re.search(rb"^authorization$|method", pair[0], re.IGNORECASE)]
        return [*kept, (b"Authorization", login.authorization.encode())]

    def server_context(self, host: str) -> ssl.SSLContext:
        from agents.execution.process.authority import authority  # cryptography is slow to import.

        return authority().context_for(host)

    def client_context(self) -> ssl.SSLContext:
        return _client_context(self._trusted_files())

    def certificate_variables(self, folder: Path, env: Mapping[str, str]) -> dict[str, str]:
        """Variables by which programs trust Kin's stand-in for a registry, beside all that the owner trusts."""
        if not any(login.scheme == "https" for login in self.logins):
            return {}
        from agents.execution.process.authority import authority, java_truststore

        bundle = folder / "certificates.pem"
        bundle.write_bytes(b"\n".join([authority().pem, *(file.read_bytes() for file in self._trusted_files())]))
        names = {*CERTIFICATE_VARIABLES, *(name for name in self.variables if name.upper() in CERTIFICATE_VARIABLES)}
        (store := folder / "certificates.p12").write_bytes(java_truststore(bundle.read_bytes()))
        java = {name: f"{env.get(name, '')} -Djavax.net.ssl.trustStore={store}" for name in JAVA_OPTIONS}
        return dict.fromkeys(names - {"SSL_CERT_DIR"}, str(bundle)) | java

    def _trusted_files(self) -> tuple[Path, ...]:
        import certifi

        named = (value for name, value in self.variables.items() if name.upper() in CERTIFICATE_VARIABLES)
        files = (ssl.get_default_verify_paths().cafile or certifi.where(), *named)
        return tuple(dict.fromkeys(Path(file) for file in files if Path(file).is_file()))


def login_files() -> list[Path]:
    home = Path.home().resolve()
    return [home / name for name in LOGIN_FILES if (home / name).is_file()]


def files_with_logins() -> list[Path]:
    """The files that `PackageSettings` reads, which a variable may have moved out of the hidden home."""
    pip = [file for file in _pip_files() if _public(text := _text(file)) != text]
    return [file for file in (*pip, _npmrc_path(), _netrc_path(), _config_home() / "uv/uv.toml") if file.is_file()]


def package_variables() -> set[str]:
    """The names of the variables that the owner's package settings depend on, for a service to keep."""
    named = (
        *INDEX_VARIABLES,
        *CERTIFICATE_VARIABLES,
        "NPM_CONFIG_USERCONFIG",
        "PIP_CONFIG_FILE",
        "NETRC",
        "XDG_CONFIG_HOME",
    )
    in_npmrc = _NPM_VARIABLE.findall(_text(_npmrc_path()))
    in_maven = MAVEN_VARIABLE.findall(_text(Path.home() / MAVEN))
    return {name for name in os.environ if name.upper() in named or name in (*in_npmrc, *in_maven)}


def _public(text: str) -> str:
    return without_tokens(without_logins(text))


def _folder_of(registry: str) -> str:
    """The path below which a registry keeps its index and its files."""
    return _INDEX_PAGE.sub("", unquote(urlsplit(registry).path).rstrip("/") + "/")


@functools.cache
def _client_context(files: tuple[Path, ...]) -> ssl.SSLContext:
    context = ssl.create_default_context()
    for file in files:
        context.load_verify_locations(file)
    return context


def _text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError:
        return ""
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors="replace")


def _config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _npmrc_path() -> Path:
    named = (value for name, value in os.environ.items() if name.upper() == "NPM_CONFIG_USERCONFIG")
    return Path(next(named, Path.home() / ".npmrc"))


def _npmrc() -> Iterator[tuple[str, str]]:
    for line in _text(_npmrc_path()).splitlines():
        key, found, value = (part.strip() for part in line.partition("="))
        if found and not key.startswith(("#", ";")):
            yield key, _NPM_VARIABLE.sub(lambda name: os.environ.get(name[1], ""), value.strip("\"'"))


def _npm_variables(npmrc: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for key, value in npmrc.items():
        if re.fullmatch(r"(@[\w.-]+:)?registry|cafile", key):
            yield f"npm_config_{key}", value
    if registry := npmrc.get("registry"):
        yield "COREPACK_NPM_REGISTRY", registry.rstrip("/")


def _npm_logins(npmrc: Mapping[str, str], schemes: Mapping[Endpoint, str]) -> Iterator[RegistryLogin]:
    for place in dict.fromkeys(key.rpartition(":")[0] for key in npmrc if key.startswith("//")):
        token, pair, user, password = (
            npmrc.get(f"{place}:{key}") for key in ("_authToken", "_auth", "username", "_password")
        )
        with suppress(ValueError):
            if user and password:
                pair = base64.b64encode(user.encode() + b":" + base64.b64decode(password)).decode()
            # As in npm, a login names no scheme. It travels in the clear only if the owner's own registry does.
            scheme = "http" if schemes.get(Endpoint.parse(f"http:{place}")) == "http" else "https"
            if token or pair:
                url = f"{scheme}:{place.rstrip('/')}/"
                yield RegistryLogin(
                    scheme, Endpoint.parse(url), urlsplit(url).path, f"Bearer {token}" if token else f"Basic {pair}"
                )


def _netrc_path() -> Path:
    return Path(os.environ.get("NETRC") or Path.home() / ".netrc")


def _pip_files() -> list[Path]:
    folders = (
        Path("/etc"),
        Path.home() / ".pip",
        Path.home() / "Library/Application Support/pip",
        _config_home() / "pip",
    )
    return [*(folder / "pip.conf" for folder in folders), Path(os.environ.get("PIP_CONFIG_FILE", os.devnull))]


def _pip_variables() -> Iterator[tuple[str, str]]:
    parser = configparser.RawConfigParser(strict=False)
    for file in _pip_files():
        with suppress(configparser.Error):  # pip itself tells the owner about a broken file.
            parser.read_string(_text(file))
    for section in filter(parser.has_section, ("global", "install")):
        for option, value in parser.items(section):
            if option.replace("_", "-") in _PIP_OPTIONS:
                yield f"PIP_{option.upper().replace('-', '_')}", " ".join(value.split())


def _uv_variables() -> Iterator[tuple[str, str]]:
    with suppress(tomllib.TOMLDecodeError, KeyError, TypeError, AttributeError):
        settings = tomllib.loads(_text(_config_home() / "uv/uv.toml"))
        indexes = [one for one in settings.get("index", ()) if not one.get("explicit")]
        found = {
            "UV_INDEX_URL": [settings["index-url"]] if "index-url" in settings else [],
            "UV_EXTRA_INDEX_URL": settings.get("extra-index-url", []),
            "UV_DEFAULT_INDEX": [one["url"] for one in indexes if one.get("default")][:1],
            "UV_INDEX": [one["url"] for one in indexes if not one.get("default")],
        }
        yield from ((name, " ".join(urls)) for name, urls in found.items() if urls)


def _netrc_login(host: str) -> str | None:
    with suppress(OSError, netrc.NetrcParseError, UnicodeError):
        if found := netrc.netrc(_netrc_path()).hosts.get(host):
            return "Basic " + base64.b64encode(f"{found[0]}:{found[2]}".encode()).decode()
    return None
