"""Copies of Maven's, Cargo's and Yarn's settings that name only their mirrors and registries, for unmerged code.

Without them, it would look in a public registry for what setup has already fetched from a mirror.
"""

import base64
import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import yaml

MAVEN = ".m2/settings.xml"
_MAVEN_KEPT = {
    *("mirrors", "mirror", "mirrorOf", "blocked", "id", "url", "layout", "profiles", "profile", "activation"),
    *("activeByDefault", "activeProfiles", "activeProfile", "repositories", "repository", "pluginRepositories"),
    *("pluginRepository", "releases", "snapshots", "enabled", "updatePolicy"),
}
MAVEN_VARIABLE = re.compile(r"\$\{env\.(\w+)\}")
_CARGO_KEPT = ("replace-with", "registry", "index")
_YARN_KEPT = ("npmRegistryServer", "unsafeHttpWhitelist")
_UNREADABLE = (OSError, ValueError, AttributeError, TypeError, ElementTree.ParseError, yaml.YAMLError)


def mirror_files() -> dict[str, str]:
    """The text of each copy, by its path in the home folder. An address may still hold a login."""
    copies = {}
    for name, copy in {MAVEN: _maven, ".cargo/config.toml": _cargo, ".yarnrc.yml": _yarn}.items():
        with suppress(*_UNREADABLE):  # The tool itself tells the owner about a broken file.
            copies[name] = copy((Path.home() / name).read_bytes())
    return copies


def maven_logins() -> Iterator[tuple[str, str]]:
    """Each repository's address with its authorization header. An encrypted password is left out."""
    with suppress(*_UNREADABLE):
        settings = _maven_settings((Path.home() / MAVEN).read_bytes())
        servers = {server.findtext("id"): server for server in settings.iter("server")}
        for place in settings.iter():
            if (url := place.findtext("url")) and (server := servers.get(place.findtext("id"))) is not None:
                user, password = server.findtext("username"), server.findtext("password")
                if user and password and not re.search(r"\{.+\}", password):
                    yield url, "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def _maven_settings(data: bytes) -> Element:
    settings = ElementTree.fromstring(data)
    for element in settings.iter():
        element.tag, text = element.tag.rpartition("}")[2], (element.text or "").strip()
        element.text = MAVEN_VARIABLE.sub(lambda name: os.environ.get(name[1], name[0]), text)
        element.attrib.clear()
    return settings


def _maven(data: bytes) -> str:
    settings = _maven_settings(data)
    for element in list(settings.iter()):
        element[:] = [child for child in element if child.tag in _MAVEN_KEPT]
    return ElementTree.tostring(settings, encoding="unicode")


def _cargo(data: bytes) -> str:
    settings = tomllib.loads(data.decode())
    return "".join(
        f"{table}.{json.dumps(name)}.{key} = {json.dumps(value)}\n"
        for table in ("source", "registries")
        for name, entry in settings.get(table, {}).items()
        for key, value in entry.items()
        if key in _CARGO_KEPT
    )


def _yarn(data: bytes) -> str:
    def kept(values: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in values.items() if key in _YARN_KEPT and "${" not in str(value)}

    settings = yaml.safe_load(data)
    scopes = {name: kept(scope) for name, scope in settings.get("npmScopes", {}).items()}
    return json.dumps(kept(settings) | {"npmScopes": scopes})
