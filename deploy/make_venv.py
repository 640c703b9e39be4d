"""Makes an empty .venv with uv in it, for the Makefile. It needs only the standard library, of any Python 3."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

OLDEST = (3, 11)
PYTHON = ".venv/bin/python"


def main() -> None:
    version = "{}.{}".format(*sys.version_info)
    if sys.version_info < OLDEST:
        sys.exit(f"Kin needs Python 3.11 or newer, and this is {version}. Name another: make PYTHON=python3.12")
    install = _installer()
    if not install:
        sys.exit(
            f"{sys.executable} has neither ensurepip nor pip, so it can install nothing. On Debian or Ubuntu, run\n"
            f"    sudo apt install python{version}-venv\n"
            "and then make again. Having uv on PATH will do as well."
        )
    print("Setting Kin up in .venv. This happens once.", flush=True)
    bare = [] if find_spec("ensurepip") else ["--without-pip"]
    _run([sys.executable, "-m", "venv", "--clear", *bare, ".venv"])
    _run([*install, "--quiet", "--constraint", "pins.txt", "uv"])


def _installer() -> "list[str]":
    """Debian and Ubuntu ship Python without ensurepip."""
    if find_spec("ensurepip"):
        return [PYTHON, "-m", "pip", "--disable-pip-version-check", "install"]
    if shutil.which("uv"):
        return ["uv", "pip", "install", "--python", PYTHON]
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "--python", str(Path(PYTHON).absolute()), "install"]
    return []


def _run(argv: "list[str]") -> None:
    if subprocess.call(argv):
        sys.exit("The set-up failed, for the reason above. When that is mended, run make again.")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
