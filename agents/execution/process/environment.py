"""Which of the owner's environment variables a process gets."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

TOOLCHAIN_VARIABLES = (
    *("PYENV_ROOT", "RBENV_ROOT", "NVM_DIR", "VOLTA_HOME", "FNM_DIR", "RUSTUP_HOME", "GOROOT", "JAVA_HOME"),
    *("ASDF_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR", "SDKMAN_DIR", "UV_PYTHON_INSTALL_DIR", "DOTNET_ROOT"),
    *("ANDROID_HOME", "DEVELOPER_DIR", "SDKROOT", "PLAYWRIGHT_BROWSERS_PATH"),
)
CERTIFICATE_VARIABLES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("PIP_CERT", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "NPM_CONFIG_CAFILE"),
)
_BASIC = (
    *("HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ"),
    *("PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN"),
)
INDEX_VARIABLES = (
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "PIP_TRUSTED_HOST", "UV_INDEX", "UV_INDEX_URL"),
    *("UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL", "UV_INSECURE_HOST", "UV_NATIVE_TLS", "UV_PYTHON_INSTALL_MIRROR"),
    *("NPM_CONFIG_REGISTRY", "YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY"),
    *("GOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE"),
)
JAVA_OPTIONS = ("MAVEN_OPTS", "GRADLE_OPTS")
_QUIET = {
    **dict.fromkeys(("npm_config_update_notifier", "npm_config_audit", "npm_config_fund"), "false"),
    **dict.fromkeys(("NO_UPDATE_NOTIFIER", "PIP_DISABLE_PIP_VERSION_CHECK", "CHECKPOINT_DISABLE", "DO_NOT_TRACK"), "1"),
    **dict.fromkeys(("NEXT_TELEMETRY_DISABLED", "NUXT_TELEMETRY_DISABLED", "DOTNET_CLI_TELEMETRY_OPTOUT"), "1"),
}
"""Update checks and telemetry are off, since each would ask for a host that no work needs."""
DOWNLOAD_CACHES = ("pip", "uv", "npm", "pnpm", "yarn", "bun", "composer", "go-build")
"""The folders of the cache that only save time. Installed programs need the others to run."""
_CACHES = {
    "KIN_TOOLS": "tools",
    "XDG_CACHE_HOME": "xdg",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "UV_PYTHON_INSTALL_DIR": "python",
    "POETRY_CACHE_DIR": "poetry",
    "npm_config_cache": "npm",
    "PNPM_HOME": "pnpm",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "yarn-global",
    "COREPACK_HOME": "corepack",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "DENO_DIR": "deno",
    "CARGO_HOME": "cargo",
    "GOPATH": "go",
    "GOCACHE": "go-build",
    "GRADLE_USER_HOME": "gradle",
    "COMPOSER_CACHE_DIR": "composer",
    "NUGET_PACKAGES": "nuget",
}
_LOGIN_IN_URL = re.compile(r"(?<=://)[^/\s]*@")
_VARIABLE = re.compile(r"\$(\{)?(KIN_\w+|PATH|PWD|HOME|TMPDIR)\b(?(1)\})")
_KINS_OWN = ("KIN_", "ANTHROPIC_", "CLAUDE", "AWS_BEARER_TOKEN_BEDROCK")


def search_path() -> list[str]:
    """PATH without relative entries, which would find an agent's files in a worktree."""
    return [entry for entry in os.get_exec_path() if entry.startswith("/")]


def command_path(folder: Path, *kins: Path) -> str:
    """PATH in a sandbox: the project's own tools, Kin's, the owner's, and those that their installers keep off PATH."""
    uv = Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or Path.home() / ".local/share/uv/python")
    unlisted = [*Path("/usr/lib/postgresql").glob("*/bin"), *uv.glob("*/bin")]
    # Kin never commits either of the first two folders, so no change can put its own program in a gate's place.
    entries = (
        folder / ".venv/bin",
        folder / "node_modules/.bin",
        *kins,
        *search_path(),
        *sorted(unlisted, reverse=True),
    )
    return os.pathsep.join(map(str, entries))


def shell_argv(command: str) -> list[str]:
    # Owners write `source` and `[[`, which Debian's sh does not know.
    return ["/bin/bash" if Path("/bin/bash").exists() else "/bin/sh", "-c", command]


def allowed_environment(cache: Path | None = None) -> dict[str, str]:
    env = {name: os.environ[name] for name in (*_BASIC, *TOOLCHAIN_VARIABLES) if name in os.environ}
    env["PATH"] = os.pathsep.join(search_path())
    # The owner's git settings are hidden, and git gives up on a file it is not allowed to open.
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_TERMINAL_PROMPT": "0", "TERM": "dumb", "NO_COLOR": "1", **_QUIET}
    if cache:
        env |= {name: str(cache / folder) for name, folder in _CACHES.items()}
        env |= {} if " " in str(cache) else {"MAVEN_OPTS": f"-Dmaven.repo.local={cache / 'maven'}"}
    return env


def download_variables(folder: Path) -> dict[str, str]:
    """Points the caches that note where a package came from at `folder`. pnpm's store notes nothing, and must last."""
    moved = {name: cache for name, cache in _CACHES.items() if cache in ("pip", "uv", "npm", "bun", "composer")}
    return {name: str(folder / cache) for name, cache in (moved | {"npm_config_cache_dir": "pnpm"}).items()}


def expanded(value: str, env: Mapping[str, str]) -> str:
    """Fills in the sandbox's own variables. Any other dollar sign stays, since it may be part of a password."""
    return _VARIABLE.sub(lambda found: env.get(found[2], found[0]), value)


def without_logins(urls: str) -> str:
    return _LOGIN_IN_URL.sub("", urls)


def owner_environment() -> dict[str, str]:
    """The owner's whole environment, except Kin's settings and the model's login."""
    return {name: value for name, value in os.environ.items() if not name.startswith(_KINS_OWN)}
