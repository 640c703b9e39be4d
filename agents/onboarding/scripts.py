"""What a gate's package.json script really runs, followed through the scripts that it calls."""

import re
from fnmatch import fnmatchcase

from agents.onboarding.file_tests import Folder

_CALL = re.compile(r"\b(?:npm|pnpm|yarn|bun)(?: +(?:run|run-script|-s|--silent))* +(?!run\b)(\w[\w:.-]*)")
_SEVERAL = re.compile(r"\b(?:npm-run-all2?|run-[sp]|concurrently)\b([^&|;]*)")
_UNFIT = re.compile(r"\b(playwright|cypress|wdio|nightwatch|testcafe)\b(?!/)|--(write|fix|apply|watch(All)?)(?![\w=-])")
_EVERY_MEMBER = re.compile(r"\b(turbo|nx|lerna)\b|pnpm.* (-r|--recursive)\b|--workspaces|\bworkspaces (foreach|run)\b")
_SOME_MEMBERS = re.compile(r"--filter\b|--workspace\b|\b(yarn workspace|cd) |\b(npm|pnpm)\b.* (-w|-F|-C|--prefix)\b")


async def script_of(folder: Folder, command: str) -> str:
    """The text of every script that the command leads to. It is empty for a command that calls none."""
    scripts = await folder.value("package.json", "scripts")
    if not isinstance(scripts, dict):
        return ""
    reached: dict[str, str] = {}
    texts = [command]
    while texts:
        text = texts.pop()
        listed = (word for words in _SEVERAL.findall(text) for word in re.findall(r"(?:npm:)?([\w:*.-]+)", words))
        for glob in (*_CALL.findall(text), *listed):
            for name, script in scripts.items():
                if name not in reached and any(fnmatchcase(name, hook + glob) for hook in ("", "pre", "post")):
                    reached[name] = str(script)
                    texts.append(str(script))
    return "\n".join(reached.values())


async def dependencies(folder: Folder) -> list[str]:
    groups = [await folder.value("package.json", key) for key in ("dependencies", "devDependencies")]
    return [name for group in groups if isinstance(group, dict) for name in group]


def builds_in_order(script: str) -> bool:
    """Whether it is a task runner, which first builds whatever a member needs."""
    return bool(re.search(r"\b(turbo|nx)\b", script))


def is_unfit(script: str) -> bool:
    """Whether it drives a browser, rewrites files or never ends."""
    return bool(_UNFIT.search(script))


def runs_every_member(script: str) -> bool:
    return bool(_EVERY_MEMBER.search(script)) and not runs_some_members(script)


def runs_some_members(script: str) -> bool:
    return bool(_SOME_MEMBERS.search(script))
