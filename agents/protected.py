"""Which files no change may touch without a person seeing it."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from agents.pipeline.evidence import configures_gates
from storage.project_settings import ProjectSettings

_DEPLOY = (
    *("deploy*", ".deploy*", "*[-_.]deploy.*", "Dockerfile*", "*.Dockerfile", "Containerfile", "*compose*.y*ml"),
    *("Procfile", "fly.toml", "vercel.json", "netlify.toml", "render.yaml", "app.yaml", "wrangler.*", "serverless.*"),
    *("*.tf", "*.tfvars", "k8s", "helm", "ansible", "Caddyfile", "nginx*.conf", ".env", ".env.*"),
)
_CI = (
    *(".github", ".gitlab", ".gitea", ".forgejo", ".circleci", ".buildkite", ".woodpecker*", ".drone.yml"),
    *(".travis.yml", "Jenkinsfile*", "*-pipelines.yml", "cloudbuild.*", ".husky", ".pre-commit-config.yaml"),
    *("GNUmakefile", "*.mk", "Taskfile.y*ml"),
)
_INSTALLED = (
    *("*.lock", "*.lockb", "*-lock.*", "*requirements*.txt", "setup.py", "Pipfile", "go.mod", "go.sum", "Cargo.toml"),
    *("Gemfile", "composer.json", "pom.xml", "*.gradle", "*.gradle.kts", ".npmrc", ".yarnrc*"),
)
_INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude", ".mcp.json", ".gitattributes", ".gitmodules")
ALWAYS = (*_DEPLOY, *_CI, *_INSTALLED, *_INSTRUCTIONS)


def is_protected(path: str, settings: ProjectSettings) -> bool:
    patterns = (*ALWAYS, *settings.autonomy.protected)
    return (
        configures_gates(path, settings.gates)
        or any(_matches(path.casefold(), pattern.casefold()) for pattern in patterns)
        or any(_names(command.casefold(), path.casefold()) for command in _commands(settings))
    )


def _matches(path: str, pattern: str) -> bool:
    """A pattern fits a file or a folder, at any depth. In doubt, it fits."""
    pattern = str(PurePosixPath(pattern.strip().replace("\\", "/"))).strip("/").replace("**/", "*")
    parts = path.split("/")
    stretches = ("/".join(parts[start:end]) for end in range(1, len(parts) + 1) for start in range(end))
    return pattern == "." or any(fnmatchcase(stretch, pattern) for stretch in stretches)


def _commands(settings: ProjectSettings) -> list[str]:
    commands = (
        *(settings.deploy, settings.health_check, settings.rollback, settings.setup, settings.before_task),
        *(settings.after_task, settings.services_up, settings.services_down, settings.metrics),
    )
    return [command for command in commands if command]


def _names(command: str, path: str) -> bool:
    """By its name in any folder, since a command may `cd` first, or as the module in `python -m ops.ship`."""
    file = PurePosixPath(path)
    module = ".".join((*file.parent.parts, file.stem)).removesuffix(".__main__")
    spellings = f"{re.escape(file.name)}|{re.escape(module)}"
    return bool(re.search(rf"(?<![\w.-])({spellings})(?![\w./-])", command.replace("\\ ", " ")))
